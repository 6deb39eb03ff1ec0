"""Results and checkpoints, stored under the step key."""

import time
import uuid
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bioinfuse.shared.contracts.read_summary import READS, READS_FILE, ReadSummary
from bioinfuse.shared.errors import Corrupt, NotFound
from bioinfuse.shared.runtime.artifacts import ArtifactRepository, Blob, Origin, download_verified, list_files
from bioinfuse.shared.runtime.store import Store

MANIFEST = TypeAdapter(dict[str, str])
CHECKPOINT = TypeAdapter(dict[str, Blob])


def get_result_key(key: str) -> str:
    return f"results/{key}.json"


def load_reads(artifacts: ArtifactRepository, outputs: dict[str, str]) -> list[ReadSummary]:
    artifact_id = outputs.get(READS_FILE)
    return READS.validate_json(artifacts.read(artifacts.get_cached(artifact_id))) if artifact_id else []


def find_result(artifacts: ArtifactRepository, key: str) -> dict[str, str] | None:
    """Return a step's cached outputs if its manifest and all the artifacts it lists are complete."""
    try:
        outputs = MANIFEST.validate_json(artifacts.store.read(get_result_key(key)))
        return outputs if all(artifacts.is_complete(artifacts.get(id_)) for id_ in outputs.values()) else None
    except NotFound, ValidationError, Corrupt:
        return None


def save_result(
    artifacts: ArtifactRepository, key: str, output_directory: Path, origin: Origin
) -> dict[str, str]:
    outputs = {
        path.name: artifacts.put(path, made_by=origin).id for path in sorted(output_directory.iterdir())
    }
    artifacts.store.write(get_result_key(key), MANIFEST.dump_json(outputs))
    return outputs


def save_checkpoint(store: Store, key: str, directory: Path) -> None:
    """Write the checkpoint's files, then its manifest, and only then delete earlier checkpoints."""
    prefix = f"checkpoints/{key}/{time.time_ns():x}{uuid.uuid4().hex[:6]}"
    files = list_files(directory)
    blobs = {name: Blob.from_file(file) for name, file in files.items()}
    for name, file in files.items():
        store.write(f"{prefix}-{blobs[name].sha256}", file)
    store.write(f"{prefix}.json", CHECKPOINT.dump_json(blobs))
    for entry in list(store.list_entries(f"checkpoints/{key}")):
        if entry.key < prefix:
            store.delete(entry.key)


def load_checkpoint(store: Store, key: str, directory: Path) -> Path | None:
    """Download the newest checkpoint. Return None if there is none or it is corrupt."""
    manifest_keys = [
        entry.key for entry in store.list_entries(f"checkpoints/{key}") if entry.key.endswith(".json")
    ]
    if not manifest_keys:
        return None
    try:
        for name, blob in CHECKPOINT.validate_json(store.read(manifest_keys[-1])).items():
            download_verified(
                store, f"{manifest_keys[-1].removesuffix('.json')}-{blob.sha256}", blob, directory / name
            )
    except NotFound, ValidationError, Corrupt:
        return None
    return directory
