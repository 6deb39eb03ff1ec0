"""95% confidence intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def clip(self, low: float = 0, high: float = 1) -> Estimate:
        return Estimate(self.value, max(self.low, low), min(self.high, high))


def compute_wilson_interval(proportion: float, count: float) -> Estimate:
    """Return Wilson's interval for a `proportion` of `count` independent cases."""
    # SciPy's binomtest takes a whole number of successes, but `proportion` is usually a mean over folds.
    z2_over_n = 1.96**2 / max(count, 1)
    center, margin = (
        proportion + z2_over_n / 2,
        math.sqrt(z2_over_n * proportion * (1 - proportion) + z2_over_n**2 / 4),
    )
    return Estimate(
        proportion, (center - margin) / (1 + z2_over_n), (center + margin) / (1 + z2_over_n)
    ).clip()


def compute_fold_interval(scores: ArrayLike, fold_count: int) -> Estimate:
    """The mean of the scores, or paired differences, of repeated `fold_count`-fold cross-validation.

    Training sets overlap, so the variance of J scores is s²(1/J + 1/(fold_count − 1)), not s²/J
    (the correction of Nadeau and Bengio).
    """

    values = np.asarray(scores, np.float64)
    values = values[~np.isnan(values)]  # a fold may have no comparable pair
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan, -math.inf, math.inf)
    variance = values.var(ddof=1) * (1 / len(values) + 1 / (fold_count - 1))
    mean, margin = float(values.mean()), float(stdtrit(len(values) - 1, 0.975) * math.sqrt(variance))
    return Estimate(mean, mean - margin, mean + margin)


def compute_bootstrap_intervals(
    score: Callable[[NDArray[np.intp]], dict[str, float]],
    groups: ArrayLike,
    seed: int = 0,
    resample_count: int = 500,
) -> dict[str, Estimate]:
    """Percentile intervals around the named values of `score(rows)`, resampling whole groups of rows."""
    unique_values, group_indices = np.unique(np.asarray(groups), return_inverse=True)
    rng, rows = np.random.default_rng(seed), np.arange(len(group_indices))
    resampled_scores = []
    for _ in range(resample_count):
        multiplicities = np.bincount(
            rng.integers(len(unique_values), size=len(unique_values)), minlength=len(unique_values)
        )
        resampled_scores.append(score(np.repeat(rows, multiplicities[group_indices])))
    estimates = {}
    for name, value in score(rows).items():
        values = [resample[name] for resample in resampled_scores if not math.isnan(resample[name])] or [
            math.nan
        ]
        estimates[name] = Estimate(value, *np.quantile(values, [0.025, 0.975]).tolist())
    return estimates
