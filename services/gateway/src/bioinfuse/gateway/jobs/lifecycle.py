"""Job operations: submit, cancel, retry, resume and delete."""

import logging
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress

from bioinfuse.gateway.credentials import ADMINISTRATOR, Credentials, Principal
from bioinfuse.gateway.jobs.artifact_access import ArtifactAccess
from bioinfuse.gateway.jobs.catalog import Catalog, get_active_key
from bioinfuse.gateway.jobs.migrations import migrate_store
from bioinfuse.gateway.jobs.online_steps import run_online_step
from bioinfuse.gateway.jobs.planning import FieldError, Planner
from bioinfuse.gateway.jobs.queue_monitor import QueueMonitor
from bioinfuse.gateway.jobs.views import FINISHED, JobView, build_job_view
from bioinfuse.gateway.monitoring import JOBS_RECOVERED, JOBS_SUBMITTED
from bioinfuse.shared.contracts.base import JobSpec, Ref
from bioinfuse.shared.errors import Conflict, Corrupt, InputError, NotFound, StoreFull, StoreUnavailable
from bioinfuse.shared.runtime.artifacts import ArtifactRepository, compute_fingerprint
from bioinfuse.shared.runtime.dispatch import Dispatcher, Unavailable
from bioinfuse.shared.runtime.gc_barrier import write_with_gc_retry
from bioinfuse.shared.runtime.jobs import ADMIN, RELEASE, Attempt, JobRecord, JobRepository, Run
from bioinfuse.shared.runtime.references import add_job_references, get_reference_key
from bioinfuse.shared.runtime.scheduler import Scheduler, select_successes
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import Store

log = logging.getLogger(__name__)

MAX_CHECKS = 200


class Gateway:
    def __init__(self, settings: Settings, store: Store, dispatcher: Dispatcher) -> None:
        self.settings = settings
        self.store = store
        self.dispatcher = dispatcher
        self.artifacts = ArtifactRepository(store)
        self.jobs = JobRepository(store, dispatcher.notify_change)
        self.catalog = Catalog(self.jobs)
        self.credentials = Credentials(settings, store)
        self.access = ArtifactAccess(self.artifacts, self.jobs)
        self.planner = Planner(self.artifacts, self.access, self.catalog)
        self.queues = QueueMonitor(dispatcher)
        self._scheduler = Scheduler(self.artifacts, self.jobs, dispatcher, settings.plugins)
        migrate_store(self.artifacts, self.jobs)

    def get_job(self, job_id: str, principal: Principal) -> JobView:
        return self.queues.add_positions(self.catalog.get_view(job_id, principal))

    def validate(self, spec: JobSpec, principal: Principal) -> JobView:
        """Plan the job and read the start of its inputs, without storing it."""
        job, plan = self.planner.plan_job(spec, "", principal)
        self.planner.check_inputs(plan)
        for field, step in plan.checks[:MAX_CHECKS]:
            inputs = {ref: plan.get_artifact(Ref(ref)).id for ref in step.inputs}
            try:
                run_online_step(self.store, self.dispatcher, step, inputs)
            except InputError as error:
                raise FieldError(field, str(error)) from None
        return build_job_view(job, Run(1), {})

    def submit(self, spec: JobSpec, principal: Principal, idempotency_key: str | None) -> JobView:
        key = idempotency_key or uuid.uuid4().hex
        job_id = compute_fingerprint(key if principal.name == ADMIN else [principal.name, key])[:16]
        if idempotency_key:
            with suppress(NotFound):
                return self._get_matching_job(job_id, spec, principal)
        job, plan = self.planner.plan_job(spec, job_id, principal)

        def write() -> bool:
            self.planner.check_inputs(plan)
            add_job_references(self.store, job, job.inputs.values())
            self.store.write(get_active_key(job, 1), b"")  # first, so that recovery can miss no stored job
            return self.jobs.create(job)

        is_claimed = self.dispatcher.claim(job.id, 1)
        if not write_with_gc_retry(self.store, write):  # a concurrent request has the same idempotency key
            self.store.delete(get_active_key(job, 1))
            try:
                return self._get_matching_job(job_id, spec, principal)
            except NotFound:
                raise Conflict(
                    f"This Idempotency-Key belongs to job {job_id}, which is being deleted."
                ) from None
        self.access.transfer_uploads(job)
        self.catalog.index_started_run(job, 1)
        JOBS_SUBMITTED.labels(job.kind).inc()
        log.info("job accepted", extra={"job": job.id})
        return self._start_steps(job, 1, {}) if is_claimed else build_job_view(job, Run(1), {})

    def _get_matching_job(self, job_id: str, spec: JobSpec, principal: Principal) -> JobView:
        job, _ = self.jobs.load_job(job_id)
        submitted = spec.model_dump(mode="json", by_alias=True), spec.name, spec.timeout_minutes
        if submitted != (job.spec, job.name, job.timeout_minutes):
            raise Conflict(f"This Idempotency-Key belongs to job {job_id}, which has a different spec.")
        self.access.release_transient_uploads(job)
        return self.get_job(job_id, principal)

    def _start_steps(self, job: JobRecord, run: int, successes: Mapping[int, Attempt]) -> JobView:
        try:
            self._scheduler.start_run(job, run, successes)
            self.queues.invalidate()
            return self.get_job(job.id, ADMINISTRATOR)
        except (Unavailable, StoreUnavailable, StoreFull) as error:
            log.warning("%s The job is stored, and will be sent later.", error, extra={"job": job.id})
            return build_job_view(job, Run(run), {})

    def resume(self, job_id: str, principal: Principal) -> JobView:
        """Dispatch an unfinished job that has no pending message."""
        view = self.catalog.get_view(job_id, principal)
        if view.state in FINISHED or not self.dispatcher.claim_if_orphaned(job_id, view.run):
            return view
        job, run = self.jobs.load_job(job_id)
        if job.release != RELEASE:
            return self._upgrade_run(job, view)
        log.warning("job has no message; sending it again", extra={"job": job_id})
        JOBS_RECOVERED.inc()
        return self._start_steps(
            job, run.number, select_successes(self.jobs.list_attempts(job_id, run.number))
        )

    def _upgrade_run(self, job: JobRecord, view: JobView) -> JobView:
        """Replace an unfinished run that another release planned, or fail it if its spec is invalid."""
        try:
            return self._start_next_run(job, view)
        except InputError as error:
            self.jobs.save_attempt(job.id, view.run, 0, Attempt(state="failed", error=str(error)))
            self.jobs.write_marker(job.id, view.run, "fail")
        except Conflict:  # another gateway has replaced it
            pass
        return self.catalog.get_view(job.id, ADMINISTRATOR)

    def cancel(self, job_id: str, principal: Principal) -> JobView:
        view = self.catalog.get_view(job_id, principal)
        if view.state in ("succeeded", "failed"):
            raise Conflict(f"Job {job_id} has already {view.state}.")
        if (
            self.store.get_size(f"jobs/{job_id}/{view.run}.cancel") is None
        ):  # its time is the job's `finished`
            self.jobs.write_marker(job_id, view.run, "cancel")
        return self.catalog.get_view(job_id, principal)

    def retry(self, job_id: str, principal: Principal) -> JobView:
        """Start the job's next run. Its finished steps are found by their keys, and skipped."""
        view = self.catalog.get_view(job_id, principal)
        if view.state not in FINISHED or (view.state == "succeeded" and self._has_all_outputs(view)):
            raise Conflict(
                "Only a job that failed, was canceled or has lost outputs can be retried, "
                f"and this one's state is {view.state}."
            )
        return self._start_next_run(self.jobs.load_job(job_id)[0], view)

    def _has_all_outputs(self, view: JobView) -> bool:
        owner = Principal(view.owner)
        with suppress(NotFound, Corrupt):
            return all(
                self.artifacts.is_complete(self.access.get(id_, owner)) for id_ in view.outputs.values()
            )
        return False

    def _start_next_run(self, job: JobRecord, view: JobView) -> JobView:
        run = view.run + 1
        timing = {"started": time.time(), "earlier_seconds": view.seconds or 0.0}
        job = self.planner.replan(job).model_copy(update=timing)
        is_claimed = self.dispatcher.claim(job.id, run)
        self.store.write(get_active_key(job, run), b"")
        if not self.jobs.create_run(job, run):
            raise Conflict(f"Another request has just retried or deleted job {job.id}.")
        write_with_gc_retry(self.store, lambda: add_job_references(self.store, job, job.inputs.values()))
        self.catalog.index_started_run(job, run)
        return self._start_steps(job, run, {}) if is_claimed else build_job_view(job, Run(run), {})

    def delete(self, job_id: str, principal: Principal) -> None:
        try:
            view = self.catalog.get_view(job_id, principal)
            job, _ = self.jobs.load_job(job_id)
            attempts = [attempt for _, attempt in self.jobs.list_all_attempts(job_id)]
        except Corrupt:  # a corrupt job must remain deletable
            principal.require_admin()
            self.jobs.delete(job_id)
            return
        if view.state not in FINISHED:
            raise Conflict(f"Job {job_id} has not finished. Cancel it first.")
        with suppress(StoreFull):  # a full store also rejects the retry that this marker excludes
            if not self.jobs.create_run(job.model_copy(update={"deleted": True}), view.run + 1):
                raise Conflict(f"Another request has just retried or deleted job {job_id}.")
        self.catalog.remove_from_indexes(job)
        for artifact_id in {
            *job.inputs.values(),
            *(id_ for attempt in attempts for id_ in attempt.outputs.values()),
        }:
            self.store.delete(get_reference_key(artifact_id, job.owner, f"job.{job.id}"))
        self.jobs.delete(job_id)
