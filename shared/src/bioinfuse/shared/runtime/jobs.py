"""A job's records in the store, from which its state is derived.

jobs/ID/job.json                 the spec and its plan; immutable
jobs/ID/RUN.start                starts run 2, 3, ...; holds the job's record with that run's plan
jobs/ID/RUN.cancel, RUN.fail     tell the run's steps to stop
jobs/ID/RUN.summary              the finished run, as the API shows it
attempts/ID/RUN/STEP-WHEN.json   one attempt at a step: heartbeat, progress, log and outputs
claims/ID/RUN.STEP               written by the worker that dispatches a step with several inputs
"""

import re
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import metadata
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from bioinfuse.shared.contracts.base import Step, find_refs
from bioinfuse.shared.contracts.read_summary import ReadSummary
from bioinfuse.shared.errors import Corrupt, NotFound
from bioinfuse.shared.runtime.store import RECORD_FORMAT, Store

RELEASE = metadata.version("bioinfuse")
ADMIN = "admin"  # the owner of what `BIOINFUSE_API_KEY` submits, and of everything that 0.1.0 stored
HEARTBEAT_SECONDS = 2.0
HEARTBEAT_TIMEOUT_SECONDS = 12.0

MarkerType = Literal["start", "cancel", "fail", "summary"]


def split_step_ref(ref: str) -> tuple[int, str]:
    index, _, output = ref.removeprefix("step:").partition("/")
    return int(index), output


class StepId(NamedTuple):
    """Identifies one step of one run of a job."""

    job_id: str
    run: int
    step: int


class PlannedStep(BaseModel, frozen=True):
    name: str
    task: str
    queue: str
    external: bool
    parameters: dict[str, Any]
    inputs: list[str]

    @classmethod
    def from_step(cls, name: str, step: Step) -> PlannedStep:
        return cls(
            name=name,
            task=step.get_task_name(),
            queue=step.queue,
            external=step.external,
            parameters=step.model_dump(mode="json", by_alias=True),
            inputs=list(dict.fromkeys(find_refs(step))),
        )

    @cached_property
    def needs(self) -> list[int]:
        return sorted({split_step_ref(ref)[0] for ref in self.inputs if ref.startswith("step:")})


class PublishedOutput(BaseModel, frozen=True):
    """Publishes a step's `output` as the job output `name`. If both are None, publishes all its outputs."""

    step: int
    output: str | None
    name: str | None


class JobRecord(BaseModel, frozen=True):
    id: str
    kind: str
    created: float
    spec: dict[str, Any]
    inputs: dict[str, str]  # reference → artifact id
    steps: list[PlannedStep]
    outputs: list[PublishedOutput]
    input_names: dict[str, str] = {}  # reference → file name
    name: str | None = None
    owner: str = ADMIN
    timeout_minutes: float | None = None
    started: float | None = None  # when this run started, if it is not the first
    earlier_seconds: float = 0.0  # the duration of the runs before it
    deleted: bool = False  # this record is a start marker that claims the job for deletion
    release: str = "0.1.0"  # the release that planned `steps`; 0.1.0 did not record it
    format: int = RECORD_FORMAT


class LogLine(BaseModel, frozen=True):
    time: float
    text: str


class Attempt(BaseModel):
    id: str = Field(default_factory=lambda: f"{time.time_ns():x}{uuid.uuid4().hex[:6]}")
    state: Literal["running", "succeeded", "failed", "canceled", "interrupted", "crashed"] = "running"
    key: str = ""
    cached: bool = False
    started: float = Field(default_factory=time.time)
    updated: float = Field(default_factory=time.time)
    progress: float = 0.0
    note: str = ""
    log: list[LogLine] = []
    outputs: dict[str, str] = {}
    reads: list[ReadSummary] = []
    error: str | None = None

    @property
    def is_alive(self) -> bool:
        return self.state == "running" and time.time() - self.updated < HEARTBEAT_TIMEOUT_SECONDS

    @property
    def has_died(self) -> bool:
        return self.state == "crashed" or (self.state == "running" and not self.is_alive)


@dataclass(frozen=True)
class Run:
    """A job's latest run and its markers."""

    number: int
    markers: frozenset[str] = frozenset()
    canceled: float | None = None

    @property
    def is_stopped(self) -> bool:
        return bool(self.markers - {"start"})


class JobRepository:
    def __init__(self, store: Store, notify_change: Callable[[str], None] = lambda _: None) -> None:
        self._notify_change = notify_change
        self.store = store
        self._read_cached = lru_cache(maxsize=4096)(self._read)

    def create(self, job: JobRecord) -> bool:
        """Store a new job. Return False if its id is taken."""
        return self.store.create(f"jobs/{job.id}/job.json", job.model_dump_json().encode())

    def load_job(self, job_id: str) -> tuple[JobRecord, Run]:
        entries = self.store.list_entries(f"jobs/{job_id}") if re.fullmatch("[0-9a-f]{16}", job_id) else ()
        by_name = {entry.key.rpartition("/")[2]: entry for entry in entries}
        if entry := by_name.pop("job.json", None):
            number = max((int(name.partition(".")[0]) for name in by_name), default=1)
            markers = {
                name.partition(".")[2]: by_name[name] for name in by_name if name.startswith(f"{number}.")
            }
            if "start" in markers and markers["start"].size:  # 0.1.0's start markers are empty
                entry = markers["start"]
            if not (job := self.read(entry.key, JobRecord, entry.version)).deleted:
                canceled = markers["cancel"].modified if "cancel" in markers else None
                return job, Run(number, frozenset(markers), canceled)
        raise NotFound(f"There is no job {job_id[:80]!a}.")

    def create_run(self, job: JobRecord, run: int) -> bool:
        """Start `run` with the plan in `job`. Of concurrent retries and deletions, only one gets True."""
        is_created = self.store.create(f"jobs/{job.id}/{run}.start", job.model_dump_json().encode())
        if is_created and self.store.get_size(f"jobs/{job.id}/job.json") is None:  # a deletion has completed
            self.store.delete(f"jobs/{job.id}/{run}.start")
            return False
        self._notify_change(job.id)
        return is_created

    def claim_step(self, job_id: str, run: int, step: int) -> bool:
        """Return True for exactly one caller, which must dispatch the step."""
        return self.store.create(f"claims/{job_id}/{run}.{step}", uuid.uuid4().bytes)

    def write_marker(self, job_id: str, run: int, marker: MarkerType, content: bytes = b"") -> None:
        self.store.write(f"jobs/{job_id}/{run}.{marker}", content)
        self._notify_change(job_id)

    def save_attempt(self, job_id: str, run: int, step: int, attempt: Attempt) -> None:
        attempt.updated = time.time()
        key = f"attempts/{job_id}/{run}/{step:04}-{attempt.id}.json"
        self.store.write(key, attempt.model_dump_json().encode())
        self._notify_change(job_id)

    def list_attempts(self, job_id: str, run: int, steps: set[int] | None = None) -> dict[int, list[Attempt]]:
        """Return the attempts of every step, or only of `steps`, oldest first."""
        attempts_by_step = defaultdict(list)
        prefix = f"attempts/{job_id}/{run}"
        for entry in self.store.list_entries(prefix, after=f"{prefix}/{min(steps):04}" if steps else ""):
            step = int(entry.key.rpartition("/")[2].partition("-")[0])
            if steps and step > max(steps):
                break
            if steps is None or step in steps:
                attempts_by_step[step].append(self.read(entry.key, Attempt, entry.version))
        return attempts_by_step

    def list_all_attempts(self, job_id: str) -> list[tuple[str, Attempt]]:
        """Return the store key and the record of each attempt of every run."""
        entries = self.store.list_entries(f"attempts/{job_id}")
        return [(entry.key, self.read(entry.key, Attempt, entry.version)) for entry in entries]

    def delete(self, job_id: str) -> None:
        """The newest start marker goes last, because it is what excludes a concurrent retry."""
        for prefix in ("attempts", "claims"):
            self.store.delete_prefix(f"{prefix}/{job_id}")
        keys = [entry.key for entry in self.store.list_entries(f"jobs/{job_id}")]
        for key in sorted(keys, key=lambda key: (key.endswith(".start"), not key.endswith("job.json"))):
            self.store.delete(key)
        self._notify_change(job_id)

    def read[M: BaseModel](self, key: str, model: type[M], version: str) -> M:
        """Read a record, cached by `key` and `version`."""
        record: M = self._read_cached(key, model, version)  # type: ignore[assignment]
        return record

    def _read(self, key: str, model: type[BaseModel], version: str) -> BaseModel:
        try:
            return model.model_validate_json(self.store.read(key))
        except ValidationError:
            raise Corrupt(f"The record {key} is corrupt in the store. Delete its job.") from None


def find_successful_attempt(attempts: list[Attempt]) -> Attempt | None:
    return next((attempt for attempt in attempts if attempt.state == "succeeded"), None)
