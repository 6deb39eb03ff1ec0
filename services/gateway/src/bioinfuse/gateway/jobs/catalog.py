"""Reads jobs and maintains the indexes used for listing. `gc` rebuilds the indexes from the job records.

active/SORT_KEY.RUN              a run that has not finished
index/STATE.KIND/SORT_KEY        newest first, with "any" for no filter; holds the job's view once finished
index/STATE.KIND.OWNER/SORT_KEY  the same, for the jobs of one named key
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from bioinfuse.gateway.credentials import Principal
from bioinfuse.gateway.jobs.views import FINISHED, JobView, State, build_job_view
from bioinfuse.gateway.monitoring import JOBS_FINISHED
from bioinfuse.shared.errors import Corrupt, NotFound, StoreError
from bioinfuse.shared.runtime.jobs import ADMIN, JobRecord, JobRepository
from bioinfuse.shared.runtime.store import Entry

log = logging.getLogger(__name__)

MAX_SEARCHED_JOBS = 500
SORT_KEY_PATTERN = r"\d{16}\.[0-9a-f]{16}"


def get_sort_key(job: JobRecord) -> str:
    """Return a key that sorts newer jobs first."""
    return f"{10**16 - 1 - int(job.created * 1e6):016}.{job.id}"


def parse_job_id(key: str) -> str:
    return key.rpartition("/")[2].split(".")[1]


def get_index_keys(job: JobRecord, *states: str) -> list[str]:
    filters = product(states, ("any", job.kind), [""] if job.owner == ADMIN else ["", f".{job.owner}"])
    return [f"index/{state}.{kind}{owner}/{get_sort_key(job)}" for state, kind, owner in filters]


def get_active_key(job: JobRecord, run: int) -> str:
    return f"active/{get_sort_key(job)}.{run}"


@dataclass(frozen=True)
class Page:
    jobs: list[JobView]
    next_page_token: str | None


class Catalog:
    def __init__(self, jobs: JobRepository) -> None:
        self._jobs = jobs
        self._store = jobs.store

    def get_view(self, job_id: str, principal: Principal) -> JobView:
        """Another owner's job is reported as missing."""
        if not principal.can_access((view := self.load_view(job_id)).owner):
            raise NotFound(f"There is no job {job_id!a}.")
        return view

    def load_view(self, job_id: str) -> JobView:
        """Return the job's current view. The first reader to observe a finished run stores its summary."""
        job, run = self._jobs.load_job(job_id)
        if "summary" in run.markers:
            return self._jobs.read(f"jobs/{job.id}/{run.number}.summary", JobView, get_sort_key(job))
        view = build_job_view(job, run, self._jobs.list_attempts(job.id, run.number))
        if view.state in FINISHED:
            with suppress(StoreError):  # a full store must not hide the job; the next reader tries again
                self._jobs.write_marker(job.id, run.number, "summary", view.model_dump_json().encode())
                self.index_finished_run(job, view)
                JOBS_FINISHED.labels(job.kind, view.state).inc()
                log.info("job %s", view.state, extra={"job": job.id})
        return view

    def index_started_run(self, job: JobRecord, run: int) -> None:
        for key in get_index_keys(job, "any"):
            self._store.write(key, b"")
        for key in get_index_keys(job, *FINISHED) if run > 1 else ():
            self._store.delete(key)

    def index_finished_run(self, job: JobRecord, view: JobView) -> None:
        """Move a finished run from the active index to its state's index."""
        for key in get_index_keys(job, "any", view.state):
            self._store.write(key, view.model_dump_json().encode())
        for key in get_index_keys(job, *set(FINISHED) - {view.state}) if view.run > 1 else ():
            self._store.delete(key)
        self._store.delete(get_active_key(job, view.run))
        try:  # a concurrent retry or deletion may have cleared the indexes before these writes
            if (run := self._jobs.load_job(job.id)[1]).number > view.run:
                self.index_started_run(job, run.number)
        except NotFound:
            self.remove_from_indexes(job)
            self._store.delete(f"jobs/{job.id}/{view.run}.summary")

    def rebuild_indexes(self, job_ids: Iterable[str]) -> None:
        index_keys = {
            entry.key for prefix in ("index", "active") for entry in self._store.list_entries(prefix)
        }
        for job_id in job_ids:
            with suppress(NotFound):
                view = self.load_view(job_id)
                job, _ = self._jobs.load_job(job_id)
                if view.state in FINISHED:
                    if not index_keys.issuperset(get_index_keys(job, "any", view.state)):
                        self.index_finished_run(job, view)
                elif not index_keys.issuperset([get_active_key(job, view.run), *get_index_keys(job, "any")]):
                    self._store.write(get_active_key(job, view.run), b"")
                    self.index_started_run(job, view.run)

    def remove_from_indexes(self, job: JobRecord) -> None:
        for key in get_index_keys(job, "any", *FINISHED):
            self._store.delete(key)

    def list_active_runs(self) -> list[Entry]:
        return list(self._store.list_entries("active"))

    def list_page(
        self,
        principal: Principal,
        state: State | None,
        kind: str | None,
        page_size: int,
        page_token: str | None,
        search: str = "",
    ) -> Page:
        """A search reads at most `MAX_SEARCHED_JOBS` jobs for one page, which may therefore be short."""
        views: list[JobView] = []
        last_sort_key = None
        batch_size = (MAX_SEARCHED_JOBS if search else page_size) + 1
        for index, (sort_key, view) in enumerate(
            self._iterate_views(principal, state, kind, batch_size, page_token)
        ):
            matches = view.matches(search)
            if (matches and len(views) == page_size) or index == MAX_SEARCHED_JOBS:
                return Page(views, last_sort_key)
            if matches:
                views.append(view)
            last_sort_key = sort_key
        return Page(views, None)

    def _iterate_views(
        self,
        principal: Principal,
        state: State | None,
        kind: str | None,
        batch_size: int,
        page_token: str | None,
    ) -> Iterator[tuple[str, JobView]]:
        owner = "" if principal.is_admin else f".{principal.name}"
        prefix = (
            "active" if state and state not in FINISHED else f"index/{state or 'any'}.{kind or 'any'}{owner}"
        )
        seen = set()
        for entry in self._store.list_entries(
            prefix, f"{prefix}/{page_token}~" if page_token else "", batch_size
        ):
            job_id = parse_job_id(entry.key)
            try:
                view = (
                    self._jobs.read(entry.key, JobView, entry.version)
                    if entry.size
                    else self.load_view(job_id)
                )
            except NotFound:
                continue
            except Corrupt as error:
                log.error("omitted from the job list: %s", error, extra={"job": job_id})
                continue
            matches = state in (None, view.state) and kind in (None, view.kind)
            if matches and principal.can_access(view.owner) and job_id not in seen:
                seen.add(job_id)
                yield ".".join(entry.key.rpartition("/")[2].split(".")[:2]), view
