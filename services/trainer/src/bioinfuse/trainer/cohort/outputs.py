"""Writes a study's `metrics.json` and its CSV files."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bioinfuse.shared.cohort import MISSING, Cohort
from bioinfuse.shared.io.csv_output import write_csv
from bioinfuse.trainer.cohort import audit, results
from bioinfuse.trainer.cohort.coefficients import Coefficient
from bioinfuse.trainer.cohort.predictions import Predictions, predict_patients
from bioinfuse.trainer.cohort.results import Estimates, Subgroup
from bioinfuse.trainer.cohort.study import StudyResults
from bioinfuse.trainer.cohort.tasks import PredictionTask
from bioinfuse.trainer.cohort.tasks.binary import SCREENING_PREFIX, BinaryTask


def write_predictions(path: Path, cohort: Cohort, columns: Predictions) -> None:
    """Write `columns` after the cohort's id column, if it has one."""
    if (name := cohort.mapping.id) and cohort.ids:
        columns = {f"{name} (id)" if name in columns else name: cohort.ids.to_list()} | columns
    write_csv(path, list(columns), zip(*columns.values(), strict=True))


def write_study_tables(directory: Path, study: StudyResults) -> None:
    model = study.model
    _write_first_repeat(directory / "predictions.csv", study)
    _write_all_repeats(directory / "predictions-all-repeats.csv", study)
    for number, test in enumerate(study.tests, 1):
        columns = predict_patients(model, test.table) | model.task.format_outcomes(test.table)
        columns["scored"] = ((test.table.outcomes != MISSING) & ~test.is_in_training).astype(int).tolist()
        write_predictions(directory / f"predictions-test-{number}.csv", test.table, columns)
    if study.coefficients:
        write_csv(directory / "coefficients.csv", Coefficient._fields, study.coefficients)


def _write_first_repeat(path: Path, study: StudyResults) -> None:
    """Write out-of-sample predictions: from the row's fold, or the final model's if it has no outcome."""
    table, labelled_rows = study.table, np.flatnonzero(study.table.outcomes != MISSING)
    parts: list[tuple[np.ndarray, Predictions, int | str]] = [
        (labelled_rows[fold.rows], fold.predictions, fold.fold + 1)
        for fold in study.folds
        if fold.predictions
    ]
    if len(unlabelled_rows := np.flatnonzero(table.outcomes == MISSING)):
        parts.append((unlabelled_rows, predict_patients(study.model, table.select_rows(unlabelled_rows)), ""))
    columns = {name: np.empty(len(table), object) for name in (*parts[0][1], "repeat", "fold")}
    for rows, predictions, fold in parts:
        for name, values in (predictions | {"repeat": [1 if fold else ""], "fold": [fold]}).items():
            columns[name][rows] = np.array(values, object)
    write_predictions(
        path,
        table,
        {name: values.tolist() for name, values in columns.items()} | study.model.task.format_outcomes(table),
    )


def _write_all_repeats(path: Path, study: StudyResults) -> None:
    """Write the records that the selected model's scores and plots are computed from."""
    rows, folds, outcome = study.held_out.rows, study.folds, study.cohort.mapping.outcome
    columns: Predictions = {
        "row": (np.flatnonzero(study.table.outcomes != MISSING)[rows] + 1).tolist(),
        "repeat": [fold.repeat + 1 for fold in folds for _ in fold.rows],
        "fold": [fold.fold + 1 for fold in folds for _ in fold.rows],
        "group": (study.cohort.groups[rows] + 1).tolist(),
    }
    baselines = [name for name in ("prediction", "probability", "risk") if name in study.held_out.records]
    records = study.held_out.records | {
        f"baseline_{n}": np.concatenate([f.baseline_records[n] for f in folds]) for n in baselines
    }
    for name, values in records.items():
        if outcome.classes and name in ("outcome", "prediction", "baseline_prediction"):
            columns[name] = [outcome.classes[index] for index in values.astype(int).tolist()]
        else:
            columns[name] = (values.astype(int) if name in ("outcome", "outcome_rank") else values).tolist()
    write_predictions(path, study.cohort.select_rows(rows), columns)


def build_metrics(study: StudyResults) -> dict[str, Any]:
    """Return the content of `metrics.json`."""
    task, cohort, verdicts = study.model.task, study.cohort, study.verdicts
    metrics: dict[str, Any] = {
        "type": task.name,
        "rows": len(cohort),
        "patients": results.count_patients(cohort),
    }
    if task.name == "binary":
        metrics |= {
            "positives": results.count_positives(cohort),
            "everyone_ill": results.score_all_positive_baseline(cohort),
        }
    elif task.name == "multiclass":
        metrics["classes"] = task.width
    else:
        metrics |= {"events": results.count_positives(cohort)} | task.model_dump(include={"horizon", "grid"})
    return metrics | {
        "folds": study.cross_validation.folds,
        "repeats": study.cross_validation.repeats,
        "selected": study.model.config._asdict() | serialize_scores(study.selected, task),
        "results": [
            config._asdict() | _serialize_estimates(estimates)
            for config, estimates in study.config_estimates.items()
        ],
        "knowledge": [
            {
                "ontology": name,
                "release": study.grid.resources_by_ontology[name].knowledge.findings.release,
                "helped": any(point.helped for point in points),
                "verdict": verdicts[name],
                "curve": [
                    {
                        "rows": point.rows,
                        "helped": point.helped,
                        "gain_over": _serialize_estimates(point.gain),
                    }
                    | {metric: _serialize_estimates(estimates) for metric, estimates in point.scores.items()}
                    for point in points
                ],
            }
            for name, points in study.curves.items()
        ],
        "calibration": _serialize_estimates(study.calibration),
        "subgroups": [serialize_subgroup(group, task) for group in study.subgroups],
        "test_tables": [
            serialize_subgroup(group, task) | {"rows_in_training": int(test.is_in_training.sum())}
            for group, test in zip(study.external, study.tests, strict=True)
        ],
        "columns": [asdict(column) for column in study.columns],
        "left_out": {n: r for n, r in cohort.mapping.left_out.items() if n not in cohort.mapping.columns},
        "giveaway_columns": [column.name for column in audit.find_leaking_columns(study.columns, cohort)],
        "warnings": study.warnings,
        "notes": study.notes,
    }


def _serialize_estimates(estimates: dict[Any, Any]) -> dict[str, Any]:
    values = {name: estimate.value for name, estimate in estimates.items()}
    return values | {
        "intervals": {name: [estimate.low, estimate.high] for name, estimate in estimates.items()}
    }


def serialize_scores(estimates: Estimates, task: PredictionTask) -> dict[str, Any]:
    scores = _serialize_estimates(
        {name: e for name, e in estimates.items() if not name.startswith(SCREENING_PREFIX)}
    )
    if isinstance(task, BinaryTask):
        screening = {
            name.removeprefix(SCREENING_PREFIX): e for name, e in estimates.items() if name not in scores
        }
        scores["screening"] = {"threshold": task.threshold} | _serialize_estimates(screening)
    return scores


def serialize_subgroup(group: Subgroup, task: PredictionTask) -> dict[str, Any]:
    counts = {
        "name": group.name,
        "rows": group.rows,
        "patients": group.patients,
        "positives": group.positives,
    }
    return counts | serialize_scores(group.scores, task)
