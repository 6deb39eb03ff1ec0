"""How far the probabilities can be trusted: calibration, and accuracy against coverage."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BIN_COUNT = 10


def compute_confidence_metrics(
    confidences: NDArray[np.float64], correct: NDArray[np.bool_]
) -> dict[str, Any]:
    """`confidences` are the probabilities of the chosen options.

    The expected calibration error is the mean gap between confidence and accuracy in ten bins of equal
    width. Each point of `coverage` keeps the most confident answers, with all ties.
    """
    bins = np.minimum((confidences * _BIN_COUNT).astype(int), _BIN_COUNT - 1)
    descending = np.sort(confidences)[::-1]
    thresholds = {float(descending[math.ceil(tenth * len(correct) / 10) - 1]) for tenth in range(1, 11)}
    return {
        "calibration_error": float(np.abs(np.bincount(bins, confidences - correct)).sum() / len(correct)),
        "coverage": [
            {
                "coverage": float(np.mean(confidences >= threshold)),
                "accuracy": float(correct[confidences >= threshold].mean()),
                "min_probability": threshold,
            }
            for threshold in sorted(thresholds, reverse=True)
        ],
    }
