"""The `cohort-study` kind, and predictions by its models."""

import re
from pathlib import PurePath
from typing import get_args

from bioinfuse.gateway.canvases.predict import read_model_marker
from bioinfuse.gateway.plan import Plan, canvas, prediction_canvas, predictor
from bioinfuse.shared.contracts.base import JobSpec, Ref
from bioinfuse.shared.contracts.checks import CheckOntology
from bioinfuse.shared.contracts.cohort import (
    METHODS,
    NO_ONTOLOGY,
    CheckMapping,
    CheckPatientTable,
    CohortStudy,
    ComputeLearningCurve,
    CrossValidationSettings,
    FeatureSet,
    FitCohortModel,
    OntologyFiles,
    PredictCohort,
    ReadCohort,
    RecalibrateModel,
    Recalibration,
    ReportStudy,
    ScoreFolds,
    Shard,
    Study,
)
from bioinfuse.shared.contracts.embedding import EmbedGraph
from bioinfuse.shared.contracts.graph import BuildGraph, ExtractFindings
from bioinfuse.shared.contracts.predict import Predict
from bioinfuse.shared.errors import InputError

HEART_MAPPINGS = ("builtin:heart", "builtin:heart-kaggle")
HEART_ONTOLOGIES = {"small": Ref("builtin:heart-small"), "extended": Ref("builtin:heart-extended")}
MAX_SHARDS = 8
MAX_MAPPING_BYTES = 8 * 2**20
_CODE_COLUMN = re.compile(rb"""\btype["']? *: *["']?code(_list)?\b""")
# A patient's vector is the mean of their value nodes' vectors, which this many rows suffice to train.
MAX_GRAPH_ROWS = 5_000


@canvas(CohortStudy)
def plan_study(spec: CohortStudy, plan: Plan) -> None:
    ontologies = _resolve_file_names(spec.ontologies or {}, plan)
    test_tables = list(_resolve_file_names(spec.test_tables, plan).items())
    if spec.ontologies is None and spec.mapping in HEART_MAPPINGS:
        ontologies = HEART_ONTOLOGIES
    if NO_ONTOLOGY in ontologies:
        raise InputError(f'`ontologies`: the name "{NO_ONTOLOGY}" stands for no ontology. Choose another.')
    features = spec.features or _list_default_features(spec, plan)
    _add_checks(spec, ontologies, plan)
    cohort = plan.add(
        "read table",
        ReadCohort(
            table=spec.table,
            mapping=spec.mapping,
            test_tables=test_tables,
            horizon=spec.horizon,
            subgroups=spec.subgroups,
        ),
    )["cohort"]
    graphs: dict[str, Ref] = {}
    ontology_files = [
        _plan_ontology_steps(spec, features, name, ref, plan, graphs) for name, ref in ontologies.items()
    ]
    cross_validation = CrossValidationSettings(folds=spec.folds, repeats=spec.repeats, seed=spec.seed)
    study = Study(
        cohort=cohort,
        cross_validation=cross_validation,
        ontologies=ontology_files or [_plan_ontology_steps(spec, features, NO_ONTOLOGY, None, plan, graphs)],
        features=features,
        classifiers=spec.classifiers,
    )
    shard_count = min(spec.folds, MAX_SHARDS)
    shards = {
        f"{index + 1}/{shard_count}": Shard(index=index, count=shard_count) for index in range(shard_count)
    }
    findings = [(files.name, files.findings) for files in ontology_files if files.findings]
    curves = [
        plan.add(
            f"learning curve {name}",
            ComputeLearningCurve(
                cohort=cohort, cross_validation=cross_validation, findings=findings, shard=shard
            ),
        )
        for name, shard in shards.items()
    ]
    folds = [
        plan.add(f"score folds {name}", ScoreFolds(study=study, shard=shard))
        for name, shard in shards.items()
    ]
    model = plan.add("fit model", FitCohortModel(study=study))
    inputs = {"table": spec.table, "mapping": spec.mapping}
    inputs |= {f"ontology {name}": ref for name, ref in ontologies.items()}
    inputs |= {f"test table {name}": ref for name, ref in test_tables}
    report = ReportStudy(
        study=study,
        model=model["model"],
        folds=[step["folds"] for step in folds],
        curves=[step["curve.json"] for step in curves],
        test_names=[name for name, _ in test_tables],
        subgroups=spec.subgroups,
        graphs=graphs,
        lineage=[
            (role, plan.get_artifact(ref).name, _get_content_hash(ref, plan)) for role, ref in inputs.items()
        ],
    )
    plan.publish(model)
    plan.publish(plan.add("report", report))


def _list_default_features(spec: CohortStudy, plan: Plan) -> list[FeatureSet]:
    """Embeddings of codes score below the plain codes, so they are computed only on request.

    The gateway does not parse mappings, whose schema needs the table libraries.
    """
    is_small = plan.get_artifact(spec.mapping).get_blob().size <= MAX_MAPPING_BYTES
    has_codes = is_small and _CODE_COLUMN.search(plan.read_input(spec.mapping))
    return ["table", "knowledge"] if has_codes else list(get_args(FeatureSet))


def _get_content_hash(ref: Ref, plan: Plan) -> str:
    artifact = plan.get_artifact(ref)
    return artifact.digest if artifact.is_directory else artifact.get_blob().sha256


def _add_checks(spec: CohortStudy, ontologies: dict[str, Ref], plan: Plan) -> None:
    plan.add_check("mapping", CheckMapping(mapping=spec.mapping))
    plan.add_check(
        "table",
        CheckPatientTable(
            table=spec.table,
            mapping=spec.mapping,
            has_outcomes=True,
            is_training=True,
            columns=spec.subgroups,
        ),
    )
    for table in spec.test_tables.values():
        plan.add_check("test_tables", CheckPatientTable(table=table, mapping=spec.mapping, has_outcomes=True))
    for ontology in ontologies.values():
        plan.add_check("ontologies", CheckOntology(file=ontology))


def _resolve_file_names(files: dict[str, Ref], plan: Plan) -> dict[str, Ref]:
    """Replace generated numeric keys with the files' stems, if the stems are unique."""
    named = {
        PurePath(plan.get_artifact(ref).name).stem if key.isdigit() else key: ref
        for key, ref in files.items()
    }
    return named if len(named) == len(files) and next(iter(files), "") == "1" else files


def _plan_ontology_steps(
    spec: CohortStudy,
    features: list[FeatureSet],
    name: str,
    ontology: Ref | None,
    plan: Plan,
    graphs: dict[str, Ref],
) -> OntologyFiles:
    """Add one ontology's steps, and its graph's metrics to `graphs`."""
    findings, vectors = None, {}
    if ontology:
        extract_step = ExtractFindings(table=spec.table, mapping=spec.mapping, ontology=ontology)
        findings = plan.add(f"extract findings ({name})", extract_step)["findings.json"]
    if methods := [method for method in METHODS if any(method in name for name in features)]:
        build_step = BuildGraph(
            table=spec.table, mapping=spec.mapping, ontology=ontology, max_rows=MAX_GRAPH_ROWS, seed=spec.seed
        )
        graph = plan.add(f"build graph ({name})", build_step)
        graphs[name] = graph["metrics.json"]
        for method in methods:
            embed_step = EmbedGraph(graph=graph["graph.ttl"], method=method, seed=spec.seed)
            vectors[method] = plan.add(f"{method} ({name})", embed_step)["embeddings.parquet"]
    return OntologyFiles(name=name, findings=findings, vectors=vectors)


@canvas(Recalibration)
def plan_recalibration(spec: Recalibration, plan: Plan) -> None:
    if (family := read_model_marker(plan.artifacts, plan.get_artifact(spec.model)).family) != "cohort":
        raise InputError(f"`model` is a {family} model, and only a cohort model can be recalibrated.")
    plan.add_check("table", CheckPatientTable(table=spec.table, model=spec.model, has_outcomes=True))
    plan.publish(
        plan.add("recalibrate", RecalibrateModel(model=spec.model, table=spec.table, seed=spec.seed))
    )


@predictor("cohort")
def plan_prediction(model: Ref, data: Ref) -> PredictCohort:
    return PredictCohort(model=model, data=[data])


@prediction_canvas("cohort")
def plan_prediction_job(spec: Predict, plan: Plan) -> None:
    if other_fields := spec.model_dump(exclude_defaults=True).keys() - {
        "model",
        "data",
        *JobSpec.model_fields,
    }:
        raise InputError(f"`{min(other_fields)}` is for gene interaction models; this is a cohort model.")
    plan.add_check("data", CheckPatientTable(table=spec.data[0], model=spec.model))
    plan.publish(plan.add("predict", PredictCohort(model=spec.model, data=spec.data)))
