"""`gc`: deletes the objects that no job, model or recent upload references, and rebuilds the job indexes."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel

from bioinfuse.gateway.credentials import SESSION_SECONDS
from bioinfuse.gateway.jobs.catalog import parse_job_id
from bioinfuse.gateway.jobs.inventory import Inventory, list_missing_references, take_inventory
from bioinfuse.gateway.jobs.lifecycle import Gateway
from bioinfuse.shared.errors import Corrupt, NotFound, StoreError, StoreFull
from bioinfuse.shared.runtime.gc_barrier import GC_PREFIX, HEARTBEAT_TIMEOUT_SECONDS
from bioinfuse.shared.runtime.scratch import remove_abandoned_directories
from bioinfuse.shared.runtime.store import Entry, Store
from bioinfuse.shared.runtime.store.filesystem import PARTIAL_PREFIX

MAX_AGE_SECONDS = {"instant": 3600, PARTIAL_PREFIX: 3600, GC_PREFIX: 3600, "sessions": SESSION_SECONDS}


class CollectionResult(BaseModel, frozen=True):
    objects: int
    bytes: int


def collect_garbage(gateway: Gateway) -> CollectionResult:
    store, marker = gateway.store, f"{GC_PREFIX}/{uuid.uuid4().hex}"
    remove_abandoned_directories()
    freed: list[Entry] = []
    if _write_start_marker(gateway, marker, freed):
        with _pause_writers(store, marker) as check_heartbeat:
            inventory = _take_complete_inventory(gateway)
            for entry in list(_list_garbage(gateway, inventory)):
                check_heartbeat()
                store.delete(entry.key)
                freed.append(entry)
        with suppress(StoreFull):
            for key in list_missing_references(inventory):
                store.write(key, b"")
            gateway.catalog.rebuild_indexes(inventory.jobs)
    return CollectionResult(objects=len(freed), bytes=sum(entry.size for entry in freed))


def _take_complete_inventory(gateway: Gateway) -> Inventory:
    inventory = take_inventory(gateway.artifacts, gateway.jobs)
    if inventory.errors:  # what a corrupt record refers to would look like garbage
        raise inventory.errors[0]
    return inventory


def _write_start_marker(gateway: Gateway, marker: str, freed: list[Entry]) -> bool:
    """A store that rejects the marker rejects every writer too, so garbage is deleted until the marker
    fits.
    """
    garbage = None
    while True:
        with suppress(StoreFull):
            gateway.store.write(f"{marker}.running", b"")
            return True
        if garbage is None:
            garbage = sorted(
                _list_garbage(gateway, _take_complete_inventory(gateway)), key=lambda entry: entry.size
            )
        if not garbage:
            return False
        freed.append(garbage.pop())
        gateway.store.delete(freed[-1].key)


@contextmanager
def _pause_writers(store: Store, marker: str) -> Iterator[Callable[[], None]]:
    """Yield a function that raises once writers may consider this collection dead."""
    ended, last_heartbeat = threading.Event(), time.monotonic()
    finished_markers = [
        entry.key for entry in store.list_entries(GC_PREFIX) if not entry.key.endswith(".running")
    ]

    def check_heartbeat() -> None:
        if time.monotonic() - last_heartbeat > HEARTBEAT_TIMEOUT_SECONDS / 2:
            raise StoreError("gc could not write its heartbeat to the store, and aborted. Run it again.")

    def send_heartbeats() -> None:
        nonlocal last_heartbeat
        while not ended.wait(3):
            with suppress(StoreError):
                store.write(f"{marker}.running", b"")
                check_heartbeat()
                last_heartbeat = time.monotonic()

    heartbeat_thread = threading.Thread(target=send_heartbeats, daemon=True)
    heartbeat_thread.start()
    try:
        yield check_heartbeat
    finally:
        ended.set()
        heartbeat_thread.join()
        with suppress(StoreFull):  # then the start marker stays, and expires
            store.write(f"{marker}.done", b"")  # empty, so that it fits on a full disk
            for key in (f"{marker}.running", *finished_markers):
                store.delete(key)


def _list_garbage(gateway: Gateway, inventory: Inventory) -> Iterator[Entry]:
    store, blobs = gateway.store, inventory.blobs
    live_keys = {
        *inventory.result_keys,
        *(reference.key for reference in inventory.references),
        *(f"artifacts/{artifact_id}.json" for artifact_id in inventory.artifacts),
        *(blob.key for blob in blobs),
    }
    for prefix in ("refs", "results", "artifacts", "blobs"):
        yield from (entry for entry in store.list_entries(prefix) if entry.key not in live_keys)
    hashes = {blob.sha256 for blob in blobs}
    yield from (entry for entry in store.list_entries("uploads") if entry.key.split("/")[2] not in hashes)
    step_keys = set[str]().union(*(job.step_keys for job in inventory.jobs.values()))
    yield from (
        entry for entry in store.list_entries("checkpoints") if entry.key.split("/")[1] not in step_keys
    )
    for prefix in ("attempts", "claims", "index", "jobs"):
        # A start marker that claims a deletion goes last: without it, a half-deleted job would reappear.
        for entry in sorted(store.list_entries(prefix), key=lambda entry: entry.key.endswith(".start")):
            job_id = parse_job_id(entry.key) if prefix == "index" else entry.key.split("/")[1]
            if job_id not in inventory.jobs and not _job_exists(gateway, job_id):
                yield entry
    for prefix, max_age in MAX_AGE_SECONDS.items():
        yield from (entry for entry in store.list_entries(prefix) if time.time() - entry.modified > max_age)


def _job_exists(gateway: Gateway, job_id: str) -> bool:
    try:
        gateway.jobs.load_job(job_id)
    except NotFound:
        return False
    except Corrupt:
        pass
    return True
