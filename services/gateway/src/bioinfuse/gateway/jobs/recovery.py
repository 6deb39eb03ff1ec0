"""Dispatches again the unfinished jobs that have no pending message, or that wait behind other jobs."""

import logging
import threading
import time
from collections import defaultdict
from contextlib import suppress

from bioinfuse.gateway.credentials import ADMINISTRATOR
from bioinfuse.gateway.jobs.catalog import parse_job_id
from bioinfuse.gateway.jobs.lifecycle import Gateway
from bioinfuse.gateway.jobs.views import FINISHED
from bioinfuse.shared.errors import Corrupt, NotFound, UserFacingError
from bioinfuse.shared.runtime.queues import OVERFLOW_QUEUE
from bioinfuse.shared.runtime.store import Entry

log = logging.getLogger(__name__)

# A run is indexed just before it is stored. An older entry without a run was left by a crash.
STALE_ENTRY_SECONDS = 600


class Recovery:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._orphan_candidates: set[str] = set()

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(self._gateway.dispatcher.recovery_interval_seconds):
            try:
                self.sweep()
                self.fill_overflow_queue()
            except UserFacingError as error:
                log.warning("recovery sweep postponed: %s", error)
            except Exception:
                log.exception("recovery sweep failed; retrying")

    def sweep(self) -> None:
        """Consuming a message and recording its attempt are not atomic, so two sweeps must agree."""
        previous_candidates, self._orphan_candidates = self._orphan_candidates, set()
        in_flight = self._gateway.dispatcher.list_in_flight_runs()
        for entry in self._gateway.catalog.list_active_runs():
            job_id, run = parse_job_id(entry.key), int(entry.key.rpartition(".")[2])
            try:
                if (job_id, run) not in in_flight:
                    self._recover_run(entry, job_id, run, entry.key in previous_candidates)
            except NotFound:
                self._delete_if_stale(entry)
            except Corrupt as error:
                log.error("cannot recover: %s", error, extra={"job": job_id})

    def fill_overflow_queue(self) -> None:
        """Give an idle overflow worker the first job that was queued while it was busy.

        The steps' earlier messages stay in their queue, and are skipped when they are delivered.
        """
        gateway, steps_by_job = self._gateway, defaultdict(set)
        for queue, state in gateway.dispatcher.read_queues().items():
            if queue != OVERFLOW_QUEUE and state.queued and gateway.dispatcher.should_overflow("", queue):
                for step_id in filter(None, state.queued):
                    steps_by_job[step_id.job_id, step_id.run, queue].add(step_id.step)
        for (job_id, run, queue), indices in steps_by_job.items():
            with suppress(NotFound, Corrupt):
                view = gateway.catalog.load_view(job_id)
                waiting = [
                    index for index in indices if view.run == run and view.steps[index].state == "queued"
                ]
                if waiting and gateway.dispatcher.should_overflow(job_id, queue):
                    gateway.dispatcher.send_steps(gateway.jobs.load_job(job_id)[0], run, sorted(waiting))
                    return

    def _recover_run(self, entry: Entry, job_id: str, run: int, was_candidate: bool) -> None:
        gateway = self._gateway
        view = gateway.catalog.load_view(job_id)
        job, _ = gateway.jobs.load_job(job_id)
        if view.run < run:
            self._delete_if_stale(entry)
        elif view.run > run:
            gateway.store.delete(entry.key)
        elif view.state in FINISHED:
            if gateway.store.get_size(entry.key) is not None:
                gateway.catalog.index_finished_run(job, view)
                gateway.store.delete(entry.key)
        elif any(step.state == "running" for step in view.steps):
            return
        elif not was_candidate:
            self._orphan_candidates.add(entry.key)
        else:
            gateway.resume(job_id, ADMINISTRATOR)

    def _delete_if_stale(self, entry: Entry) -> None:
        if time.time() - entry.modified > STALE_ENTRY_SECONDS:
            self._gateway.store.delete(entry.key)
