"""System routes: kinds, demos, queues, probes and metrics."""

import inspect
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from bioinfuse.gateway import monitoring
from bioinfuse.gateway.api.dependencies import GatewayDependency
from bioinfuse.gateway.jobs.queue_monitor import QueueView
from bioinfuse.gateway.plan import KINDS
from bioinfuse.shared.builtin import list_builtin_files
from bioinfuse.shared.contracts.base import suggest_name
from bioinfuse.shared.errors import NotFound, StoreError, StoreUnavailable, UserFacingError

router = APIRouter(tags=["system"])

DEMOS = Path(__file__).parents[1] / "demos"
WRITE_PROBE_INTERVAL_SECONDS = 0.5


class Kind(BaseModel):
    kind: str
    description: str
    json_schema: dict[str, Any]


class Queues(BaseModel):
    queues: list[QueueView]
    flower_url: str | None


@router.get("/v1/kinds")
def list_kinds() -> list[Kind]:
    """Each kind of job, with the JSON Schema of its spec. `x-file` marks the fields that take files."""
    return [get_kind(name) for name in sorted(KINDS)]


@router.get("/v1/kinds/{name}")
def get_kind(name: str) -> Kind:
    if name not in KINDS:
        raise NotFound(f"kind: unknown kind {name[:80]!a}. {suggest_name(name, KINDS)}")
    spec = KINDS[name][0]
    return Kind(kind=name, description=inspect.getdoc(spec) or "", json_schema=spec.model_json_schema())


@router.get("/v1/demos")
def list_demos() -> dict[str, dict[str, Any]]:
    """Jobs that need no upload, by name, quickest first."""
    files = sorted(DEMOS.glob("*.yaml"), reverse=True)
    return {file.stem: yaml.safe_load(file.read_bytes()) for file in files}


@router.get("/v1/builtins")
def list_builtins() -> list[str]:
    return [f"builtin:{name}" for name in list_builtin_files()]


@router.get("/v1/queues")
def list_queues(gateway: GatewayDependency) -> Queues:
    return Queues(queues=gateway.queues.list_queues(), flower_url=gateway.settings.flower_url)


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
def check_readiness(request: Request, gateway: GatewayDependency) -> dict[str, str]:
    """Ready while the store accepts writes. Jobs are accepted without Redis and dispatched when it
    returns.
    """
    if time.monotonic() > request.app.state.next_write_probe:
        try:
            gateway.store.write("instant/readiness", bytes(4096))
        except StoreError as error:
            raise StoreUnavailable(str(error)) from None
        request.app.state.next_write_probe = time.monotonic() + WRITE_PROBE_INTERVAL_SECONDS
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(gateway: GatewayDependency) -> Response:
    with suppress(UserFacingError):
        monitoring.JOBS_ACTIVE.set(len(gateway.catalog.list_active_runs()))
    with suppress(UserFacingError):
        for queue in gateway.queues.list_queues():
            monitoring.QUEUE_STEPS.labels(queue.name, "queued").set(queue.queued)
            monitoring.QUEUE_STEPS.labels(queue.name, "running").set(queue.running)
            monitoring.QUEUE_WORKERS.labels(queue.name).set(len(queue.workers))
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
