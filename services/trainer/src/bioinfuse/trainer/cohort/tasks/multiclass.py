"""One of three or more classes, such as a diagnosis."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.contracts.cohort import ClassifierName
from bioinfuse.shared.evaluation.calibration import compute_mean_calibration
from bioinfuse.shared.evaluation.splitters import assign_multiclass_group_folds
from bioinfuse.trainer.cohort.encoding import FloatArray, IndexArray
from bioinfuse.trainer.cohort.laplace import INTERCEPT_SD
from bioinfuse.trainer.cohort.likelihoods import SoftmaxLikelihood
from bioinfuse.trainer.cohort.penalized import maximize_posterior
from bioinfuse.trainer.cohort.tasks.base import PredictionTask, Records

TOP_COUNT = 5
MANY_CLASSES = 20  # above this, the classifiers whose cost grows with the classes are not run by default


def count_class_results(records: Records) -> tuple[IndexArray, IndexArray, IndexArray]:
    """Return each class's numbers of rows, of predictions, and of correct predictions."""
    outcomes, predictions = records["outcome"].astype(np.intp), records["prediction"].astype(np.intp)
    size = max(outcomes.max(), predictions.max()) + 1
    rows, predicted, correct = (
        np.bincount(v, minlength=size) for v in (outcomes, predictions, outcomes[outcomes == predictions])
    )
    return rows, predicted, correct


class MulticlassTask(PredictionTask, frozen=True):
    name = "multiclass"
    score_unit = "log odds against the average class"
    metric_labels: ClassVar[dict[str, str]] = {
        "accuracy": "Accuracy",
        "top5_accuracy": "Top-5 accuracy",
        "macro_f1": "Macro F1",
        "balanced_accuracy": "Balanced accuracy",
        "brier": "Brier score",
    }
    headline_metrics = ("accuracy", "top5_accuracy", "macro_f1", "balanced_accuracy", "brier")
    grid_metrics = subgroup_metrics = ("accuracy", "top5_accuracy", "macro_f1")
    curve_metrics = ("accuracy", "top5_accuracy")
    pooled_metrics = headline_metrics  # a fold lacks the rare classes
    classifiers = ("logistic", "centroid", "xgboost", "svm", "mlp", "knn")

    classes: list[str]

    @classmethod
    def from_cohort(cls, cohort: Cohort, horizon: float | None = None) -> Self:
        return cls(classes=cohort.mapping.outcome.classes)

    @property
    def width(self) -> int:
        return len(self.classes)

    def list_default_classifiers(self, cohort: Cohort) -> list[ClassifierName]:
        if self.width > MANY_CLASSES:
            return ["centroid" if cohort.code_sets else "logistic"]
        return ["logistic", "centroid" if cohort.code_sets else "xgboost"]

    def get_max_fold_count(self, cohort: Cohort) -> int:
        return len(np.unique(cohort.groups)) if len(np.unique(cohort.outcomes)) > 1 else 0

    def assign_folds(self, cohort: Cohort, fold_count: int, rng: np.random.Generator) -> IndexArray:
        return assign_multiclass_group_folds(cohort.outcomes, cohort.groups, fold_count, rng)

    def create_likelihood(self, cohort: Cohort) -> SoftmaxLikelihood:
        return SoftmaxLikelihood(cohort.outcomes, self.width)

    def fit_offsets(self, cohort: Cohort, scores: FloatArray) -> list[float]:
        rows = np.flatnonzero(cohort.outcomes < self.width)
        likelihood = self.create_likelihood(cohort).select_rows(rows)

        def evaluate(u: FloatArray) -> tuple[float, FloatArray]:
            value, gradient = likelihood.evaluate(scores[rows] + INTERCEPT_SD * u)
            return value, INTERCEPT_SD * gradient.sum(axis=0)

        return list((INTERCEPT_SD * maximize_posterior(evaluate, np.zeros(self.width), 1e-9, 200)).tolist())

    def build_records(self, cohort: Cohort, scores: FloatArray) -> Records:
        """A class that the model lacks gets probability 0 and no rank within the top five."""
        probabilities, outcomes = softmax(scores, axis=1), cohort.outcomes.astype(np.intp)
        is_known, indices = outcomes < self.width, np.minimum(outcomes, self.width - 1)[:, None]
        own_scores, own = (
            np.take_along_axis(scores, indices, 1),
            np.take_along_axis(probabilities, indices, 1)[:, 0] * is_known,
        )
        # Ties go to the earlier class, as in `argmax`.
        ranks = 1 + (
            (scores > own_scores) | ((scores == own_scores) & (np.arange(self.width) < indices))
        ).sum(axis=1)
        return {
            "outcome": outcomes.astype(np.float64),
            "prediction": scores.argmax(axis=1).astype(np.float64),
            "probability": probabilities.max(axis=1),
            "outcome_probability": own,
            "outcome_rank": np.where(is_known, ranks, max(self.width, TOP_COUNT) + 1).astype(np.float64),
            "squared_error": np.einsum("ij,ij->i", probabilities, probabilities) - 2 * own + 1,
        }

    def format_predictions(self, scores: FloatArray) -> dict[str, list[Any]]:
        top = np.argsort(-scores, axis=1, kind="stable")[:, :TOP_COUNT]
        probabilities = np.take_along_axis(softmax(scores, axis=1), top, 1)
        return {
            "prediction": [self.classes[index] for index in top[:, 0].tolist()],
            "probability": probabilities[:, 0].round(6).tolist(),
            "alternatives": [
                " | ".join(
                    f"{self.classes[index]} ({p:.3f})" for index, p in zip(indices, values, strict=True)
                )
                for indices, values in zip(top[:, 1:].tolist(), probabilities[:, 1:].tolist(), strict=True)
            ],
        }

    def format_outcomes(self, cohort: Cohort) -> dict[str, list[Any]]:
        names = [*cohort.mapping.outcome.classes, ""]
        return {"outcome": [names[outcome] for outcome in cohort.outcomes.tolist()]}

    def compute_losses(self, records: Records) -> FloatArray:
        return records["squared_error"]

    def compute_metrics(self, records: Records) -> dict[str, float]:
        rows, predicted, correct = count_class_results(records)
        is_used = rows + predicted > 0
        return {
            "accuracy": float(correct.sum() / rows.sum()),
            "top5_accuracy": float((records["outcome_rank"] <= TOP_COUNT).mean()),
            "macro_f1": float((2 * correct[is_used] / (rows + predicted)[is_used]).mean()),
            "balanced_accuracy": float((correct[rows > 0] / rows[rows > 0]).mean()),
            "brier": float(records["squared_error"].mean()) / 2,
        }

    def compute_calibration(self, records: Records) -> dict[str, float]:
        """The event is that the predicted class is correct."""
        return compute_mean_calibration(records["probability"], float((records["outcome_rank"] == 1).mean()))

    def count_cases(self, cohort: Cohort) -> dict[str, int]:
        return dict.fromkeys(("accuracy", "top5_accuracy", "macro_f1", "balanced_accuracy"), len(cohort))
