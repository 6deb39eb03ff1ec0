"""Exports, restores and verifies the store's jobs, models and keys, beside running jobs."""

import re
from collections import defaultdict
from contextlib import suppress

from pydantic import BaseModel, Field, field_validator

from bioinfuse.gateway.jobs.artifact_access import MissingFilesError
from bioinfuse.gateway.jobs.inventory import Inventory, take_inventory
from bioinfuse.gateway.jobs.lifecycle import Gateway
from bioinfuse.shared.errors import Corrupt, NotFound
from bioinfuse.shared.runtime.artifacts import Blob, stream_verified
from bioinfuse.shared.runtime.gc_barrier import write_with_gc_retry
from bioinfuse.shared.runtime.store import FORMAT

RECORD_KEY = re.compile(r"(jobs|attempts|artifacts|results|refs|keys)(/\w[\w.-]*)+", re.ASCII)


class Snapshot(BaseModel):
    format: int = Field(ge=2, le=FORMAT, description="The store format of `records`.")
    records: dict[str, str] = Field(description="Each record's text, by its key in the store.")
    blobs: list[Blob] = Field(description="The files that the records refer to.")
    problems: list[str] = Field(default=[], description="What was already damaged, and is left out.")

    @field_validator("records")
    @classmethod
    def _check_keys(cls, records: dict[str, str]) -> dict[str, str]:
        if invalid := [key for key in records if not RECORD_KEY.fullmatch(key)]:
            raise ValueError(f"{invalid[0][:80]!a} is not the key of a record")
        return records


class Restored(BaseModel):
    jobs: int
    existing_jobs: int = Field(description="Jobs that the store already had, and that are left as they are.")


class Verification(BaseModel):
    jobs: int
    files: int
    bytes: int
    problems: list[str]


def export_snapshot(gateway: Gateway) -> Snapshot:
    store, inventory = gateway.store, take_inventory(gateway.artifacts, gateway.jobs)
    records: dict[str, str] = {}
    for job_id, job in inventory.jobs.items():
        with suppress(NotFound):  # a job that is deleted meanwhile is left out whole
            job_records = {key: store.read(key).decode() for key in job.immutable_keys}
            gateway.jobs.load_job(job_id)
            records |= job_records | dict.fromkeys(job.reference_keys, "")
    records |= {reference.key: "" for reference in inventory.references if reference.kind != "job"}
    for key in (
        *inventory.result_keys,
        *(f"artifacts/{artifact_id}.json" for artifact_id in inventory.artifacts),
        *(entry.key for entry in store.list_entries("keys")),
    ):
        with suppress(NotFound):
            records[key] = store.read(key).decode()
    problems = _describe_problems(gateway, inventory, set())
    return Snapshot(format=FORMAT, records=records, blobs=list(inventory.blobs), problems=problems)


def restore_snapshot(gateway: Gateway, snapshot: Snapshot) -> Restored:
    """Add the snapshot's records. Jobs and keys that the store already has are not changed."""
    store, records = gateway.store, snapshot.records
    keys_by_job: dict[str | None, list[str]] = defaultdict(list)
    for key in sorted(records, key=lambda key: key.endswith("/job.json")):  # a job appears once it is whole
        prefix, name, *_ = key.split("/")
        keys_by_job[name if prefix in ("jobs", "attempts") else None].append(key)
    shared_keys = keys_by_job.pop(None, [])
    new_ids = [id_ for id_ in keys_by_job if id_ and store.get_size(f"jobs/{id_}/job.json") is None]

    def write() -> None:
        if missing := [blob.sha256 for blob in snapshot.blobs if store.get_size(blob.key) != blob.size]:
            raise MissingFilesError(missing)
        for key in (*shared_keys, *(key for job_id in new_ids for key in keys_by_job[job_id])):
            (store.create if key.startswith(("keys/", "results/")) else store.write)(
                key, records[key].encode()
            )

    write_with_gc_retry(store, write)
    gateway.catalog.rebuild_indexes(filter(None, keys_by_job))
    return Restored(jobs=len(new_ids), existing_jobs=len(keys_by_job) - len(new_ids))


def verify_store(gateway: Gateway) -> Verification:
    """Hash every file in use. A corrupt one is deleted, so that a retry, an upload or a restore
    replaces it.
    """
    inventory = take_inventory(gateway.artifacts, gateway.jobs)
    blobs, damaged = inventory.blobs, set()
    for blob in blobs:
        try:
            for _ in stream_verified(gateway.store, blob.key, blob, blob.sha256):
                pass
        except Corrupt:
            damaged.add(blob)
    problems = _describe_problems(gateway, inventory, damaged)
    return Verification(
        jobs=len(inventory.jobs), files=len(blobs), bytes=sum(b.size for b in blobs), problems=problems
    )


def _describe_problems(gateway: Gateway, inventory: Inventory, damaged: set[Blob]) -> list[str]:
    def find_damage(artifact_id: str) -> str | None:
        if not (artifact := inventory.artifacts.get(artifact_id)):
            return f"artifact:{artifact_id}"
        return None if damaged.isdisjoint(artifact.files.values()) else artifact.name

    problems = list(map(str, inventory.errors))
    for job_id, job in inventory.jobs.items():
        if not any(map(find_damage, job.artifact_ids)):
            continue
        with suppress(NotFound, Corrupt):  # a job that was deleted and collected meanwhile is no problem
            view = gateway.catalog.load_view(job_id)
            if names := sorted(filter(None, map(find_damage, set(view.inputs.values())))):
                problems.append(f"Job {job_id} has lost its input {', '.join(names)}. Upload or restore it.")
            if names := [
                name for name, id_ in view.outputs.items() if id_ in job.artifact_ids and find_damage(id_)
            ]:
                problems.append(
                    f"Job {job_id} has lost {', '.join(names)}. `bioinfuse retry {job_id}` repairs it."
                )
    for reference in inventory.references:
        name = find_damage(reference.artifact_id) if reference.kind != "job" else None
        if name and gateway.store.get_size(reference.key) is not None:
            problems.append(
                f"The upload {name} (artifact:{reference.artifact_id}) is lost. Upload or restore it."
            )
    return problems
