"""Stratified folds that keep the rows of one group together, and stratified samples."""

from dataclasses import dataclass

import numpy as np

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.contracts.cohort import CrossValidationSettings
from bioinfuse.trainer.cohort.encoding import IndexArray
from bioinfuse.trainer.cohort.tasks import PredictionTask

MAX_REPEATED_ROWS = 10_000


@dataclass(frozen=True)
class Split:
    repeat: int
    fold: int
    train: IndexArray
    test: IndexArray


def adapt_settings(
    settings: CrossValidationSettings, task: PredictionTask, cohort: Cohort
) -> CrossValidationSettings:
    """Cap `folds` at what `cohort` allows, and set `repeats` to 1 above `MAX_REPEATED_ROWS` rows."""
    repeats = settings.repeats if len(cohort) <= MAX_REPEATED_ROWS else 1
    return CrossValidationSettings(
        folds=min(settings.folds, task.get_max_fold_count(cohort)), repeats=repeats, seed=settings.seed
    )


def generate_splits(task: PredictionTask, cohort: Cohort, settings: CrossValidationSettings) -> list[Split]:
    """Return the train and test indices of every fold of every repeat."""
    settings, splits = adapt_settings(settings, task, cohort), []
    for repeat in range(settings.repeats):
        folds = task.assign_folds(cohort, settings.folds, np.random.default_rng([settings.seed, repeat]))
        splits += [
            Split(repeat, fold, np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
            for fold in range(settings.folds)
        ]
    return splits


def sample_rows(cohort: Cohort, size: int, rng: np.random.Generator) -> Cohort:
    """Return a stratified sample of about `size` rows, with at least one row of each class.

    If `size` is the number of classes, it has exactly one of each. scikit-learn's stratified `resample` can
    drop a rare class entirely.
    """
    if len(cohort) <= size:
        return cohort
    order = np.lexsort((rng.random(len(cohort)), cohort.outcomes))
    is_first = np.diff(cohort.outcomes[order], prepend=-2) != 0
    others = order[~is_first]
    extra_count = size - int(is_first.sum()) if size > len(cohort.mapping.outcome.class_names) else 0
    positions = (np.arange(extra_count) + 0.5) * len(others) / max(extra_count, 1)
    return cohort.select_rows(np.sort(np.append(order[is_first], others[positions.astype(np.intp)])))
