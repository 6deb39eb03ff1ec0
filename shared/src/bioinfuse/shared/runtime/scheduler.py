"""Starts each step as soon as its own inputs are ready.

The gateway starts a run's first steps, and the worker that finishes a step starts the steps that it unblocks.
A step whose result is cached is completed on the spot, without a message or a worker.
"""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from bioinfuse.shared.errors import InputError, UserFacingError
from bioinfuse.shared.runtime import results
from bioinfuse.shared.runtime.artifacts import Artifact, ArtifactRepository
from bioinfuse.shared.runtime.dispatch import Dispatcher
from bioinfuse.shared.runtime.gc_barrier import write_with_gc_retry
from bioinfuse.shared.runtime.jobs import (
    Attempt,
    JobRecord,
    JobRepository,
    find_successful_attempt,
    split_step_ref,
)
from bioinfuse.shared.runtime.keys import compute_step_key, get_versions
from bioinfuse.shared.runtime.references import add_job_references

PARALLEL_LOOKUPS = 8


def select_successes(attempts: Mapping[int, list[Attempt]]) -> dict[int, Attempt]:
    return {index: success for index, step in attempts.items() if (success := find_successful_attempt(step))}


@dataclass(frozen=True)
class Scheduler:
    artifacts: ArtifactRepository
    jobs: JobRepository
    dispatcher: Dispatcher
    plugins: str

    def start_run(self, job: JobRecord, run: int, successes: Mapping[int, Attempt] | None = None) -> None:
        """Start every ready step of a new run, or of a run that has lost its messages."""
        successes = dict(successes or {})
        ready = [
            i
            for i, step in enumerate(job.steps)
            if i not in successes and successes.keys() >= set(step.needs)
        ]
        self._start_steps(job, run, ready, successes)

    def start_dependents(self, job: JobRecord, run: int, index: int, attempt: Attempt) -> None:
        successes = {index: attempt}
        self._start_steps(job, run, self._find_unblocked(job, run, [index], successes), successes)

    def _start_steps(self, job: JobRecord, run: int, ready: list[int], successes: dict[int, Attempt]) -> None:
        while ready:
            with ThreadPoolExecutor(PARALLEL_LOOKUPS) as executor:
                attempts = executor.map(
                    lambda index: self._complete_from_cache(job, run, index, successes), ready
                )
                cached = {index: attempt for index, attempt in zip(ready, attempts, strict=True) if attempt}
            successes.update(cached)
            self.dispatcher.send_steps(job, run, [index for index in ready if index not in cached])
            ready = self._find_unblocked(job, run, cached, successes)

    def _find_unblocked(
        self, job: JobRecord, run: int, finished: Collection[int], successes: dict[int, Attempt]
    ) -> list[int]:
        """Return the steps that `finished` unblocks and that this caller must start. Updates `successes`."""
        dependents = {
            index: needs
            for index, step in enumerate(job.steps)
            if index not in successes and not (needs := set(step.needs)).isdisjoint(finished)
        }
        if unknown := {need for needs in dependents.values() for need in needs} - successes.keys():
            successes |= select_successes(self.jobs.list_attempts(job.id, run, unknown))
        # Two workers can finish a step's last two inputs at the same time, and only one of them may send it.
        return [
            index
            for index, needs in dependents.items()
            if successes.keys() >= needs
            and (needs <= set(finished) or self.jobs.claim_step(job.id, run, index))
        ]

    def resolve_inputs(
        self, job: JobRecord, index: int, successes: Mapping[int, Attempt]
    ) -> dict[str, Artifact]:
        artifact_ids = {}
        for ref in job.steps[index].inputs:
            if ref in job.inputs:
                artifact_ids[ref] = job.inputs[ref]
                continue
            source, output = split_step_ref(ref)
            if source not in successes or output not in successes[source].outputs:
                raise InputError(f'The step "{job.steps[source].name}" wrote no {output}.')
            artifact_ids[ref] = successes[source].outputs[output]
        return {ref: self.artifacts.get_cached(artifact_id) for ref, artifact_id in artifact_ids.items()}

    def find_cached_outputs(self, job: JobRecord, key: str) -> dict[str, str] | None:
        """Return the result stored under `key`, with references that protect it from `gc`."""

        def add_references() -> dict[str, str] | None:
            if (outputs := results.find_result(self.artifacts, key)) is not None:
                add_job_references(self.jobs.store, job, outputs.values())
            return outputs

        is_stored = self.jobs.store.get_size(results.get_result_key(key)) is not None
        return write_with_gc_retry(self.jobs.store, add_references) if is_stored else None

    def _complete_from_cache(
        self, job: JobRecord, run: int, index: int, successes: Mapping[int, Attempt]
    ) -> Attempt | None:
        step = job.steps[index]
        # On any error the step is sent instead, and its worker retries or records the failure.
        with suppress(UserFacingError):
            if (libraries := self.dispatcher.get_libraries(step.queue)) is None:
                return None
            versions = get_versions(step.task, libraries, self.plugins)
            key = compute_step_key(step, self.resolve_inputs(job, index, successes), versions, job)
            if (outputs := self.find_cached_outputs(job, key)) is not None:
                reads = results.load_reads(self.artifacts, outputs)
                attempt = Attempt(state="succeeded", key=key, cached=True, outputs=outputs, reads=reads)
                self.jobs.save_attempt(job.id, run, index, attempt)
                return attempt
        return None
