"""Binary classification metrics.

They run in bootstrap loops, where scikit-learn's input validation dominates. On 300 rows, its
`roc_auc_score` takes 2.1 ms against 0.07 ms here, and its `confusion_matrix` 0.9 ms against 0.007 ms.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class ConfusionMatrix:
    """Counts of true and false positives and negatives. A ratio of 0/0 is 0, as in scikit-learn."""

    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def from_predictions(cls, truth: ArrayLike, predicted: ArrayLike) -> Self:
        cell_indices = 2 * np.asarray(truth, bool) + np.asarray(predicted, bool)
        tn, fp, fn, tp = np.bincount(cell_indices, minlength=4).tolist()
        return cls(tp, fp, fn, tn)

    @property
    def accuracy(self) -> float:
        return _compute_fraction(self.tp + self.tn, self.fp + self.fn)

    @property
    def precision(self) -> float:
        return _compute_fraction(self.tp, self.fp)

    @property
    def recall(self) -> float:
        return _compute_fraction(self.tp, self.fn)

    @property
    def specificity(self) -> float:
        return _compute_fraction(self.tn, self.fp)

    def compute_f_score(self, beta: float = 1) -> float:
        """The positive class's F score, with recall weighted `beta` times as much as precision."""
        return _compute_fraction((1 + beta**2) * self.tp, beta**2 * self.fn + self.fp)

    @property
    def weighted_f1(self) -> float:
        """Both classes' F1, weighted by their sizes."""
        positive_rate = _compute_fraction(self.tp + self.fn, self.fp + self.tn)
        return positive_rate * self.compute_f_score() + (1 - positive_rate) * _compute_fraction(
            2 * self.tn, self.fn + self.fp
        )


def _compute_fraction(count: float, complement_count: float) -> float:
    return count / (count + complement_count) if count else 0.0


def compute_roc_curve(truth: ArrayLike, scores: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """False and true positive rates at every threshold, from (0, 0) to (1, 1). Needs both classes."""
    unique_values, ranks = np.unique(-np.asarray(scores, np.float64), return_inverse=True)
    positive = np.asarray(truth, bool)
    false_positives, true_positives = (
        np.bincount(ranks[rows] + 1, minlength=len(unique_values) + 1) for rows in (~positive, positive)
    )
    return false_positives.cumsum() / false_positives.sum(), true_positives.cumsum() / true_positives.sum()


def compute_auc(truth: ArrayLike, scores: ArrayLike) -> float:
    """The area under the ROC curve, or NaN with one class."""
    positive = np.asarray(truth, bool)
    if positive.all() or not positive.any():
        return math.nan
    false_positives, true_positives = compute_roc_curve(positive, scores)
    return min(1.0, float(np.diff(false_positives) @ (true_positives[1:] + true_positives[:-1]) / 2))


def write_metrics(output_directory: Path, metrics: dict[str, Any]) -> None:
    """Write `metrics.json`. A score that is not defined (NaN) becomes null."""
    serializable = json.loads(
        json.dumps(metrics, default=lambda value: value.tolist()), parse_constant=lambda _: None
    )
    (output_directory / "metrics.json").write_text(
        json.dumps(serializable, indent=2) + "\n", encoding="utf-8"
    )
