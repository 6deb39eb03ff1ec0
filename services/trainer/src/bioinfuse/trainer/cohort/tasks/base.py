"""The interface between a study and the type of its outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.cohort.schema import OutcomeType
from bioinfuse.shared.contracts.cohort import ClassifierName
from bioinfuse.shared.evaluation.splitters import assign_stratified_group_folds
from bioinfuse.trainer.cohort.encoding import FloatArray, IndexArray
from bioinfuse.trainer.cohort.likelihoods import Likelihood

# Outcomes and predictions as named columns. Every metric is a function of them, and a study writes them out.
type Records = dict[str, FloatArray]


def select_records(records: Records, rows: IndexArray) -> Records:
    return {name: values[rows] for name, values in records.items()}


def concatenate_records(parts: Sequence[Records]) -> Records:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class PredictionTask(BaseModel, ABC, frozen=True):
    """Its fields turn an estimator's scores into predictions, and are stored with a model."""

    name: ClassVar[OutcomeType]  # also of its section of the report
    score_unit: ClassVar[str]
    # Metric → label. The first of `headline_metrics` decides whether the knowledge helped.
    metric_labels: ClassVar[dict[str, str]]
    headline_metrics: ClassVar[tuple[str, ...]]
    grid_metrics: ClassVar[tuple[str, ...]]
    curve_metrics: ClassVar[tuple[str, ...]]
    subgroup_metrics: ClassVar[tuple[str, ...]]
    pooled_metrics: ClassVar[
        tuple[str, ...]
    ] = ()  # computed over each repeat's rows, not averaged over folds
    classifiers: ClassVar[tuple[ClassifierName, ...]]  # in order of preference

    offsets: list[float] = []  # added to the scores, after recalibration

    @classmethod
    @abstractmethod
    def from_cohort(cls, cohort: Cohort, horizon: float | None = None) -> Self: ...

    @property
    def primary_metric(self) -> str:
        return self.headline_metrics[0]

    @property
    def width(self) -> int:
        """The number of scores per row."""
        return 1

    def list_default_classifiers(self, cohort: Cohort) -> list[ClassifierName]:
        """Return the classifiers that a study compares by default. The first is linear."""
        return list(self.classifiers[:2] if cohort.code_sets else self.classifiers)

    @abstractmethod
    def get_max_fold_count(self, cohort: Cohort) -> int:
        """Return the largest fold count at which every fold can be trained on and scored."""

    def assign_folds(self, cohort: Cohort, fold_count: int, rng: np.random.Generator) -> IndexArray:
        return assign_stratified_group_folds(cohort.outcomes, cohort.groups, fold_count, rng)

    @abstractmethod
    def create_likelihood(self, cohort: Cohort) -> Likelihood: ...

    def fit_link(self, cohort: Cohort, predict_scores: Callable[[], FloatArray]) -> Self:
        """Fit what turns scores into probabilities. `predict_scores()` returns the scores of `cohort`."""
        return self

    def tune_threshold(self, held_out: Records) -> Self:
        return self

    def add_offsets(self, scores: FloatArray) -> FloatArray:
        return scores + np.array(self.offsets) if self.offsets else scores

    @abstractmethod
    def fit_offsets(self, cohort: Cohort, scores: FloatArray) -> list[float]:
        """Return the offsets that calibrate `scores` in the large on `cohort`."""

    @abstractmethod
    def build_records(self, cohort: Cohort, scores: FloatArray) -> Records: ...

    @abstractmethod
    def format_predictions(self, scores: FloatArray) -> dict[str, list[Any]]:
        """Return this task's columns of `predictions.csv`."""

    def format_outcomes(self, cohort: Cohort) -> dict[str, list[Any]]:
        return {"outcome": ["" if outcome < 0 else outcome for outcome in cohort.outcomes.tolist()]}

    @abstractmethod
    def compute_losses(self, records: Records) -> FloatArray:
        """Return each row's squared error, by which models are selected."""

    @abstractmethod
    def compute_metrics(self, records: Records) -> dict[str, float]: ...

    @abstractmethod
    def compute_calibration(self, records: Records) -> dict[str, float]:
        """Return the observed and expected rates, their ratio, and calibration-in-the-large."""

    @abstractmethod
    def count_cases(self, cohort: Cohort) -> dict[str, int]:
        """Return the denominator of each metric that is a proportion, which bounds its interval's width."""
