"""Runs a delivered step to completion. Idempotent under duplicate, late and post-crash delivery."""

import logging
import time
from contextlib import suppress

from bioinfuse.shared.errors import Interrupted, NotFound, StoreError, UserFacingError
from bioinfuse.shared.runtime.attempt import StepAttempt, WorkerContext
from bioinfuse.shared.runtime.jobs import RELEASE, Attempt, StepId, find_successful_attempt
from bioinfuse.shared.runtime.scheduler import select_successes

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3


class StepFailed(Exception):
    """Marks the task as failed. The message omits the cause, which can quote data and would appear in
    Flower.
    """


class RunEnded(Exception):
    """The run was canceled, failed in another step, or was superseded by a retry, or its job was deleted."""


def run_step(worker: WorkerContext, step_id: StepId) -> str:
    """Return "done" or "cached" once the step has succeeded on any worker and its dependents are started."""
    log_fields = {"job": step_id.job_id, "step": step_id.step}
    while True:
        try:
            attempt = worker.retry_until_available(lambda: _try_step(worker, step_id))
        except UserFacingError as error:
            attempt = _record_failure(worker, step_id, str(error))
        except Interrupted, RunEnded:
            raise
        except Exception as error:
            log.exception("internal error in the step runtime", extra=log_fields)
            attempt = _record_failure(
                worker, step_id, f"The worker raised {type(error).__name__}; see its log."
            )
        if attempt is None:  # another worker is running it: poll until it ends or its heartbeat expires
            time.sleep(0.5)
            continue
        log.info("step %s", "cached" if attempt.cached else attempt.state, extra=log_fields)
        match attempt.state:
            case "succeeded":
                _start_dependents(worker, step_id, attempt)
                return "cached" if attempt.cached else "done"
            case "failed":
                with suppress(StoreError):  # the attempt record already holds the failure
                    worker.jobs.write_marker(step_id.job_id, step_id.run, "fail")
                raise StepFailed(f"see `bioinfuse status {step_id.job_id}`")
            case "interrupted":
                raise Interrupted


def _try_step(worker: WorkerContext, step_id: StepId) -> Attempt | None:
    if worker.stopping.is_set():
        raise Interrupted
    try:
        job, run = worker.jobs.load_job(step_id.job_id)
    except NotFound:
        raise RunEnded from None
    # A plan from another release may name steps or parameters that this worker lacks. The gateway replans it.
    if run.is_stopped or run.number != step_id.run or job.release != RELEASE:
        raise RunEnded
    step = job.steps[step_id.step]
    attempts = worker.jobs.list_attempts(job.id, step_id.run, {step_id.step, *step.needs})
    previous_attempts = attempts[step_id.step]
    if final_attempt := find_successful_attempt(previous_attempts) or next(
        (attempt for attempt in previous_attempts if attempt.state == "failed"), None
    ):
        return final_attempt
    if any(attempt.is_alive for attempt in previous_attempts):
        return None
    if sum(attempt.has_died for attempt in previous_attempts) >= MAX_ATTEMPTS:
        cause = f" ({previous_attempts[-1].error})" if previous_attempts[-1].error else ""
        raise UserFacingError(
            f"The step killed its worker on each of three tries{cause}. "
            "The usual cause is too little memory: give the worker more, then retry the job."
        )
    inputs = worker.scheduler.resolve_inputs(job, step_id.step, select_successes(attempts))
    return StepAttempt(worker, job, step_id, inputs).run()


def _start_dependents(worker: WorkerContext, step_id: StepId, attempt: Attempt) -> None:
    def start() -> None:
        job, run = worker.jobs.load_job(step_id.job_id)
        if run.number == step_id.run and not run.is_stopped:
            worker.scheduler.start_dependents(job, run.number, step_id.step, attempt)

    try:
        worker.retry_until_available(start)
    except (UserFacingError, Interrupted) as error:
        log.warning("dependent steps are left to recovery: %r", error, extra={"job": step_id.job_id})


def _record_failure(worker: WorkerContext, step_id: StepId, message: str) -> Attempt:
    """Record a failed attempt, retrying for as long as the store rejects the write."""
    attempt = Attempt(state="failed", error=message)
    worker.retry_until_available(
        lambda: worker.jobs.save_attempt(step_id.job_id, step_id.run, step_id.step, attempt), StoreError
    )
    return attempt
