"""/v1/jobs"""

import asyncio
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from functools import reduce
from operator import or_
from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from bioinfuse.gateway.api.dependencies import Caller, GatewayDependency
from bioinfuse.gateway.api.downloads import BYTES, stream_artifact
from bioinfuse.gateway.jobs.catalog import SORT_KEY_PATTERN, Page
from bioinfuse.gateway.jobs.views import FINISHED, JobView, State
from bioinfuse.gateway.plan import KINDS

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

KEEP_ALIVE_SECONDS = 10.0


class LogEntry(BaseModel):
    time: datetime
    step: str
    text: str


def create_submission_router() -> APIRouter:
    """Call after all kinds are registered: the route's body is the union of their specs."""
    submission = APIRouter(prefix=router.prefix, tags=["jobs"])
    any_spec: Any = reduce(or_, (spec for spec, _ in KINDS.values()))

    @submission.post(
        "", status_code=202, responses={200: {"model": JobView, "description": "Valid; not stored."}}
    )
    def submit_job(
        spec: Annotated[any_spec, Body(discriminator="kind")],
        response: Response,
        gateway: GatewayDependency,
        caller: Caller,
        validate_only: bool = False,
        idempotency_key: Annotated[str | None, Header(max_length=200)] = None,
    ) -> JobView:
        """Accept a job. Sending the same `Idempotency-Key` again gives the same job."""
        if validate_only:
            response.status_code = 200
            return gateway.validate(spec, caller)
        job = gateway.submit(spec, caller, idempotency_key)
        response.headers["Location"] = f"/v1/jobs/{job.id}"
        return job

    return submission


@router.get("")
def list_jobs(
    gateway: GatewayDependency,
    caller: Caller,
    state: State | None = None,
    kind: Annotated[str | None, Query(pattern="^[a-z0-9-]{1,40}$")] = None,
    search: Annotated[str, Query(max_length=200, description="Words of a job's name, files or id.")] = "",
    page_size: Annotated[int, Query(ge=1, le=200)] = 20,
    page_token: Annotated[str | None, Query(pattern=f"^{SORT_KEY_PATTERN}$")] = None,
) -> Page:
    """The caller's jobs, or all for an admin, newest first. Pass `next_page_token` as `page_token` for
    more.
    """
    page = gateway.catalog.list_page(caller, state, kind, page_size, page_token, search)
    return Page(list(map(gateway.queues.add_positions, page.jobs)), page.next_page_token)


@router.get("/{job_id}")
def get_job(job_id: str, gateway: GatewayDependency, caller: Caller) -> JobView:
    return gateway.get_job(job_id, caller)


@router.get(
    "/{job_id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
def stream_events(
    job_id: str, request: Request, gateway: GatewayDependency, caller: Caller
) -> StreamingResponse:
    """Server-sent events: the whole job, now and at each change, until it has finished."""
    view = gateway.get_job(job_id, caller)

    async def generate_events() -> AsyncIterator[str]:
        yield f"data: {(last_data := view.model_dump_json())}\n\n"
        if view.state in FINISHED:
            return
        with request.app.state.events.subscribe(view, caller) as subscription:
            while not subscription.has_ended or subscription.changed.is_set():
                try:
                    await asyncio.wait_for(subscription.changed.wait(), KEEP_ALIVE_SECONDS)
                except TimeoutError:
                    yield ": keep-alive\n\n"
                    continue
                subscription.changed.clear()
                if subscription.data not in (None, last_data):
                    yield f"data: {(last_data := subscription.data)}\n\n"

    return StreamingResponse(
        generate_events(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )


@router.get("/{job_id}/logs")
def get_logs(job_id: str, gateway: GatewayDependency, caller: Caller) -> list[LogEntry]:
    """The log entries of the latest run's steps, oldest first."""
    gateway.catalog.get_view(job_id, caller)
    job, run = gateway.jobs.load_job(job_id)
    lines = []
    for index, attempts in gateway.jobs.list_attempts(job.id, run.number).items():
        for attempt in attempts:
            messages = [(attempt.started, "started"), *((line.time, line.text) for line in attempt.log)]
            if attempt.cached:
                messages = [(attempt.updated, "reused an earlier result")]
            elif not attempt.is_alive:
                messages.append(
                    (attempt.updated, "its worker died" if attempt.state == "running" else attempt.state)
                )
            name = job.steps[index].name
            lines += [
                LogEntry(time=datetime.fromtimestamp(timestamp, UTC), step=name, text=text)
                for timestamp, text in messages
            ]
    return sorted(lines, key=lambda line: line.time)


@router.get("/{job_id}/outputs/{name:path}", response_class=StreamingResponse, responses=BYTES)
def download_output(job_id: str, name: str, gateway: GatewayDependency, caller: Caller) -> StreamingResponse:
    """An output such as `metrics.json` or `model`, or a file within one, such as `model/bioinfuse.json`."""
    name, _, path = name.partition("/")
    return stream_artifact(gateway.artifacts, gateway.planner.get_output(job_id, name, caller), path)


@router.post("/{job_id}/cancel", status_code=202)
def cancel_job(job_id: str, gateway: GatewayDependency, caller: Caller) -> JobView:
    """Stop the job. Its state is `canceled` once its running steps have stopped."""
    return gateway.cancel(job_id, caller)


@router.post("/{job_id}/retry", status_code=202)
def retry_job(job_id: str, gateway: GatewayDependency, caller: Caller) -> JobView:
    """Run a job that failed, was canceled or has lost outputs again, reusing its id and finished steps."""
    return gateway.retry(job_id, caller)


@router.post("/{job_id}/resume", status_code=202)
def resume_job(job_id: str, gateway: GatewayDependency, caller: Caller) -> JobView:
    """Dispatch an unfinished job that has no pending message. A serving gateway does this automatically."""
    return gateway.resume(job_id, caller)


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, gateway: GatewayDependency, caller: Caller) -> None:
    """Remove a finished job. Data that nothing else uses is unreadable at once, and `gc` frees it."""
    gateway.delete(job_id, caller)
