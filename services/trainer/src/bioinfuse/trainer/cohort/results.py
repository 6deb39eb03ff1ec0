"""Aggregates fold scores into estimates with confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.cohort.cells import Categorical
from bioinfuse.shared.cohort.reader import index_identifiers
from bioinfuse.shared.evaluation.intervals import (
    Estimate,
    compute_bootstrap_intervals,
    compute_fold_interval,
    compute_wilson_interval,
)
from bioinfuse.shared.evaluation.metrics import ConfusionMatrix
from bioinfuse.shared.io.names import normalize_name
from bioinfuse.trainer.cohort.duplicates import assign_duplicate_ids, get_patient_column
from bioinfuse.trainer.cohort.encoding import IndexArray
from bioinfuse.trainer.cohort.laplace import find_posterior_mode
from bioinfuse.trainer.cohort.likelihoods import BinaryLikelihood
from bioinfuse.trainer.cohort.model import ModelConfig
from bioinfuse.trainer.cohort.tasks.base import PredictionTask, Records, concatenate_records, select_records
from bioinfuse.trainer.cohort.validation import FoldResult

type Estimates = dict[str, Estimate]


@dataclass(frozen=True)
class HeldOutPredictions:
    """Out-of-sample predictions. A row appears once in each repeat."""

    rows: IndexArray
    records: Records

    @classmethod
    def from_folds(cls, folds: Sequence[FoldResult]) -> Self:
        return cls(
            np.concatenate([fold.rows for fold in folds]),
            concatenate_records([fold.records for fold in folds]),
        )

    def select_rows(self, indices: IndexArray) -> HeldOutPredictions:
        return HeldOutPredictions(self.rows[indices], select_records(self.records, indices))


@dataclass(frozen=True)
class Subgroup:
    name: str
    rows: int
    patients: int
    positives: int | None  # None for a multiclass outcome
    scores: Estimates


def index_patients(cohort: Cohort) -> IndexArray:
    """Number the patients by their id, or else by their copies of one row."""
    if not (column := get_patient_column(cohort)):
        return assign_duplicate_ids(cohort)
    patients = index_identifiers(cohort.attributes[column], cohort.mapping.missing)
    return np.where(patients < 0, -1 - np.arange(len(cohort)), patients)


def count_patients(cohort: Cohort) -> int:
    return len(np.unique(index_patients(cohort)))


def count_positives(cohort: Cohort) -> int | None:
    return None if cohort.mapping.outcome.type == "multiclass" else int(cohort.outcomes.sum())


def _get_resample_count(row_count: int) -> int:
    return 400 if row_count < 3_000 else 200 if row_count < 10_000 else 100


def estimate_config_scores(
    task: PredictionTask, cohort: Cohort, folds: Sequence[FoldResult], fold_count: int
) -> dict[ModelConfig, Estimates]:
    """Estimate each configuration's scores. Its gain is paired with its classifier on `table`."""
    scores_by_config: dict[ModelConfig, list[dict[str, float]]] = {}
    for fold in folds:
        for config, scores in fold.config_scores:
            scores_by_config.setdefault(config, []).append(scores)
    case_counts, metric = _count_cases(task, cohort), task.primary_metric
    estimates = {
        config: _widen_to_wilson(_aggregate_folds(scores, fold_count), case_counts)
        for config, scores in scores_by_config.items()
    }
    for config, config_scores in scores_by_config.items():
        if config.features != "table" and (
            baseline := scores_by_config.get(config._replace(features="table"))
        ):
            gains = [a[metric] - b[metric] for a, b in zip(config_scores, baseline, strict=True)]
            estimates[config][f"{metric}_gain"] = compute_fold_interval(gains, fold_count).clip(-1)
    return estimates


def estimate_selected_scores(
    task: PredictionTask, cohort: Cohort, folds: Sequence[FoldResult], fold_count: int
) -> Estimates:
    scores, metric = [task.compute_metrics(fold.records) for fold in folds], task.primary_metric
    estimates = _aggregate_folds(scores, fold_count)
    if task.pooled_metrics:
        pooled = [
            task.compute_metrics(
                concatenate_records([fold.records for fold in folds if fold.repeat == repeat])
            )
            for repeat in sorted({fold.repeat for fold in folds})
        ]
        for name in task.pooled_metrics:
            value = float(np.mean([repeat_scores[name] for repeat_scores in pooled]))
            interval = compute_fold_interval([fold_scores[name] for fold_scores in scores], fold_count)
            margin = interval.high - interval.value
            estimates[name] = Estimate(value, value - margin, value + margin).clip()
    gains = [
        s[metric] - task.compute_metrics(fold.baseline_records)[metric]
        for s, fold in zip(scores, folds, strict=True)
    ]
    return _widen_to_wilson(estimates, _count_cases(task, cohort)) | {
        f"{metric}_gain": compute_fold_interval(gains, fold_count).clip(-1)
    }


def _aggregate_folds(scores: Sequence[dict[str, float]], fold_count: int) -> Estimates:
    return {
        name: compute_fold_interval([fold[name] for fold in scores], fold_count).clip() for name in scores[0]
    }


def _count_cases(task: PredictionTask, cohort: Cohort) -> dict[str, int]:
    """Count each patient once per outcome."""
    keys = index_patients(cohort) * (int(cohort.outcomes.max()) + 1) + cohort.outcomes
    return task.count_cases(cohort.select_rows(np.unique(keys, return_index=True)[1]))


def _widen_to_wilson(estimates: Estimates, case_counts: dict[str, int]) -> Estimates:
    """Widen each interval to at least Wilson's: perfect folds or resamples have zero variance."""
    widened = dict(estimates)
    for name, estimate in estimates.items():
        if case_counts.get(name) and not np.isnan(estimate.value):
            wilson = compute_wilson_interval(estimate.value, case_counts[name])
            widened[name] = Estimate(
                estimate.value, min(estimate.low, wilson.low), max(estimate.high, wilson.high)
            )
    return widened


def fit_calibration_line(records: Records) -> dict[str, float]:
    """Regress a binary outcome on the predicted log odds. Slope 1 and intercept 0 are ideal."""
    x = np.column_stack(
        [logit(records["probability"].clip(1e-6, 1 - 1e-6)), np.ones(len(records["outcome"]))]
    )
    ideal, likelihood = np.array([1.0, 0.0]), BinaryLikelihood(records["outcome"].astype(np.int16))
    slope, intercept = find_posterior_mode(x, likelihood, ideal, np.full(2, 10.0), ideal)[1].tolist()
    return {"slope": slope, "intercept": intercept}


def estimate_calibration(
    task: PredictionTask, cohort: Cohort, held_out: HeldOutPredictions, seed: int
) -> Estimates:
    def compute_calibration(indices: IndexArray) -> dict[str, float]:
        records = select_records(held_out.records, indices)
        return (fit_calibration_line(records) if task.name == "binary" else {}) | task.compute_calibration(
            records
        )

    groups = cohort.groups[held_out.rows]
    return compute_bootstrap_intervals(compute_calibration, groups, seed, _get_resample_count(len(groups)))


def evaluate_subgroup(
    name: str, task: PredictionTask, cohort: Cohort, held_out: HeldOutPredictions, seed: int
) -> Subgroup:
    def compute_scores(indices: IndexArray) -> dict[str, float]:
        records = select_records(held_out.records, indices)
        return task.compute_metrics(records) | task.compute_calibration(records)

    members, groups = cohort.select_rows(np.unique(held_out.rows)), cohort.groups[held_out.rows]
    if len(np.unique(groups)) < 10:  # as with one site, whose resamples would all be equal
        groups = index_patients(cohort)[held_out.rows]
    scores = compute_bootstrap_intervals(compute_scores, groups, seed, _get_resample_count(len(groups)))
    return Subgroup(
        name,
        len(members),
        count_patients(members),
        count_positives(members),
        _widen_to_wilson(scores, _count_cases(task, members)),
    )


def list_subgroup_columns(cohort: Cohort, requested: Sequence[str]) -> dict[str, Categorical]:
    """Return, by label, the `requested` columns and those whose role, or else whose name, is sex or age."""
    mapping = cohort.mapping
    names = [
        name
        for role, role_names in (("sex", ("sex", "gender")), ("age", ("age",)))
        for name, column in mapping.columns.items()
        if column.role == role or (column.role is None and normalize_name(name) in role_names)
    ]
    columns = {}
    for name in dict.fromkeys([*names, *requested]):
        if name in mapping.columns and name not in cohort.code_sets:
            levels = cohort.levels[:, list(mapping.columns).index(name)].astype(np.intp)
            columns[mapping.get_label(name)] = Categorical(["", *mapping.columns[name].levels], levels + 1)
        elif name in cohort.attributes:
            columns[name] = cohort.attributes[name]
    return columns


def evaluate_subgroups(
    task: PredictionTask, cohort: Cohort, held_out: HeldOutPredictions, requested: Sequence[str], seed: int
) -> list[Subgroup]:
    return [
        evaluate_subgroup(f"{label}: {level}", task, cohort, held_out.select_rows(indices), seed)
        for label, cells in list_subgroup_columns(cohort, requested).items()
        for index, level in enumerate(cells.names)
        if level and len(indices := np.flatnonzero(cells.indices[held_out.rows] == index))
    ]


def score_all_positive_baseline(cohort: Cohort) -> dict[str, float]:
    counts = ConfusionMatrix.from_predictions(cohort.outcomes, np.ones(len(cohort)))
    return {"accuracy": counts.accuracy, "f2": counts.compute_f_score(2), "auc": 0.5}
