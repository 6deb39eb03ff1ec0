"""Finds what the store's jobs and uploads consist of, for `gc`, backups, verification and migrations."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import ValidationError

from bioinfuse.shared.errors import Corrupt, NotFound
from bioinfuse.shared.runtime.artifacts import Artifact, ArtifactRepository, Blob
from bioinfuse.shared.runtime.jobs import JobRecord, JobRepository
from bioinfuse.shared.runtime.references import Reference, get_reference_key, list_references
from bioinfuse.shared.runtime.results import MANIFEST, get_result_key


@dataclass
class StoredJob:
    record: JobRecord
    immutable_keys: list[str]  # its record, its markers and its finished attempts
    artifact_ids: set[str]
    step_keys: set[str] = field(default_factory=set)

    @property
    def reference_keys(self) -> set[str]:
        return {
            get_reference_key(id_, self.record.owner, f"job.{self.record.id}") for id_ in self.artifact_ids
        }


@dataclass
class Inventory:
    jobs: dict[str, StoredJob] = field(default_factory=dict)
    references: list[Reference] = field(default_factory=list)
    result_keys: set[str] = field(default_factory=set)
    artifact_ids: set[str] = field(default_factory=set)
    # Also the ancestors of `artifact_ids`, whose records are retained for lineage, without their blobs.
    artifacts: dict[str, Artifact] = field(default_factory=dict)
    errors: list[Corrupt] = field(default_factory=list)

    @property
    def blobs(self) -> set[Blob]:
        present_ids = self.artifact_ids & self.artifacts.keys()
        return {blob for artifact_id in present_ids for blob in self.artifacts[artifact_id].files.values()}


def take_inventory(artifacts: ArtifactRepository, jobs: JobRepository) -> Inventory:
    """Records are read before what they refer to, which is written first, so running jobs leave no gaps."""
    store, inventory, keys_by_job = jobs.store, Inventory(), defaultdict(list)
    for entry in store.list_entries("jobs"):
        keys_by_job[entry.key.split("/")[1]].append(entry.key)
    for job_id, keys in keys_by_job.items():
        try:
            inventory.jobs[job_id] = _load_stored_job(jobs, job_id, keys)
        except NotFound:
            continue
        except Corrupt as error:
            inventory.errors.append(error)
    inventory.references = [
        reference
        for reference in list_references(store)
        if (reference.identifier in inventory.jobs if reference.kind == "job" else not reference.has_expired)
    ]
    inventory.artifact_ids = {reference.artifact_id for reference in inventory.references}
    inventory.artifact_ids.update(*(job.artifact_ids for job in inventory.jobs.values()))
    for key in {get_result_key(key) for job in inventory.jobs.values() for key in job.step_keys}:
        with suppress(NotFound, ValidationError):
            inventory.artifact_ids.update(MANIFEST.validate_json(store.read(key)).values())
            inventory.result_keys.add(key)
    _load_artifacts(artifacts, inventory)
    return inventory


def _load_stored_job(jobs: JobRepository, job_id: str, keys: list[str]) -> StoredJob:
    record, _ = jobs.load_job(job_id)
    job = StoredJob(record, keys, set(record.inputs.values()))
    for key, attempt in jobs.list_all_attempts(job_id):
        job.artifact_ids.update(attempt.outputs.values())
        if attempt.key:
            job.step_keys.add(attempt.key)
        if attempt.state != "running":
            job.immutable_keys.append(key)
    return job


def _load_artifacts(artifacts: ArtifactRepository, inventory: Inventory) -> None:
    pending_ids, seen = list(inventory.artifact_ids), set(inventory.artifact_ids)
    while pending_ids:
        try:
            artifact = artifacts.get(pending_ids.pop())
        except NotFound:
            continue
        except Corrupt as error:
            inventory.errors.append(error)
            continue
        inventory.artifacts[artifact.id] = artifact
        parents = set(artifact.made_by.inputs.values() if artifact.made_by else ()) - seen
        seen |= parents
        pending_ids += parents


def list_missing_references(inventory: Inventory) -> set[str]:
    expected = set[str]().union(*(job.reference_keys for job in inventory.jobs.values()))
    return expected - {reference.key for reference in inventory.references}
