"""Stores uploads, and lets a caller read only the artifacts that it holds a reference to.

uploads/OWNER/SHA256     the id of the owner's latest upload of these bytes
"""

import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bioinfuse.gateway.credentials import Principal
from bioinfuse.shared.errors import Conflict, Corrupt, InputError, NotFound
from bioinfuse.shared.runtime.artifacts import Artifact, ArtifactRepository, Blob, check_path
from bioinfuse.shared.runtime.gc_barrier import write_with_gc_retry
from bioinfuse.shared.runtime.jobs import JobRecord, JobRepository
from bioinfuse.shared.runtime.references import Reference, get_reference_key, list_references


class MissingFilesError(Conflict):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(f"Upload {len(paths)} of the directory's files first, then send this request again.")
        self.paths = paths


class ArtifactAccess:
    def __init__(self, artifacts: ArtifactRepository, jobs: JobRepository) -> None:
        self._artifacts, self._jobs, self._store = artifacts, jobs, jobs.store

    def get(self, artifact_id: str, principal: Principal) -> Artifact:
        if not self.is_readable(artifact_id, principal):
            raise NotFound(f"There is no artifact {artifact_id[:80]!a}.")
        return self._artifacts.get(artifact_id)

    def is_readable(self, artifact_id: str, principal: Principal) -> bool:
        return any(map(self._is_valid, self._list_references(artifact_id, principal)))

    def _list_references(self, artifact_id: str, principal: Principal) -> Iterator[Reference]:
        if re.fullmatch("[0-9a-f]{32}", artifact_id):
            owners = () if principal.is_admin else (principal.name,)
            yield from list_references(self._store, artifact_id, *owners, batch_size=16)

    def _is_valid(self, reference: Reference) -> bool:
        if reference.kind != "job":
            return not reference.has_expired
        try:
            return self._jobs.load_job(reference.identifier)[0].owner == reference.owner
        except NotFound, Corrupt:
            return False

    def add_file(self, path: Path, name: str, principal: Principal, *, transient: bool) -> Artifact:
        holder = "transient" if transient else f"upload.{uuid.uuid4().hex}"

        def write() -> Artifact:
            artifact = self._artifacts.put(path, name)
            self._store.write(get_reference_key(artifact.id, principal.name, holder), b"")
            if not artifact.is_directory:  # builtin:ggi is one
                self._store.write(
                    f"uploads/{principal.name}/{artifact.get_blob().sha256}", artifact.id.encode()
                )
            return artifact

        return write_with_gc_retry(self._store, write)

    def add_directory(
        self, name: str, files: Mapping[str, Blob], principal: Principal, *, keep: bool
    ) -> Artifact:
        """Create a directory artifact from files that the caller has uploaded. A hash alone grants
        nothing.
        """
        for path in files:
            check_path(path, nested=True)
            if parent := next(
                (str(parent) for parent in PurePosixPath(path).parents if str(parent) in files), None
            ):
                raise InputError(f"{parent!a} cannot be both a file and a directory.")
        directory = Artifact.create(name, files)

        def write() -> set[str]:
            is_known = self.is_readable(directory.id, principal)
            upload_ids = {path: self._find_upload(blob, principal) for path, blob in files.items()}
            if missing := [
                path
                for path, blob in files.items()
                if not (is_known or upload_ids[path]) or self._store.get_size(blob.key) != blob.size
            ]:
                raise MissingFilesError(missing)
            self._artifacts.write_record(directory)
            self._store.write(
                get_reference_key(directory.id, principal.name, "model" if keep else "transient"), b""
            )
            # Files with the same bytes share one entry in uploads/.
            named_ids = {
                Artifact.create(PurePosixPath(path).name, {"": blob}).id for path, blob in files.items()
            }
            return set() if is_known else named_ids | set(filter(None, upload_ids.values()))

        for upload_id in write_with_gc_retry(self._store, write):
            self._consume_upload(upload_id, principal.name)
        return directory

    def _find_upload(self, blob: Blob, principal: Principal) -> str | None:
        with suppress(NotFound):
            artifact_id = self._store.read(f"uploads/{principal.name}/{blob.sha256}").decode()
            return artifact_id if self.is_readable(artifact_id, principal) else None
        return None

    def transfer_uploads(self, job: JobRecord) -> None:
        """Pass one upload of each input to `job`, so that deleting the job deletes the upload too."""
        for artifact_id in {id_ for ref, id_ in job.inputs.items() if ref.startswith("artifact:")}:
            self._consume_upload(artifact_id, job.owner)

    def release_transient_uploads(self, job: JobRecord) -> None:
        """A client that repeats a submission uploads its files again. They must not outlive `job`."""
        for artifact_id in {id_ for ref, id_ in job.inputs.items() if ref.startswith("artifact:")}:
            self._store.delete(get_reference_key(artifact_id, job.owner, "transient"))

    def _consume_upload(self, artifact_id: str, owner: str) -> None:
        uploads = [
            reference
            for reference in list_references(self._store, artifact_id, owner, after="model")
            if not reference.has_expired
        ]
        if uploads:
            self._store.delete(
                min(uploads, key=lambda upload: (upload.kind != "transient", upload.created)).key
            )

    def delete_upload(self, artifact_id: str, principal: Principal) -> None:
        with suppress(Corrupt):
            if self.get(artifact_id, principal).made_by:
                raise Conflict("This artifact is a job's output. Delete the job instead.")
        for reference in list(self._list_references(artifact_id, principal)):
            if reference.kind != "job":
                self._store.delete(reference.key)
