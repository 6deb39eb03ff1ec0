"""The `predict` kind, which dispatches on the model's family."""

from bioinfuse.gateway.plan import PREDICTION_CANVASES, PREDICTORS, Plan, canvas
from bioinfuse.shared.contracts.literature import FAMILY
from bioinfuse.shared.contracts.model_marker import MARKER, ModelMarker, parse_marker
from bioinfuse.shared.contracts.predict import Predict
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.runtime.artifacts import Artifact, ArtifactRepository

_GENE_INTERACTION_FIELDS = {"genes", "knowledge", "document_columns", "knowledge_columns"}


def read_model_marker(artifacts: ArtifactRepository, model: Artifact) -> ModelMarker:
    if MARKER not in model.files:
        raise InputError(
            f"{model.name} is not a model that predicts: it has no {MARKER}. "
            "Give the `model` directory of a cohort-study, ggi-train, mcq-finetune or bioontobert job."
        )
    marker = parse_marker(artifacts.read(model, MARKER))
    if marker.family not in PREDICTORS:
        raise InputError(
            f"{model.name} is a {marker.family} model. These predict: {', '.join(sorted(PREDICTORS))}."
        )
    return marker


@canvas(Predict)
def plan_predict(spec: Predict, plan: Plan) -> None:
    family = read_model_marker(plan.artifacts, plan.get_artifact(spec.model)).family
    settings = spec.model_dump(exclude_defaults=True)
    if family != FAMILY and (fields := settings.keys() & _GENE_INTERACTION_FIELDS):
        raise InputError(f"`{min(fields)}` is for gene interaction models; this is a {family} model.")
    if family in PREDICTION_CANVASES:
        PREDICTION_CANVASES[family](spec, plan)
        return
    if len(spec.data) > 1:
        raise InputError(f"A {family} model predicts one file at a time, and `data` names {len(spec.data)}.")
    plan.publish(plan.add("predict", PREDICTORS[family](spec.model, spec.data[0])))
