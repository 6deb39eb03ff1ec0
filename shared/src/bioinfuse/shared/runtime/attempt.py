"""One attempt at a step: reuse its cached result, or execute it, monitor it and store its outputs."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import tenacity

from bioinfuse.shared.errors import Interrupted, NotFound, StoreError, StoreUnavailable, UserFacingError
from bioinfuse.shared.runtime import results
from bioinfuse.shared.runtime.artifacts import Artifact, ArtifactRepository, Origin
from bioinfuse.shared.runtime.gc_barrier import wait_for_gc, write_with_gc_retry
from bioinfuse.shared.runtime.gpus import acquire_gpu
from bioinfuse.shared.runtime.jobs import (
    HEARTBEAT_SECONDS,
    RELEASE,
    Attempt,
    JobRecord,
    JobRepository,
    LogLine,
    StepId,
)
from bioinfuse.shared.runtime.keys import compute_step_key, get_versions, read_libraries
from bioinfuse.shared.runtime.queues import GPU_QUEUE, QUEUES
from bioinfuse.shared.runtime.references import add_job_references
from bioinfuse.shared.runtime.runners import (
    MAX_REUSABLE_PROCESS_BYTES,
    Outcome,
    Runner,
    RunnerPool,
    get_input_directory,
)
from bioinfuse.shared.runtime.scheduler import Scheduler
from bioinfuse.shared.runtime.scratch import create_scratch_directory
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.step_process import STOP_FILE, describe_error
from bioinfuse.shared.runtime.store import Entry

MONITOR_INTERVAL_SECONDS = 0.4
MAX_LOG_LINES = 500


class StopFlag(Protocol):
    def is_set(self) -> bool: ...


@dataclass(frozen=True)
class WorkerContext:
    """The resources that a worker shares between steps. `stopping` is set on shutdown."""

    settings: Settings
    artifacts: ArtifactRepository
    jobs: JobRepository
    scheduler: Scheduler
    runners: RunnerPool
    stopping: StopFlag

    def retry_until_available[T](
        self, action: Callable[[], T], errors: type[StoreError] = StoreUnavailable
    ) -> T:
        """Retry `action` while the store is unavailable, so that an outage does not discard a step's work."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(errors),
            wait=tenacity.wait_fixed(1),
            stop=lambda _: self.stopping.is_set(),
        )
        try:
            return retrying(action)
        except tenacity.RetryError:
            raise Interrupted from None


class StepAttempt:
    def __init__(
        self, context: WorkerContext, job: JobRecord, step_id: StepId, inputs: Mapping[str, Artifact]
    ) -> None:
        self._context, self._job, self._step_id, self._inputs = context, job, step_id, inputs
        self._step = step = job.steps[step_id.step]
        self._store = context.artifacts.store
        self._versions = get_versions(step.task, read_libraries(step.queue), context.settings.plugins)
        self._record = Attempt(key=compute_step_key(step, inputs, self._versions, job))
        self._input_paths: dict[str, str] = {}
        self._running: tuple[Runner, Path, float] | None = None  # with its start time
        self._ended = threading.Event()
        self._canceled = False
        self._limit_error: str | None = None
        self._changed = False
        self._checkpointed = False

    def run(self) -> Attempt:
        record, retry = self._record, self._context.retry_until_available
        monitor = threading.Thread(target=self._monitor, daemon=True)
        monitor.start()
        try:
            with ThreadPoolExecutor(1) as executor:
                state, record.error = self._execute(executor.submit(retry, self._save))
            record.reads = retry(lambda: results.load_reads(self._context.artifacts, record.outputs))
        except Interrupted:
            state = "interrupted"
        except UserFacingError as error:
            state, record.error = "failed", str(error)
        except OSError as error:
            state, record.error = "failed", describe_error(error, QUEUES[self._step.queue])
        finally:
            self._ended.set()
            monitor.join()
        if state != "succeeded" and self._canceled:
            state, record.error = "canceled", None
        elif state != "succeeded" and self._limit_error:
            state, record.error = "failed", self._limit_error
        elif state == "crashed" and self._context.stopping.is_set():
            state, record.error = "interrupted", None
        elif state == "crashed":
            self._log(f"The step's process died ({record.error}).")
        record.state = state
        retry(self._save)
        return record

    def _execute(self, initial_save: Future[None]) -> tuple[Any, str | None]:
        """Once `initial_save` has completed, every later `gc` retains what is stored under the step key."""
        context, record, retry = self._context, self._record, self._context.retry_until_available
        gc_entries = retry(lambda: wait_for_gc(self._store))
        # Another job may have computed the result while this step was queued.
        if (
            outputs := retry(lambda: context.scheduler.find_cached_outputs(self._job, record.key))
        ) is not None:
            record.outputs, record.cached = outputs, True
            return "succeeded", None
        with create_scratch_directory() as directory:
            outcome = self._run_process(directory)
            if outcome.trace:
                self._log(outcome.trace)
            if outcome.state == "succeeded":
                initial_save.result()
                retry(lambda: self._commit(directory / "out", gc_entries))
        return outcome.state, outcome.error

    def _run_process(self, directory: Path) -> Outcome:
        def report_wait() -> None:
            self._record.note, self._changed = "waiting for a free GPU", True

        context, digests = self._context, {ref: artifact.digest for ref, artifact in self._inputs.items()}
        gpu_lock = acquire_gpu(lambda: self._canceled or context.stopping.is_set(), report_wait)
        with (
            gpu_lock if self._step.queue == GPU_QUEUE else nullcontext() as gpu,
            context.runners.acquire(self._step.queue, gpu) as runner,
        ):
            self._running, self._record.note = (runner, directory, time.monotonic()), ""
            outcome = runner.run(
                self._step, digests, directory, lambda message: self._handle_message(message, directory)
            )
            self._running = None
            # An idle process would keep its GPU memory while another worker uses the device.
            if outcome.peak_bytes > MAX_REUSABLE_PROCESS_BYTES or outcome.trace or self._canceled or gpu:
                runner.kill()
        return outcome

    def _commit(self, output_directory: Path, gc_entries: list[Entry]) -> None:
        record = self._record
        origin = Origin(
            step=self._step.task,
            parameters=self._step.parameters,
            inputs={ref: artifact.id for ref, artifact in self._inputs.items()},
            versions={"bioinfuse": RELEASE, **self._versions},
        )

        def write() -> dict[str, str]:
            outputs = results.save_result(self._context.artifacts, record.key, output_directory, origin)
            add_job_references(self._store, self._job, outputs.values())
            return outputs

        record.outputs = write_with_gc_retry(self._store, write, gc_entries)
        if self._checkpointed:
            self._store.delete_prefix(f"checkpoints/{record.key}")

    def _handle_message(self, message: dict[str, Any], directory: Path) -> str | None:
        retry, key = self._context.retry_until_available, self._record.key
        match message["type"]:
            case "progress":
                fraction = message["fraction"]
                self._record.progress = min(fraction, 1.0) if fraction > 0 else 0.0
                self._record.note, self._changed = message["note"][:200], True
            case "log":
                self._log(message["text"])
            case "path":
                artifact = self._inputs[message["ref"]]
                if artifact.digest not in self._input_paths:
                    input_directory = get_input_directory(directory, artifact.digest)
                    self._input_paths[artifact.digest] = str(
                        retry(lambda: self._context.artifacts.fetch(artifact, input_directory))
                    )
                return self._input_paths[artifact.digest]
            case "save_checkpoint":
                self._checkpointed = True
                retry(lambda: results.save_checkpoint(self._store, key, Path(message["directory"])))
            case "checkpoint":
                self._checkpointed = True
                checkpoint = retry(
                    lambda: results.load_checkpoint(self._store, key, directory / "checkpoint")
                )
                return str(checkpoint) if checkpoint else None
        return None

    def _log(self, text: str) -> None:
        lines = self._record.log
        if len(lines) >= MAX_LOG_LINES:
            del lines[MAX_LOG_LINES // 2]  # keep the start and the end
        lines.append(LogLine(time=time.time(), text=text[-4000:]))
        self._changed = True

    def _save(self) -> None:
        self._changed = False
        self._context.jobs.save_attempt(
            self._step_id.job_id, self._step_id.run, self._step_id.step, self._record
        )

    def _monitor(self) -> None:
        """Write heartbeats, forward a shutdown request, and kill the step when its run ends or at a limit."""
        while not self._ended.wait(MONITOR_INTERVAL_SECONDS):
            with suppress(StoreError):
                self._canceled = self._canceled or self._has_run_ended()
            if running := self._running:
                self._limit_error = self._limit_error or self._check_limits(running[0], running[2])
                if self._canceled or self._limit_error:
                    running[0].kill()
                elif self._context.stopping.is_set():
                    with suppress(OSError):
                        (running[1] / STOP_FILE).touch()
            if not self._canceled and (
                self._changed or time.time() - self._record.updated > HEARTBEAT_SECONDS
            ):
                with suppress(StoreError):
                    self._save()

    def _check_limits(self, runner: Runner, start_time: float) -> str | None:
        settings, name = self._context.settings, self._step.name
        timeout = self._job.timeout_minutes or settings.timeout_minutes
        if timeout and time.monotonic() - start_time > 60 * timeout:
            return (
                f'The step "{name}" exceeded its timeout of {timeout:g} minutes. '
                "Submit the job again with a larger `timeout_minutes`; its finished steps are reused."
            )
        if settings.step_memory_mb and runner.read_memory_mb() > settings.step_memory_mb:
            return (
                f'The step "{name}" exceeded the memory limit of {settings.step_memory_mb:,} MB. '
                "Reduce the job's input, or ask the operator to raise BIOINFUSE_STEP_MEMORY_MB."
            )
        return None

    def _has_run_ended(self) -> bool:
        try:
            _, run = self._context.jobs.load_job(self._step_id.job_id)
        except NotFound:
            return True
        return run.is_stopped or run.number != self._step_id.run
