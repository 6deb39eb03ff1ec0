"""Aggregates a study's results for its metrics, summary and report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.cohort.follow_up import is_follow_up_name
from bioinfuse.shared.contracts.cohort import ClassifierName, CrossValidationSettings
from bioinfuse.shared.errors import InputError
from bioinfuse.trainer.cohort import audit, duplicates, learning_curve, results
from bioinfuse.trainer.cohort.coefficients import Coefficient, list_coefficients
from bioinfuse.trainer.cohort.folds import adapt_settings
from bioinfuse.trainer.cohort.grid import Grid
from bioinfuse.trainer.cohort.model import Model, ModelConfig
from bioinfuse.trainer.cohort.results import Estimates, HeldOutPredictions, Subgroup
from bioinfuse.trainer.cohort.validation import FoldResult, get_grid_row_limit

MISCALIBRATION_RATIO = 1.15


@dataclass(frozen=True)
class TestTable:
    name: str
    table: Cohort
    is_in_training: np.ndarray  # by row
    warnings: list[str]

    __test__ = False  # for pytest

    @classmethod
    def from_cohorts(cls, name: str, table: Cohort, training: Cohort) -> TestTable:
        """Raise InputError if no row of `table` can be scored."""
        if not len(audit.select_labelled_rows(table)):
            raise InputError(
                f"{table.source}: no row has an outcome. To score such rows, use `bioinfuse predict`."
            )
        test = cls(name, table, *duplicates.find_training_patients(training, table))
        if not len(test.select_scored_rows()):
            raise InputError(
                f"{table.source}: every patient is also in {training.source}, so its scores would not be "
                "an external "
                f"validation: {' '.join(test.warnings)} Give a test table of other patients."
            )
        return test

    def select_scored_rows(self) -> Cohort:
        return self.table.select_rows(np.flatnonzero((self.table.outcomes >= 0) & ~self.is_in_training))


@dataclass(frozen=True)
class StudyResults:
    table: Cohort
    cohort: Cohort  # the rows of `table` with an outcome
    tests: Sequence[TestTable]
    grid: Grid
    cross_validation: CrossValidationSettings  # after `adapt_settings`
    model: Model
    coefficients: list[Coefficient]
    folds: Sequence[FoldResult]
    held_out: HeldOutPredictions
    config_estimates: dict[ModelConfig, Estimates]
    selected: Estimates
    calibration: Estimates
    subgroups: list[Subgroup]
    external: list[Subgroup]
    curves: dict[str, list[learning_curve.CurvePoint]]
    columns: list[audit.ColumnSummary]
    warnings: list[str]
    notes: list[str]

    @property
    def verdicts(self) -> dict[str, str]:
        has_code_system = any(column.system for column in self.cohort.mapping.columns.values())
        return {
            name: learning_curve.describe_curve(self.grid.task, curve, has_code_system)
            for name, curve in self.curves.items()
        }


def aggregate_results(
    table: Cohort,
    tests: Sequence[TestTable],
    grid: Grid,
    requested_settings: CrossValidationSettings,
    model: Model,
    folds: Sequence[FoldResult],
    points: Sequence[learning_curve.CurveScore],
    subgroup_columns: Sequence[str] = (),
    requested_classifiers: Sequence[ClassifierName] = (),
) -> StudyResults:
    cohort, task, seed = audit.select_labelled_rows(table), grid.task, requested_settings.seed
    settings, held_out = (
        adapt_settings(requested_settings, task, cohort),
        HeldOutPredictions.from_folds(folds),
    )
    columns = audit.summarize_columns(cohort)
    curve_points = learning_curve.aggregate_curve_scores(task, points, settings.folds)
    subgroups = results.evaluate_subgroups(task, cohort, held_out, subgroup_columns, seed)
    external = [evaluate_table(test.name, test.select_scored_rows(), model, seed) for test in tests]
    notes = _collect_data_notes(table, cohort) + _collect_method_notes(
        cohort, grid, requested_settings, settings
    )
    if skipped := [
        name for name in requested_classifiers if name not in (*task.classifiers, "logistic", "cox")
    ]:
        notes.append(f"A {task.name} outcome does not take the classifiers {', '.join(skipped)}.")
    return StudyResults(
        table,
        cohort,
        tests,
        grid,
        settings,
        model,
        list_coefficients(model),
        folds,
        held_out,
        results.estimate_config_scores(task, cohort, folds, settings.folds),
        results.estimate_selected_scores(task, cohort, folds, settings.folds),
        results.estimate_calibration(task, cohort, held_out, seed),
        subgroups,
        external,
        {
            name: [point for point in curve_points if point.ontology == name]
            for name in grid.resources_by_ontology
        },
        columns,
        _collect_leakage_warnings(cohort, tests, columns)
        + _collect_calibration_warnings(external, subgroups),
        notes,
    )


def evaluate_table(name: str, table: Cohort, model: Model, seed: int) -> Subgroup:
    patients = np.unique(results.index_patients(table), return_inverse=True)[1]
    table = duplicates.group_duplicate_rows(replace(table, groups=patients))
    held_out = HeldOutPredictions(np.arange(len(table)), model.predict_records(table))
    return results.evaluate_subgroup(name, model.task, table, held_out, seed)


def _collect_leakage_warnings(
    cohort: Cohort, tests: Sequence[TestTable], columns: list[audit.ColumnSummary]
) -> list[str]:
    metric = "accuracy" if cohort.mapping.outcome.type == "multiclass" else "AUC"
    warnings = [
        f'Column "{column.name}" alone predicts the outcome almost perfectly ({metric} {column.auc:.3f}). '
        "If it is an identifier, part of the diagnosis, or recorded after it, remove it from the mapping."
        for column in audit.find_leaking_columns(columns, cohort)
    ]
    warnings += [
        f'Column "{name}" is named like a follow-up time, which is not known when a prediction is made. '
        "If it is one, these scores are inflated: remove it from the mapping."
        for name, column in cohort.mapping.columns.items()
        if column.type == "number" and is_follow_up_name(name)
    ]
    return warnings + [f'Test table "{test.name}": {warning}' for test in tests for warning in test.warnings]


def _collect_calibration_warnings(external: list[Subgroup], subgroups: list[Subgroup]) -> list[str]:
    warnings = []
    for index, group in enumerate([*external, *subgroups]):
        ratio, is_external = group.scores["observed_expected_ratio"], index < len(external)
        is_significant = ratio.low > 1 or (
            ratio.high < 1 and group.rows * group.scores["expected"].value >= 5
        )
        if is_significant and not 1 / MISCALIBRATION_RATIO < ratio.value < MISCALIBRATION_RATIO:
            warnings.append(
                f'{"Test table" if is_external else "Subgroup"} "{group.name}": the model is '
                "miscalibrated. It predicts "
                f"{group.scores['expected'].value:.2f} on average, and "
                f"{group.scores['observed'].value:.2f} is observed "
                f"(observed/expected {ratio.value:.2f}, {ratio.low:.2f} to {ratio.high:.2f})."
                + " A `recalibrate` job fits the model's intercept to that population."
                * is_external
            )
    return warnings


def _collect_data_notes(table: Cohort, cohort: Cohort) -> list[str]:
    notes, mapping = list(table.notes), cohort.mapping
    if unlabelled_count := len(table) - len(cohort):
        notes.append(
            f"{unlabelled_count:,} row(s) have no outcome, and are left out of training and scoring."
        )
    if duplicate_count := len(cohort) - len(np.unique(duplicates.assign_duplicate_ids(cohort))):
        notes.append(f"{duplicate_count:,} row(s) duplicate another row. Duplicates share a fold.")
    if mapping.group or (cohort.ids and results.count_patients(cohort) < len(cohort)):
        notes.append(f'Rows with the same "{mapping.group or mapping.id}" share a fold.')
    if mapping.outcome.type == "multiclass":
        classes = np.unique(np.column_stack([cohort.outcomes, cohort.groups]), axis=0)[:, 0]
        if single_count := int((np.bincount(classes) == 1).sum()):
            notes.append(
                f"{single_count:,} class(es) have one patient or one group. Cross-validation cannot train "
                "on them and "
                "test them at once, so their rows count as errors. The final model knows them; "
                "`test_tables` can measure it."
            )
    return notes


def _collect_method_notes(
    cohort: Cohort, grid: Grid, requested: CrossValidationSettings, settings: CrossValidationSettings
) -> list[str]:
    notes = []
    if settings.folds < requested.folds:
        notes.append(f"The table allows only {settings.folds} folds that can each be scored.")
    if settings.repeats < requested.repeats:
        notes.append("The table is large, so the cross-validation is not repeated.")
    if len(cohort) * (settings.folds - 1) > (row_limit := get_grid_row_limit(cohort)) * settings.folds:
        notes.append(
            f"The comparison of features and classifiers trains and tests on at most {row_limit:,} "
            "rows of each fold. The selected model and its scores use the whole table."
        )
    return notes + [
        f'Ontology "{name}": {note}'
        for name, resources in grid.resources_by_ontology.items()
        for note in resources.knowledge.findings.notes
    ]
