"""Backups: a directory that holds `snapshot.json`, with the store's records, and `blobs/`, with its files."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from bioinfuse.client.errors import BioinfuseError, Refused
from bioinfuse.client.http import Http, retry_while_unavailable
from bioinfuse.client.transfer import download_and_hash, join_safely, post_file

SNAPSHOT_FILE = "snapshot.json"
OUTAGE_SECONDS = 60.0
MAX_RESTORE_ATTEMPTS = 5


@contextmanager
def _translate_os_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refused(f"{error.filename or directory}: {error.strerror}.") from None


def write_backup(http: Http, directory: Path) -> dict[str, Any]:
    """Create or update a backup. An earlier one in `directory` stays whole until the new one is."""
    blob_directory = directory / "blobs"
    with _translate_os_errors(directory):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if {path.name for path in directory.glob("[!.]*")} - {SNAPSHOT_FILE, "blobs", "lost+found"}:
            raise Refused(f"{directory} holds other files than a backup. Choose an empty directory.")
        blob_directory.mkdir(exist_ok=True)
        previous = None
        with suppress(Refused):
            previous = _read_snapshot(directory)
        saved: set[str] = set()
        failed: set[str] = set()
        while True:  # a file can be collected before it is fetched; then the next snapshot no longer lists it
            snapshot = http.request("GET", "/v1/backup", timeout=None).json()
            if previous:
                _check_update(directory, previous, snapshot)
            hashes = {blob["sha256"] for blob in snapshot["blobs"]}
            previous_failures = failed
            saved |= {sha256 for sha256 in hashes - saved if _save_blob(http, sha256, blob_directory)}
            if (failed := hashes - saved) <= previous_failures:
                break
        snapshot["blobs"] = [blob for blob in snapshot["blobs"] if blob["sha256"] not in failed]
        if failed:
            snapshot["problems"].append(
                f"The store has lost {len(failed)} files. `bioinfuse verify` names their jobs."
            )
        (directory / ".partial").write_text(json.dumps(snapshot), encoding="utf-8")
        (directory / ".partial").replace(directory / SNAPSHOT_FILE)
        for path in blob_directory.iterdir():
            if re.fullmatch("[0-9a-f]{64}", path.name) and path.name not in hashes:
                path.unlink()
    return _summarize(snapshot, snapshot["problems"])


def _check_update(directory: Path, previous: dict[str, Any], snapshot: dict[str, Any]) -> None:
    """Refuse an update that may delete the only copy of records that no user has deleted."""
    dropped_keys = previous["records"].keys() - snapshot["records"].keys()
    job_keys = {key for key in previous["records"] if key.endswith("/job.json")}
    if job_keys and job_keys <= dropped_keys:
        raise Refused(
            f"The store has none of the jobs in {directory}, so an update would delete them all. "
            "Check BIOINFUSE_URL and BIOINFUSE_HOME, or choose an empty directory."
        )
    if dropped_keys and (problems := sorted(set(snapshot["problems"]) - set(previous["problems"]))):
        raise Refused(
            f"The store is damaged, and {directory} may hold the only copy of what it has lost. "
            f"Restore it first, or choose an empty directory. {problems[0]}"
        )


def _save_blob(http: Http, sha256: str, blob_directory: Path) -> bool:
    target, partial_file = join_safely(blob_directory, sha256), blob_directory / ".partial"
    if _has_hash(target, sha256):
        return True
    try:
        if download_and_hash(http, f"/v1/backup/blobs/{sha256}", partial_file) == sha256:
            partial_file.replace(target)
    except Refused as error:
        if error.status != 404:
            raise
    partial_file.unlink(missing_ok=True)
    return _has_hash(target, sha256)


def _has_hash(path: Path, sha256: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _read_snapshot(directory: Path) -> dict[str, Any]:
    try:
        snapshot = json.loads((directory / SNAPSHOT_FILE).read_bytes())
        return {name: snapshot[name] for name in ("format", "records", "blobs", "problems")}
    except OSError, ValueError, KeyError, TypeError:
        raise Refused(f"{directory} is not a complete backup: it has no readable {SNAPSHOT_FILE}.") from None


def verify_backup(directory: Path) -> dict[str, Any]:
    snapshot = _read_snapshot(directory)
    with _translate_os_errors(directory):
        paths = [join_safely(directory / "blobs", blob["sha256"]) for blob in snapshot["blobs"]]
        problems = [f"{path} is missing or corrupt." for path in paths if not _has_hash(path, path.name)]
    return _summarize(snapshot, snapshot["problems"] + problems)


def _summarize(snapshot: dict[str, Any], problems: list[str]) -> dict[str, Any]:
    return {
        "jobs": sum(key.endswith("/job.json") for key in snapshot["records"]),
        "files": len(snapshot["blobs"]),
        "bytes": sum(blob["size"] for blob in snapshot["blobs"]),
        "problems": problems,
    }


def restore_backup(http: Http, directory: Path) -> dict[str, int]:
    snapshot = _read_snapshot(directory)
    hashes = {blob["sha256"] for blob in snapshot["blobs"]}
    for _ in range(MAX_RESTORE_ATTEMPTS):  # `gc` can collect a file before its record arrives
        try:
            return dict(http.request("POST", "/v1/backup", json=snapshot, timeout=None).json())
        except Refused as refusal:
            if refusal.status != 409:
                raise
            for sha256 in hashes & refusal.fields.keys():
                upload = partial(
                    post_file, http, f"/v1/backup/blobs/{sha256}", join_safely(directory / "blobs", sha256)
                )
                with _translate_os_errors(directory):
                    retry_while_unavailable(upload, OUTAGE_SECONDS)
    raise BioinfuseError("`gc` keeps collecting the files before they are restored. Pause it, and try again.")
