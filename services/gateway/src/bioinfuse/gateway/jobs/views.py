"""A job as the API shows it, derived from its records."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from bioinfuse.shared.contracts.read_summary import READS_FILE, ReadSummary
from bioinfuse.shared.runtime.jobs import ADMIN, Attempt, JobRecord, PlannedStep, Run, find_successful_attempt
from bioinfuse.shared.runtime.queues import QUEUES

State = Literal["queued", "running", "succeeded", "failed", "canceled"]
MAX_READ_SUMMARIES = 100
FINISHED = ("succeeded", "failed", "canceled")


class StepView(BaseModel, frozen=True):
    name: str
    service: str
    queue: str | None = None
    position: int | None = Field(default=None, description="In its queue, while it waits there. 1 is next.")
    state: State
    cached: bool = False
    progress: float = 0.0
    seconds: float = 0.0
    note: str = ""
    tries: int = 0
    needs: list[int] = Field(description="The positions of the steps whose outputs this one reads.")


class JobView(BaseModel, frozen=True):
    id: str
    kind: str
    name: str | None = None
    owner: str = ADMIN
    timeout_minutes: float | None = None
    state: State
    run: int = Field(description="1, and one more for each retry.")
    created: datetime
    started: datetime | None = Field(
        default=None, description="When the latest run was submitted or retried."
    )
    finished: datetime | None
    seconds: float | None = Field(
        default=None,
        description="The duration of its finished runs, without the time between a run and its retry.",
    )
    spec: dict[str, Any]
    inputs: dict[str, str] = Field(description="The artifact id behind each file that the job names.")
    input_names: dict[str, str] = Field(default={}, description="The name of each of those files.")
    steps: list[StepView]
    outputs: dict[str, str] = Field(description="The artifact id of each output, once the job has succeeded.")
    error: str | None
    read: list[ReadSummary] = Field(
        default=[], description="What the finished steps read from each input file."
    )

    def matches(self, search: str) -> bool:
        """Return whether each word of `search` is in the job's id, kind, name, owner or file names."""
        text = " ".join(
            [self.id, self.kind, self.name or "", self.owner, *self.input_names.values()]
        ).casefold()
        return all(word in text for word in search.casefold().split())


def build_job_view(job: JobRecord, run: Run, attempts: dict[int, list[Attempt]]) -> JobView:
    step_attempts = [attempts.get(index, []) for index in range(len(job.steps))]
    all_attempts = [attempt for step in step_attempts for attempt in step]
    successes = [find_successful_attempt(step) for step in step_attempts]
    # A step delivered twice can both fail and succeed. Its failure counts once it has stopped the run.
    decisive_steps = [
        step for step in step_attempts if not find_successful_attempt(step) or "fail" in run.markers
    ]
    error = next(
        (attempt.error for step in decisive_steps for attempt in step if attempt.state == "failed"), None
    )

    state: State
    if all(successes):
        state = "succeeded"
    elif any(attempt.is_alive for attempt in all_attempts):
        state = "running"
    elif error is not None:
        state = "failed"
    elif "cancel" in run.markers:
        state = "canceled"
    else:
        state = "running" if all_attempts else "queued"

    outputs: dict[str, str] = {}
    for published in job.outputs if state == "succeeded" else ():
        step_outputs = ((attempt := successes[published.step]) and attempt.outputs) or {}
        outputs |= {
            published.name or name: step_outputs[name]
            for name in step_outputs
            if published.output in (None, name)
        }
    outputs.pop(READS_FILE, None)
    reads = {
        summary.model_dump_json(): summary for attempt in successes if attempt for summary in attempt.reads
    }
    started = job.started or job.created
    finished = max([started, *(attempt.updated for attempt in all_attempts)])
    if state == "canceled":
        finished = max(finished, run.canceled or 0.0)
    return JobView(
        id=job.id,
        kind=job.kind,
        name=job.name,
        owner=job.owner,
        timeout_minutes=job.timeout_minutes,
        state=state,
        run=run.number,
        created=datetime.fromtimestamp(job.created, UTC),
        started=datetime.fromtimestamp(started, UTC),
        finished=datetime.fromtimestamp(finished, UTC) if state in FINISHED else None,
        seconds=round(job.earlier_seconds + (finished - started if state in FINISHED else 0.0), 3),
        spec=job.spec,
        inputs=job.inputs,
        input_names=job.input_names,
        steps=[
            _build_step_view(step, own_attempts, state in FINISHED)
            for step, own_attempts in zip(job.steps, step_attempts, strict=True)
        ],
        outputs=outputs,
        error=error if state == "failed" else None,
        read=list(reads.values())[:MAX_READ_SUMMARIES],
    )


def _build_step_view(step: PlannedStep, attempts: list[Attempt], job_ended: bool) -> StepView:
    idle_state: State = "canceled" if job_ended else "queued"
    view = StepView(
        name=step.name, service=QUEUES[step.queue], queue=step.queue, state=idle_state, needs=step.needs
    )
    if not attempts:
        return view
    last = find_successful_attempt(attempts) or attempts[-1]
    state = last.state if last.state in ("succeeded", "failed") or last.is_alive else idle_state
    return view.model_copy(
        update={
            "state": state,
            "cached": last.cached,
            "progress": 1.0 if state == "succeeded" else round(last.progress, 3),
            "seconds": round(last.updated - last.started, 3),
            "note": last.note if state == "running" else "",
            "tries": len(attempts),
        }
    )
