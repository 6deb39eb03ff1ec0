"""Data quality checks, and the characteristics of the patients by outcome."""

from dataclasses import dataclass

import numpy as np

from bioinfuse.shared.cohort import MISSING, Cohort
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.evaluation.metrics import compute_auc
from bioinfuse.shared.evaluation.univariate import LEAKAGE_SCORE, score_levels
from bioinfuse.trainer.cohort.encoding import IndexArray
from bioinfuse.trainer.cohort.tasks import TASKS

MIN_LEAKAGE_CLASS_SIZE = 5
MAX_LISTED_CLASSES = 6


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    label: str
    values: str
    by_outcome: dict[str, str]
    missing: int
    auc: float  # of this column alone; its accuracy for a multiclass outcome; NaN for codes


def select_labelled_rows(cohort: Cohort) -> Cohort:
    is_labelled = cohort.outcomes != MISSING
    return cohort if is_labelled.all() else cohort.select_rows(np.flatnonzero(is_labelled))


def check_outcomes(cohort: Cohort) -> None:
    """Raise InputError if `cohort` cannot be split into two folds that can be trained on and scored."""
    labelled_rows, outcome = select_labelled_rows(cohort), cohort.mapping.outcome
    location = f'{cohort.source}, column "{outcome.column}"'
    counts = np.bincount(labelled_rows.outcomes, minlength=2)
    if outcome.type == "multiclass" and np.count_nonzero(counts) < 2:
        raise InputError(f"{location}: found only one outcome class, and a study needs at least two.")
    if outcome.type == "survival" and (counts[1] < 2 or counts.sum() < 4):
        raise InputError(
            f"{location}: found {counts[1]} event(s) in {counts.sum()} rows with a follow-up time, and a "
            "study needs "
            'at least two events and four rows. Add rows, or check "positive" and "time" in the mapping.'
        )
    if outcome.type == "binary" and counts.min() < 2:
        problem = "too few of one class" if counts.min() else "only one outcome class"
        raise InputError(
            f"{location}: found {problem} ({counts[1]} positive and {counts[0]} negative rows), and a "
            "study needs "
            'at least two rows of each. Add rows, or check "positive" and "negative" in the mapping.'
        )
    if TASKS[outcome.type].from_cohort(labelled_rows).get_max_fold_count(labelled_rows) < 2:
        group = f', or share a value of "{cohort.mapping.group}",' if cohort.mapping.group else ""
        raise InputError(
            f"{location}: rows that are identical{group} must share a fold, and that puts all of one outcome "
            "class into one fold. Add other patients or more columns, or choose another group."
        )


def split_by_outcome(cohort: Cohort) -> dict[str, IndexArray]:
    """Return the rows of each class. Of many classes, the smaller ones are pooled."""
    names, counts = cohort.mapping.outcome.class_names, np.bincount(cohort.outcomes)
    classes = np.flatnonzero(counts)
    if len(classes) > MAX_LISTED_CLASSES:
        classes = np.argsort(-counts, kind="stable")[: MAX_LISTED_CLASSES - 2]
    rows = {names[index]: np.flatnonzero(cohort.outcomes == index) for index in classes}
    others = np.flatnonzero(~np.isin(cohort.outcomes, classes))
    return rows | (
        {f"{np.count_nonzero(counts) - len(classes):,} other classes": others} if len(others) else {}
    )


def _describe_values(cohort: Cohort, index: int, name: str, rows: IndexArray | slice) -> str:
    column, levels = cohort.mapping.columns[name], cohort.levels[rows, index]
    present = levels != MISSING
    if name in cohort.code_sets:
        matrix = cohort.code_sets[name].matrix[rows]
        low, median, high = np.quantile(np.diff(matrix.indptr), [0.25, 0.5, 0.75])
        return (
            f"{median:g} ({low:g} to {high:g}) codes a row, "
            f"{np.count_nonzero(np.bincount(matrix.indices)):,} different"
        )
    if column.type == "number" and present.any():
        low, median, high = np.quantile(cohort.numbers[rows, index][present], [0.25, 0.5, 0.75])
        return f"{median:.4g} ({low:.4g} to {high:.4g}) {column.unit}".strip()
    counts = np.bincount(levels[present], minlength=len(column.levels))
    return ", ".join(
        f"{level}: {n:,} ({n / present.sum():.0%})"
        for level, n in zip(column.levels, counts, strict=True)
        if n
    )


def summarize_columns(cohort: Cohort) -> list[ColumnSummary]:
    outcome_rows = split_by_outcome(cohort)
    return [
        ColumnSummary(
            name,
            cohort.mapping.get_label(name),
            _describe_values(cohort, index, name, slice(None)),
            {outcome: _describe_values(cohort, index, name, rows) for outcome, rows in outcome_rows.items()},
            int((cohort.levels[:, index] == MISSING).sum()),
            np.nan if name in cohort.code_sets else _score_column(cohort, index),
        )
        for index, name in enumerate(cohort.mapping.columns)
    ]


def find_leaking_columns(columns: list[ColumnSummary], cohort: Cohort) -> list[ColumnSummary]:
    has_enough_rows = np.sort(np.bincount(cohort.outcomes, minlength=2))[-2] >= MIN_LEAKAGE_CLASS_SIZE
    return [column for column in columns if has_enough_rows and column.auc >= LEAKAGE_SCORE]


def _score_column(cohort: Cohort, index: int) -> float:
    """Return the score of column `index` alone: the higher of its levels' and of its raw values'."""
    outcomes, numbers = cohort.outcomes, cohort.numbers[:, index]
    score, present = score_levels(cohort.levels[:, index], outcomes), ~np.isnan(numbers)
    if cohort.mapping.outcome.type == "multiclass":
        return score or np.nan
    rank_auc = compute_auc(outcomes[present], numbers[present]) if present.mean() >= 0.5 else 0.5
    return float(np.nanmax([score, rank_auc, 1 - rank_auc, 0.5]))
