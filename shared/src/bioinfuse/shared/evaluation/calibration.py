"""Calibration-in-the-large: whether the mean predicted probability equals the observed rate."""

import math

import numpy as np
from numpy.typing import NDArray

EPSILON = 1e-9


def find_calibration_shift(
    probabilities: NDArray[np.float64], observed: float, *, log_hazard: bool = False
) -> float:
    """Return the constant that, added to each log odds or `log_hazard`, makes the mean equal `observed`.

    For log odds, this is the intercept of a logistic regression with the predictions as its offset.
    """
    if not 0 < observed < 1:
        return math.nan
    clipped = probabilities.clip(EPSILON, 1 - EPSILON)
    rates, shift, step_limit = -np.log1p(-clipped) if log_hazard else clipped / (1 - clipped), 0.0, 2.0
    previous_step = 0.0
    for _ in range(100):
        scaled = rates * math.exp(shift)
        complements = np.exp(-scaled) if log_hazard else 1 / (1 + scaled)
        slope = float(scaled @ (complements if log_hazard else complements**2)) / len(rates)
        step = (observed - 1 + float(complements.mean())) / max(slope, EPSILON)
        step_limit /= 2 if step * previous_step < 0 else 1  # Newton's method can oscillate on a sigmoid
        shift += (previous_step := min(max(step, -step_limit), step_limit))
        if abs(step) < 1e-4:
            break
    return shift


def compute_mean_calibration(
    probabilities: NDArray[np.float64], observed: float, *, log_hazard: bool = False
) -> dict[str, float]:
    expected = float(probabilities.mean())
    return {
        "observed": observed,
        "expected": expected,
        "observed_expected_ratio": observed / expected if expected else math.nan,
        "calibration_in_the_large": find_calibration_shift(probabilities, observed, log_hazard=log_hazard),
    }
