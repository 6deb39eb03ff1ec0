"""A yes/no outcome."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, logit

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.evaluation.calibration import compute_mean_calibration, find_calibration_shift
from bioinfuse.shared.evaluation.metrics import ConfusionMatrix, compute_auc
from bioinfuse.trainer.cohort.encoding import FloatArray
from bioinfuse.trainer.cohort.likelihoods import BinaryLikelihood
from bioinfuse.trainer.cohort.tasks.base import PredictionTask, Records

SCREENING_PREFIX = "screening_"
# For calibrated probabilities the optimal threshold is the maximum F2 / 5, and that F2 is typically 0.85.
DEFAULT_THRESHOLD = 0.17


class BinaryTask(PredictionTask, frozen=True):
    name = "binary"
    score_unit = "log odds"
    metric_labels: ClassVar[dict[str, str]] = {
        "auc": "AUC",
        "accuracy": "Accuracy at 0.5",
        "f2": "F2",
        "brier": "Brier score",
        "screening_f2": "Screening F2",
        "screening_sensitivity": "Screening sensitivity",
        "screening_specificity": "Screening specificity",
    }
    headline_metrics = (
        "auc",
        "accuracy",
        "screening_f2",
        "screening_sensitivity",
        "screening_specificity",
        "brier",
    )
    grid_metrics = ("accuracy", "f2", "auc")
    curve_metrics = ("auc",)
    subgroup_metrics = ("auc", "brier", "screening_sensitivity", "screening_specificity")
    classifiers = ("logistic", "xgboost", "svm", "mlp", "knn")

    threshold: float = DEFAULT_THRESHOLD  # for screening

    @classmethod
    def from_cohort(cls, cohort: Cohort, horizon: float | None = None) -> Self:
        return cls()

    def get_max_fold_count(self, cohort: Cohort) -> int:
        return min(len(np.unique(cohort.groups[cohort.outcomes == outcome])) for outcome in (0, 1))

    def create_likelihood(self, cohort: Cohort) -> BinaryLikelihood:
        return BinaryLikelihood(cohort.outcomes)

    def tune_threshold(self, held_out: Records) -> Self:
        """Maximize a smoothed F2, which is robust to single rows.

        A sigmoid replaces the hard threshold, and on a small table the outcomes are shrunk toward the
        probabilities.
        """
        outcomes, probabilities = held_out["outcome"], held_out["probability"]
        outcome_weight = len(outcomes) / (len(outcomes) + 50)
        smoothed_outcomes = outcome_weight * outcomes + (1 - outcome_weight) * probabilities
        thresholds = np.geomspace(0.002, 0.5, 120)
        soft_predictions = expit(
            (logit(probabilities.clip(1e-6, 1 - 1e-6)) - logit(thresholds)[:, None]) / 0.4
        )
        f2 = (
            5
            * (soft_predictions @ smoothed_outcomes)
            / (4 * smoothed_outcomes.sum() + soft_predictions.sum(axis=1))
        )
        return self.model_copy(update={"threshold": float(f"{thresholds[f2.argmax()]:.2g}")})

    def fit_offsets(self, cohort: Cohort, scores: FloatArray) -> list[float]:
        return [find_calibration_shift(expit(scores[:, 0]), float(cohort.outcomes.mean()))]

    def build_records(self, cohort: Cohort, scores: FloatArray) -> Records:
        return {
            "outcome": cohort.outcomes.astype(np.float64),
            "probability": expit(scores[:, 0]),
            "threshold": np.full(len(scores), self.threshold),
        }

    def format_predictions(self, scores: FloatArray) -> dict[str, list[Any]]:
        probabilities = expit(scores[:, 0])
        return {
            "probability": probabilities.round(6).tolist(),
            "prediction": (probabilities >= 0.5).astype(int).tolist(),
            "screening": (probabilities >= self.threshold).astype(int).tolist(),
            "threshold": [self.threshold] * len(scores),
        }

    def compute_losses(self, records: Records) -> FloatArray:
        return (records["probability"] - records["outcome"]) ** 2

    def compute_metrics(self, records: Records) -> dict[str, float]:
        outcomes, probabilities = records["outcome"], records["probability"]
        metrics = {
            "auc": compute_auc(outcomes, probabilities),
            "brier": float(self.compute_losses(records).mean()),
        }
        for prefix, threshold in (("", 0.5), (SCREENING_PREFIX, records["threshold"])):
            counts = ConfusionMatrix.from_predictions(outcomes, probabilities >= threshold)
            positive_count, negative_count = counts.tp + counts.fn, counts.tn + counts.fp
            metrics |= {
                f"{prefix}accuracy": counts.accuracy,
                f"{prefix}f2": counts.compute_f_score(2) if positive_count else np.nan,
                f"{prefix}sensitivity": counts.recall if positive_count else np.nan,
                f"{prefix}specificity": counts.specificity if negative_count else np.nan,
                f"{prefix}precision": counts.precision,
            }
        return metrics

    def compute_calibration(self, records: Records) -> dict[str, float]:
        return compute_mean_calibration(records["probability"], float(records["outcome"].mean()))

    def count_cases(self, cohort: Cohort) -> dict[str, int]:
        positive_count = int(cohort.outcomes.sum())
        counts = dict.fromkeys(("accuracy", "f2", "precision", "auc"), len(cohort))
        counts |= {"sensitivity": positive_count, "specificity": len(cohort) - positive_count}
        return counts | {SCREENING_PREFIX + name: count for name, count in counts.items()}
