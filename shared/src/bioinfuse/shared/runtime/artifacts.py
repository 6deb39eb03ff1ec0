"""Content-addressed immutable files and directories, each with a provenance record."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from bioinfuse.shared.errors import Corrupt, InputError, NotFound
from bioinfuse.shared.runtime.store import RECORD_FORMAT, Store

MAX_READ_BYTES = 16 * 2**20
PARALLEL_WRITES = 4


def compute_fingerprint(value: Any) -> str:
    """Hash JSON data. Key order is significant, because it can affect a step's result."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


class Blob(BaseModel, frozen=True):
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    size: int = Field(ge=0)

    @classmethod
    def from_file(cls, path: Path) -> Blob:
        with path.open("rb") as file:
            return cls(sha256=hashlib.file_digest(file, "sha256").hexdigest(), size=file.tell())

    @property
    def key(self) -> str:
        return f"blobs/{self.sha256[:2]}/{self.sha256}"


class Origin(BaseModel, frozen=True):
    """The step that produced an artifact. `inputs` maps the references in `parameters` to artifact ids."""

    step: str
    parameters: dict[str, Any]
    inputs: dict[str, str]
    versions: dict[str, str]


class Artifact(BaseModel, frozen=True):
    """A directory, or a single file whose only key in `files` is "". An upload has no `made_by`."""

    id: str
    name: str
    size: int
    files: dict[str, Blob]
    made_by: Origin | None = None
    format: int = RECORD_FORMAT

    @classmethod
    def create(cls, name: str, files: Mapping[str, Blob], made_by: Origin | None = None) -> Artifact:
        check_path(name, nested=False)
        size = sum(blob.size for blob in files.values())
        unidentified = cls(id="", name=name, size=size, files=dict(sorted(files.items())), made_by=made_by)
        return cls(**{**dict(unidentified), "id": compute_fingerprint(unidentified.model_dump())})

    @property
    def is_directory(self) -> bool:
        return "" not in self.files

    @cached_property
    def digest(self) -> str:
        """A hash of everything a step can observe: the artifact's name and content."""
        return compute_fingerprint([self.name, {path: blob.sha256 for path, blob in self.files.items()}])

    def get_blob(self, path: str = "") -> Blob:
        if path not in self.files:
            raise NotFound(
                f'{self.name} holds no "{path}".' if path else f"{self.name} is a directory, not a file."
            )
        return self.files[path]


def check_path(path: str, *, nested: bool) -> None:
    """Reject a file name or relative path that could escape its target directory."""
    parts = path.split("/") if nested else [path]
    for part in parts:
        unsafe = part in ("", ".", "..") or re.search(r"[/\\\x00-\x1f\x7f\ud800-\udfff]", part)
        if unsafe or len(part.encode()) > 255 or len(parts) > 16:
            raise InputError(
                f"{path[:80]!a} is not a plain file name. "
                "Use up to 255 bytes, with no slash or control character."
            )


def list_files(path: Path) -> dict[str, Path]:
    if path.is_file():
        return {"": path}
    return {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*")) if file.is_file()}


def stream_verified(store: Store, key: str, blob: Blob, name: str) -> Iterator[bytes]:
    """Stream an object, withholding the last chunk until the SHA-256 has been verified."""
    digest, pending_chunk = hashlib.sha256(), b""
    try:
        for chunk in store.stream(key):
            if pending_chunk:
                yield pending_chunk
            digest.update(pending_chunk := chunk)
    except NotFound:
        raise Corrupt(f"The bytes of {name} are no longer in the store. {_REPAIR_HINT}") from None
    if digest.hexdigest() != blob.sha256:
        store.delete(key)  # forces the next upload or step to write it again
        raise Corrupt(f"{name} is corrupt in the store: its bytes do not match their hash. {_REPAIR_HINT}")
    yield pending_chunk


_REPAIR_HINT = "Upload it again, or run the job that made it again."


def download_verified(store: Store, key: str, blob: Blob, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    chunks = stream_verified(store, key, blob, target.name)
    with target.open("wb") as file:
        file.writelines(chunks)


class ArtifactRepository:
    def __init__(self, store: Store) -> None:
        self.store = store
        # Steps and predictions read the same few immutable records repeatedly.
        self.get_cached = lru_cache(maxsize=4096)(self.get)

    def put(self, path: Path, name: str | None = None, made_by: Origin | None = None) -> Artifact:
        """Store a file or directory, writing its blobs and its record concurrently.

        A crash can leave a record without blobs, so callers that reuse one must check `is_complete`.
        """
        files = list_files(path)
        blobs = {relative_path: Blob.from_file(file) for relative_path, file in files.items()}
        artifact = Artifact.create(name or path.name, blobs, made_by)
        with ThreadPoolExecutor(PARALLEL_WRITES) as pool:
            blob_writes = pool.map(self.store.write, [blob.key for blob in blobs.values()], files.values())
            self.write_record(artifact)
            list(blob_writes)
        return artifact

    def write_record(self, artifact: Artifact) -> Artifact:
        self.store.write(f"artifacts/{artifact.id}.json", artifact.model_dump_json().encode())
        return artifact

    def get(self, artifact_id: str) -> Artifact:
        try:
            if re.fullmatch("[0-9a-f]{32}", artifact_id):
                return Artifact.model_validate_json(self.store.read(f"artifacts/{artifact_id}.json"))
        except NotFound:
            pass
        except ValidationError:
            raise Corrupt(
                f"The record of artifact {artifact_id} is corrupt in the store. {_REPAIR_HINT}"
            ) from None
        raise NotFound(f"There is no artifact {artifact_id[:80]!a}.")

    def is_complete(self, artifact: Artifact) -> bool:
        return all(self.store.get_size(blob.key) == blob.size for blob in artifact.files.values())

    def stream(self, artifact: Artifact, path: str = "") -> Iterator[bytes]:
        blob = artifact.get_blob(path)
        return stream_verified(self.store, blob.key, blob, path or artifact.name)

    def read(self, artifact: Artifact, path: str = "") -> bytes:
        if artifact.get_blob(path).size > MAX_READ_BYTES:
            raise InputError(
                f"{path or artifact.name} is over the {MAX_READ_BYTES // 2**20} MB limit for its kind."
            )
        return b"".join(self.stream(artifact, path))

    def fetch(self, artifact: Artifact, directory: Path) -> Path:
        """Materialize the artifact as `directory/NAME`, verifying every hash."""
        for path, blob in artifact.files.items():
            target = directory / artifact.name / path
            local_path = self.store.get_local_path(blob.key)
            if local_path is None:
                download_verified(self.store, blob.key, blob, target)
                continue
            for _ in self.stream(artifact, path):
                pass
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            target.symlink_to(local_path)
        return directory / artifact.name
