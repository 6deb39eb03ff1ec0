"""/v1/models"""

import csv
import io
from functools import lru_cache
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from bioinfuse.gateway.api.dependencies import Caller, GatewayDependency
from bioinfuse.gateway.canvases.predict import read_model_marker
from bioinfuse.gateway.credentials import Principal
from bioinfuse.gateway.jobs.lifecycle import Gateway
from bioinfuse.gateway.jobs.online_steps import run_online_step
from bioinfuse.gateway.plan import PREDICTORS
from bioinfuse.shared.contracts.base import Ref
from bioinfuse.shared.contracts.model_marker import ModelMarker
from bioinfuse.shared.runtime.artifacts import Artifact, ArtifactRepository, check_path
from bioinfuse.shared.runtime.jobs import PlannedStep
from bioinfuse.shared.runtime.online_prediction import DATA_REF

router = APIRouter(prefix="/v1/models", tags=["models"])

FILE_NAMES = {"application/json": "data.json", "text/csv": "data.csv", "text/plain": "data.txt"}
NUMERIC_COLUMNS = {"probability": float, "score": float, "prediction": int, "screening": int}
BODY = {
    "requestBody": {
        "content": {kind: {"schema": {} if "json" in kind else {"type": "string"}} for kind in FILE_NAMES}
    }
}


class Predictions(BaseModel):
    predictions: list[dict[str, Any]]


def _resolve_model(gateway: Gateway, model_id: str, caller: Principal) -> Artifact:
    if model_id.startswith("builtin:"):
        return gateway.planner.resolve(Ref(model_id), caller)
    return gateway.planner.resolve(
        Ref(f"job:{model_id}/model" if len(model_id) == 16 else f"artifact:{model_id}"), caller
    )


@router.get("/{model_id}")
def get_model(model_id: str, gateway: GatewayDependency, caller: Caller) -> ModelMarker:
    """The model's family and inputs. The id is the model's, or that of the job that trained it."""
    return read_model_marker(gateway.artifacts, _resolve_model(gateway, model_id, caller))


@router.post(
    "/{model_id}/predict",
    response_model=Predictions,
    openapi_extra=BODY,
    responses={200: {"content": {"text/csv": {}}}},
)
async def predict_online(
    model_id: str,
    request: Request,
    gateway: GatewayDependency,
    caller: Caller,
    name: Annotated[str | None, Query(description="Read the body as a file of this name.")] = None,
) -> Predictions | Response:
    """Predict at once from up to 2 MB of patients, text or questions. Nothing is kept.

    The rows of `predictions.csv` come back as JSON or, with `Accept: text/csv`, as that file.
    """
    data = await request.body()
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    name = name or FILE_NAMES.get(
        media_type, "data.json" if data.lstrip()[:1] in (b"{", b"[") else "data.txt"
    )
    table = await run_in_threadpool(_predict, gateway, model_id, caller, name, data)
    if request.headers.get("accept", "").startswith("text/csv"):
        return Response(table, media_type="text/csv")
    rows = csv.DictReader(io.StringIO(table.decode("utf-8-sig"), newline=""))
    return Predictions(predictions=list(map(_parse_row, rows)))


@lru_cache(maxsize=256)
def _read_family(artifacts: ArtifactRepository, model_id: str) -> str:
    return read_model_marker(artifacts, artifacts.get_cached(model_id)).family


def _predict(gateway: Gateway, model_id: str, caller: Principal, name: str, data: bytes) -> bytes:
    """Return the model's `predictions.csv` for `data`, which is read as a file called `name`."""
    check_path(name, nested=False)
    model = _resolve_model(gateway, model_id, caller)
    model_ref = Ref(f"artifact:{model.id}")
    predictor = PREDICTORS[_read_family(gateway.artifacts, model.id)]
    step = PlannedStep.from_step("predict", predictor(model_ref, Ref(DATA_REF)))
    inputs = {
        ref: (model if ref == model_ref else gateway.planner.resolve(Ref(ref), caller)).id
        for ref in step.inputs
        if ref != DATA_REF
    }
    return run_online_step(gateway.store, gateway.dispatcher, step, inputs, name, data)


def _parse_row(row: dict[str, str]) -> dict[str, Any]:
    types = dict(NUMERIC_COLUMNS)
    if "alternatives" in row:  # a multiclass model's `prediction` is a class name, even one such as "007"
        del types["prediction"]
    if "horizon" in row:  # a survival model
        types["risk"] = float
    return {column: _parse_cell(cell, types.get(column)) for column, cell in row.items()}


def _parse_cell(cell: str, number_type: type | None) -> Any:
    if number_type:
        return number_type(cell) if cell else None
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell  # removes the formula escape
