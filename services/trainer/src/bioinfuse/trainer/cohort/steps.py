"""Binds the cohort pipeline to the step runtime."""

import json
import math
from collections import Counter
from collections.abc import Iterable
from contextlib import ContextDecorator
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bioinfuse.shared.cohort import MISSING, Cohort, Mapping, read_cohort, read_mapping
from bioinfuse.shared.cohort.findings import Findings
from bioinfuse.shared.cohort.leakage import check_leaks
from bioinfuse.shared.cohort.phenopackets import has_phenopackets, read_phenopackets
from bioinfuse.shared.cohort.reader import parse_cohort
from bioinfuse.shared.contracts.base import Ref
from bioinfuse.shared.contracts.cohort import (
    NO_ONTOLOGY,
    ComputeLearningCurve,
    CrossValidationSettings,
    FitCohortModel,
    PredictCohort,
    ReadCohort,
    RecalibrateModel,
    ReportStudy,
    ScoreFolds,
    Shard,
    Study,
)
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.evaluation.metrics import write_metrics
from bioinfuse.shared.runtime.context import StepContext, implements
from bioinfuse.trainer.cohort import audit, folds, learning_curve, outputs, study_files
from bioinfuse.trainer.cohort.duplicates import group_duplicate_rows
from bioinfuse.trainer.cohort.encoding import FeatureLayout
from bioinfuse.trainer.cohort.features import OntologyResources
from bioinfuse.trainer.cohort.grid import Grid, resolve_classifiers
from bioinfuse.trainer.cohort.knowledge import EncodedKnowledge
from bioinfuse.trainer.cohort.model_files import load_model, save_model
from bioinfuse.trainer.cohort.model_selection import train_model
from bioinfuse.trainer.cohort.predictions import predict_patients
from bioinfuse.trainer.cohort.study import TestTable, aggregate_results, evaluate_table
from bioinfuse.trainer.cohort.tasks import TASKS, PredictionTask
from bioinfuse.trainer.cohort.validation import score_fold
lazy from bioinfuse.trainer.cohort.report import render_recalibration, render_report, render_summary

# One thread makes the summation order deterministic, and matrices this small gain nothing from more.
single_threaded: ContextDecorator = threadpool_limits.wrap(1)


@implements(ReadCohort)
def read_tables(step: ReadCohort, ctx: StepContext) -> None:
    mapping = read_mapping(ctx.path(step.mapping))
    if step.horizon is not None and mapping.outcome.type != "survival":
        raise InputError(
            f"`horizon` is for a survival outcome, and the mapping's is {mapping.outcome.type}. Draft it "
            "with --time."
        )
    table = read_cohort(
        ctx.path(step.table), mapping, outcomes=True, groups=True, subgroups=step.subgroups, report=True
    )
    labelled_indices = np.flatnonzero(table.outcomes != MISSING)
    if len(labelled_indices):
        table.groups[labelled_indices] = group_duplicate_rows(table.select_rows(labelled_indices)).groups
    audit.check_outcomes(table)
    cohort = audit.select_labelled_rows(table)
    check_leaks(cohort)
    task = TASKS[mapping.outcome.type].from_cohort(cohort, step.horizon)
    study_files.save_cohort(ctx.out / "cohort", table)
    (ctx.out / "cohort/task.json").write_text(task.model_dump_json(), encoding="utf-8")
    for index, (name, ref) in enumerate(step.test_tables):
        test = read_cohort(ctx.path(ref), table.mapping, outcomes=True, report=True)
        study_files.save_cohort(
            ctx.out / f"cohort/test-{index}", TestTable.from_cohorts(name, test, cohort).table
        )
    ctx.log(f"Read {len(table):,} rows and {len(table.mapping.columns):,} columns.")


@implements(ComputeLearningCurve)
@single_threaded
def compute_learning_curve(step: ComputeLearningCurve, ctx: StepContext) -> None:
    task, table = _load_table(step.cohort, ctx)
    cohort, settings = audit.select_labelled_rows(table), step.cross_validation
    ontologies = {name: _load_findings(ref, ctx) for name, ref in step.findings} or {NO_ONTOLOGY: Findings()}
    fold_count = folds.adapt_settings(settings, task, cohort).folds
    sizes = learning_curve.get_training_sizes(
        len(cohort), fold_count, len(cohort.mapping.outcome.class_names)
    )
    scorer, points = learning_curve.CurveScorer(task, cohort, ontologies), list[learning_curve.CurveScore]()
    for index, split in _iterate_shard_splits(task, cohort, settings, step.shard, ctx):
        train, test = cohort.select_rows(split.train), cohort.select_rows(split.test)
        points += scorer.score_training_sizes(train, test, sizes, index, settings.seed)
    (ctx.out / "curve.json").write_text(json.dumps(points), encoding="utf-8")


@implements(ScoreFolds)
@single_threaded
def score_folds(step: ScoreFolds, ctx: StepContext) -> None:
    grid, table = _load_grid(step.study, ctx)
    cohort, settings = audit.select_labelled_rows(table), step.study.cross_validation
    splits = _iterate_shard_splits(grid.task, cohort, settings, step.shard, ctx)
    study_files.save_folds(
        ctx.out / "folds", [score_fold(grid, cohort, split, settings.seed) for _, split in splits]
    )


@implements(FitCohortModel)
@single_threaded
def fit_model(step: FitCohortModel, ctx: StepContext) -> None:
    grid, table = _load_grid(step.study, ctx)
    save_model(
        train_model(grid, audit.select_labelled_rows(table), step.study.cross_validation.seed),
        ctx.out / "model",
    )


@implements(ReportStudy)
@single_threaded
def report_study(step: ReportStudy, ctx: StepContext) -> None:
    grid, table = _load_grid(step.study, ctx)
    directory, cohort = ctx.path(step.study.cohort), audit.select_labelled_rows(table)
    study = aggregate_results(
        table,
        [
            TestTable.from_cohorts(name, study_files.load_cohort(directory / f"test-{index}"), cohort)
            for index, name in enumerate(step.test_names)
        ],
        grid,
        step.study.cross_validation,
        load_model(ctx.path(step.model)),
        sorted(
            [*study_files.load_folds(ctx.path(ref)) for ref in step.folds],
            key=lambda fold: (fold.repeat, fold.fold),
        ),
        [
            learning_curve.CurveScore(*point)
            for ref in step.curves
            for point in json.loads(ctx.path(ref).read_bytes())
        ],
        step.subgroups,
        step.study.classifiers or (),
    )
    graphs = {name: json.loads(ctx.path(ref).read_bytes()) for name, ref in step.graphs.items()}
    outputs.write_study_tables(ctx.out, study)
    write_metrics(ctx.out, outputs.build_metrics(study) | {"graphs": graphs})
    (ctx.out / "summary.md").write_text(render_summary(study, step.lineage), encoding="utf-8")
    (ctx.out / "report.html").write_text(render_report(study, graphs, step.lineage), encoding="utf-8")


@implements(PredictCohort)
def predict_cohort(step: PredictCohort, ctx: StepContext) -> None:
    model = ctx.load(step.model, load_model)
    cohort = _read_new_patients([ctx.path(ref) for ref in step.data], model.mapping)
    predictions = predict_patients(model, cohort)
    outputs.write_predictions(ctx.out / "predictions.csv", cohort, predictions)
    metrics: dict[str, object] = {
        "rows": len(cohort),
        "rows_with_warnings": sum(map(bool, predictions["warnings"])),
    }
    if model.task.name == "binary":
        metrics["predicted_positives"] = sum(predictions["prediction"])
    elif model.task.name == "multiclass":
        metrics["predicted_classes"] = dict(Counter(predictions["prediction"]).most_common())
    write_metrics(ctx.out, metrics)


@implements(RecalibrateModel)
@single_threaded
def recalibrate_model(step: RecalibrateModel, ctx: StepContext) -> None:
    model = load_model(ctx.path(step.model))
    cohort = audit.select_labelled_rows(
        read_cohort(ctx.path(step.table), model.mapping, outcomes=True, report=True)
    )
    original = replace(model, task=model.task.model_copy(update={"offsets": []}))
    offsets = model.task.fit_offsets(cohort, original.predict_scores(cohort)) if len(cohort) else [math.nan]
    if not np.isfinite(offsets).all():
        raise InputError(
            f"{cohort.source}: recalibration needs patients with and without the outcome"
            f"{', followed until the horizon' * (model.task.name == 'survival')}."
        )
    updated = replace(model, task=model.task.model_copy(update={"offsets": offsets}))
    save_model(updated, ctx.out / "model")
    scores = {
        name: evaluate_table(name, cohort, m, step.seed)
        for name, m in {"before": model, "after": updated}.items()
    }
    write_metrics(
        ctx.out,
        {"offsets": offsets}
        | {name: outputs.serialize_subgroup(s, model.task) for name, s in scores.items()},
    )
    (ctx.out / "summary.md").write_text(render_recalibration(cohort.source, scores), encoding="utf-8")


def _read_new_patients(paths: list[Path], mapping: Mapping) -> Cohort:
    if len(paths) == 1:
        return read_cohort(paths[0], mapping, report=True)
    if not any(map(has_phenopackets, paths)):
        raise InputError(f"A cohort model predicts one file at a time, and `data` names {len(paths)}.")
    json_paths = [path for path in paths if path.suffix == ".json" or has_phenopackets(path)]
    return parse_cohort(read_phenopackets(json_paths), mapping, report=True)


def _load_table(ref: Ref, ctx: StepContext) -> tuple[PredictionTask, Cohort]:
    directory = ctx.path(ref)
    table = study_files.load_cohort(directory)
    return TASKS[table.mapping.outcome.type].model_validate_json(
        (directory / "task.json").read_bytes()
    ), table


def _load_findings(ref: Ref | None, ctx: StepContext) -> Findings:
    return Findings.model_validate_json(ctx.path(ref).read_bytes()) if ref else Findings()


def _load_grid(study: Study, ctx: StepContext) -> tuple[Grid, Cohort]:
    task, table = _load_table(study.cohort, ctx)
    layout = FeatureLayout.from_mapping(table.mapping)
    resources_by_ontology = {
        ontology.name: OntologyResources(
            EncodedKnowledge.from_findings(layout, _load_findings(ontology.findings, ctx)),
            {method: study_files.read_vectors(ctx.path(ref)) for method, ref in ontology.vectors.items()},
        )
        for ontology in study.ontologies
    }
    return Grid(
        task,
        layout,
        resources_by_ontology,
        study.features,
        resolve_classifiers(task, table, study.classifiers),
    ), table


def _iterate_shard_splits(
    task: PredictionTask, cohort: Cohort, settings: CrossValidationSettings, shard: Shard, ctx: StepContext
) -> Iterable[tuple[int, folds.Split]]:
    shard_splits = list(enumerate(folds.generate_splits(task, cohort, settings)))[shard.index :: shard.count]
    for index, split in enumerate(shard_splits):
        ctx.progress(index / len(shard_splits), f"fold {index + 1} of {len(shard_splits)}")
        yield split
