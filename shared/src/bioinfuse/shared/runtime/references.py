"""References record who uses each artifact. They decide who may read it, and what `gc` retains.

refs/ARTIFACT/OWNER/job.ID      an input or a step's output of a job; void once that job is deleted
refs/ARTIFACT/OWNER/upload.ID   one upload; it passes to the next job that uses it, or expires after a day
refs/ARTIFACT/OWNER/transient   the same, for any number of uploads that a client makes on a job's behalf
refs/ARTIFACT/OWNER/model       a directory that is kept until it is deleted
"""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from bioinfuse.shared.runtime.jobs import JobRecord
from bioinfuse.shared.runtime.store import Store

UPLOAD_SECONDS = 24 * 3600
PARALLEL_WRITES = 8


class Reference(NamedTuple):
    key: str
    artifact_id: str
    owner: str
    kind: str  # job, upload, transient or model
    identifier: str
    created: float

    @property
    def has_expired(self) -> bool:
        return self.kind in ("upload", "transient") and time.time() - self.created > UPLOAD_SECONDS


def get_reference_key(artifact_id: str, owner: str, holder: str) -> str:
    return f"refs/{artifact_id}/{owner}/{holder}"


def list_references(
    store: Store, *scope: str, after: str = "", batch_size: int = 1000
) -> Iterator[Reference]:
    """`scope` is empty, an artifact id, or an artifact id and an owner. `after` skips holders up to it."""
    prefix = "/".join(("refs", *scope))
    for entry in store.list_entries(prefix, after and f"{prefix}/{after}", batch_size):
        _, artifact_id, owner, holder = entry.key.split("/")
        kind, _, identifier = holder.partition(".")
        yield Reference(entry.key, artifact_id, owner, kind, identifier, entry.modified)


def add_job_references(store: Store, job: JobRecord, artifact_ids: Iterable[str]) -> None:
    keys = {get_reference_key(artifact_id, job.owner, f"job.{job.id}") for artifact_id in artifact_ids}
    with ThreadPoolExecutor(PARALLEL_WRITES) as executor:
        list(executor.map(lambda key: store.write(key, b""), keys))
