"""Moves files to and from the gateway, checking their hashes."""

import hashlib
import json
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from bioinfuse.client.errors import BioinfuseError, Refused
from bioinfuse.client.http import RETRY_SECONDS, Http, retry_while_unavailable
from bioinfuse.client.job_files import list_visible_files

CHUNK_BYTES = 2**20


def upload_bytes(http: Http, name: str, data: bytes, *, keep: bool = False) -> str:
    query = {"name": name, "transient": not keep}
    return str(http.json("POST", "/v1/artifacts", params=query, content=data)["id"])


def upload_path(http: Http, path: Path, *, keep: bool = False) -> str:
    """Without `keep`, the upload is for the next job alone, and is deleted with that job."""
    try:
        if path.is_dir():
            return _upload_directory(http, path, keep)
        if not path.is_file():  # a pipe can be read only once
            return upload_bytes(http, path.name, path.read_bytes(), keep=keep)
        upload = partial(post_file, http, "/v1/artifacts", path, name=path.name, transient=not keep)
        return str(retry_while_unavailable(upload, RETRY_SECONDS).json()["id"])
    except OSError as error:
        raise Refused(f"{error.filename or path}: {error.strerror}.") from None


def post_file(http: Http, url: str, path: Path, **query: object) -> httpx.Response:
    with path.open("rb") as file:
        chunks, headers = (
            iter(lambda: file.read(CHUNK_BYTES), b""),
            {"Content-Length": str(path.stat().st_size)},
        )
        return http.request("POST", url, params=query, content=chunks, headers=headers)


def _upload_directory(http: Http, directory: Path, keep: bool) -> str:
    """Upload only the files that the gateway does not already have from this key."""
    files = {}
    for path in list_visible_files(directory):
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            files[path.relative_to(directory).as_posix()] = {"sha256": digest, "size": file.tell()}
    if not files:
        raise Refused(f"the directory {directory} is empty.")
    request = {"name": directory.resolve().name, "files": files, "keep": keep}
    try:
        return str(http.json("POST", "/v1/artifacts/folders", json=request)["id"])
    except Refused as refusal:
        if refusal.status != 409:
            raise
        for missing in files.keys() & refusal.fields:
            upload_path(http, directory / missing)
    return str(http.json("POST", "/v1/artifacts/folders", json=request)["id"])


def download_artifact(http: Http, artifact_id: str, target: Path) -> list[Path]:
    """Download an artifact to `target` and return its files. `target` changes only after all have arrived."""
    artifact = http.json("GET", f"/v1/artifacts/{artifact_id}", params={"lineage": False})
    if target.exists() and target.is_dir() == ("" in artifact["files"]):
        raise Refused(
            f"Cannot write {artifact['name']} to {target}: one is a file and the other a directory."
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".download-") as name:
        staged = Path(name) / "artifact"
        for path, blob in artifact["files"].items():
            url = f"/v1/artifacts/{artifact_id}/content"
            if download_and_hash(http, url, join_safely(staged, path), path=path) != blob["sha256"]:
                raise BioinfuseError(
                    f"Artifact {artifact_id} failed its checksum after the download. Download it again."
                )
        for path in artifact["files"]:
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (staged / path).replace(target / path)
    return [target / path for path in artifact["files"]]


def read_download_record(directory: Path) -> dict[str, Any]:
    """Read the `job.json` of a previous download. Reject any other file of that name."""
    if not (directory / "job.json").exists():
        return {}
    with suppress(OSError, ValueError):
        record = json.loads((directory / "job.json").read_bytes())
        if isinstance(record, dict) and {"id", "outputs"} <= record.keys():
            return record
    raise Refused(
        f"{directory / 'job.json'} is not a job's record, and would be overwritten. Choose another directory."
    )


def join_safely(directory: Path, name: str) -> Path:
    if name.startswith("/") or ".." in name.split("/") or "\\" in name:
        raise BioinfuseError(f"The gateway named a file outside its directory: {name!r}.")
    return directory / name


def download_and_hash(http: Http, url: str, target: Path, **query: str) -> str:
    def fetch_and_hash() -> str:
        digest = hashlib.sha256()
        with (
            http.stream("GET", url, params=query) as response,
            target.open("wb") as file,
        ):
            for chunk in response.iter_bytes():
                digest.update(chunk)
                file.write(chunk)
        return digest.hexdigest()

    target.parent.mkdir(parents=True, exist_ok=True)
    return retry_while_unavailable(fetch_and_hash, 60)
