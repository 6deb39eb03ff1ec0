"""An admin's routes: gc, verification, backup and restore."""

from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from bioinfuse.gateway.api.artifacts import RAW_BODY, receive_file
from bioinfuse.gateway.api.dependencies import GatewayDependency, require_admin
from bioinfuse.gateway.api.downloads import BYTES
from bioinfuse.gateway.jobs import backup, gc
from bioinfuse.shared.errors import InputError, NotFound
from bioinfuse.shared.runtime.artifacts import Blob

router = APIRouter(prefix="/v1", tags=["maintenance"], dependencies=[Depends(require_admin)])

Sha256 = Annotated[str, Path(pattern="^[0-9a-f]{64}$")]


@router.post("/gc")
def collect_garbage(gateway: GatewayDependency) -> gc.CollectionResult:
    """Free what no job, uploaded model or upload of the last day needs. Safe beside running jobs."""
    return gc.collect_garbage(gateway)


@router.post("/verify")
def verify_store(gateway: GatewayDependency) -> backup.Verification:
    """Check the hash of every file in use, and name the jobs and uploads that have lost one."""
    return backup.verify_store(gateway)


@router.get("/backup")
def export_snapshot(gateway: GatewayDependency) -> backup.Snapshot:
    """The records of all jobs, models and keys, and the list of their files."""
    return backup.export_snapshot(gateway)


@router.post("/backup")
def restore_snapshot(snapshot: backup.Snapshot, gateway: GatewayDependency) -> backup.Restored:
    """Add a snapshot to the store. A 409 lists the files to send first."""
    return backup.restore_snapshot(gateway, snapshot)


@router.get("/backup/blobs/{sha256}", response_class=StreamingResponse, responses=BYTES)
def download_blob(sha256: Sha256, gateway: GatewayDependency) -> StreamingResponse:
    chunks = gateway.store.stream(Blob(sha256=sha256, size=0).key)
    try:
        return StreamingResponse(chain([next(chunks, b"")], chunks), media_type="application/octet-stream")
    except NotFound:
        raise NotFound(f"There is no file {sha256}.") from None


@router.post("/backup/blobs/{sha256}", status_code=204, openapi_extra=RAW_BODY)
async def upload_blob(sha256: Sha256, request: Request, gateway: GatewayDependency) -> None:
    async with receive_file(request) as path:
        if (blob := await run_in_threadpool(Blob.from_file, path)).sha256 != sha256:
            raise InputError(f"The file {sha256} is corrupt: its bytes do not match their hash.")
        await run_in_threadpool(gateway.store.write, blob.key, path)
