"""Upgrades a store that an earlier release wrote. Each migration is idempotent, and safe to interrupt."""

import time

from bioinfuse.gateway.jobs.inventory import list_missing_references, take_inventory
from bioinfuse.shared.runtime.artifacts import ArtifactRepository
from bioinfuse.shared.runtime.jobs import ADMIN, JobRepository
from bioinfuse.shared.runtime.references import UPLOAD_SECONDS, get_reference_key
from bioinfuse.shared.runtime.store import read_format, write_format


def migrate_store(artifacts: ArtifactRepository, jobs: JobRepository) -> None:
    if read_format(jobs.store) == 1:
        _add_references(artifacts, jobs)
        write_format(jobs.store)
        for prefix in ("pins", "models"):
            jobs.store.delete_prefix(prefix)


def _add_references(artifacts: ArtifactRepository, jobs: JobRepository) -> None:
    """Format 1 has no owners. It marks recent uploads as pins/ID, and kept directories as models/ID."""
    store, inventory = jobs.store, take_inventory(artifacts, jobs)
    keys = list_missing_references(inventory)
    last_use = {
        artifact_id: job.record.created
        for job in sorted(inventory.jobs.values(), key=lambda job: job.record.created)
        for artifact_id in job.record.inputs.values()
    }
    for entry in store.list_entries("pins"):
        artifact_id = entry.key.removeprefix("pins/")
        if entry.modified > max(last_use.get(artifact_id, 0), time.time() - UPLOAD_SECONDS):
            keys.add(get_reference_key(artifact_id, ADMIN, "transient"))
    for entry in store.list_entries("models"):
        keys.add(get_reference_key(entry.key.removeprefix("models/"), ADMIN, "model"))
    for key in keys:
        store.write(key, b"")
