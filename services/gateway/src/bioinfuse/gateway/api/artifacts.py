"""/v1/artifacts"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from bioinfuse.gateway.api.dependencies import Caller, GatewayDependency
from bioinfuse.gateway.api.downloads import BYTES, stream_artifact
from bioinfuse.shared.errors import NotFound, StoreError
from bioinfuse.shared.runtime.artifacts import Artifact, ArtifactRepository, Blob, check_path
from bioinfuse.shared.runtime.scratch import create_scratch_directory

router = APIRouter(prefix="/v1/artifacts", tags=["artifacts"])

RAW_BODY = {
    "requestBody": {
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    }
}


class DirectoryRequest(BaseModel):
    name: str
    files: dict[str, Blob] = Field(
        min_length=1, max_length=10_000, description="By path within the directory."
    )
    keep: bool = Field(default=True, description="Keep it until it is deleted, though no job refers to it.")


class ArtifactView(Artifact, frozen=True):
    lineage: list[Artifact] = Field(
        description="Every artifact that this one was made from, back to the uploads."
    )


@asynccontextmanager
async def receive_file(request: Request) -> AsyncIterator[Path]:
    """Write the request's body to a temporary file, and yield its path."""
    with create_scratch_directory() as directory:
        try:
            with (directory / "upload").open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
        except OSError as error:
            raise StoreError(
                f"The gateway could not hold the upload: {error.strerror}. Nothing was stored."
            ) from None
        yield directory / "upload"


@router.post("", status_code=201, openapi_extra=RAW_BODY)
async def upload_file(
    request: Request,
    response: Response,
    gateway: GatewayDependency,
    caller: Caller,
    name: Annotated[str, Query(description="The file's name.")],
    transient: Annotated[
        bool,
        Query(
            description="The next job that uses the file takes over all its transient uploads, and not "
            "just one."
        ),
    ] = False,
) -> Artifact:
    """Store the body as a file. The same name and bytes give the same id."""
    check_path(name, nested=False)
    async with receive_file(request) as path:
        artifact = await run_in_threadpool(gateway.access.add_file, path, name, caller, transient=transient)
    response.headers["Location"] = f"/v1/artifacts/{artifact.id}"
    return artifact


@router.post("/folders", status_code=201)
def create_directory(directory: DirectoryRequest, gateway: GatewayDependency, caller: Caller) -> Artifact:
    """Create a directory, such as a model, from uploaded files. A 409 lists the files to upload first."""
    return gateway.access.add_directory(directory.name, directory.files, caller, keep=directory.keep)


@router.get("/{artifact_id}")
def get_artifact(
    artifact_id: str, gateway: GatewayDependency, caller: Caller, lineage: bool = True
) -> ArtifactView:
    artifact = gateway.access.get(artifact_id, caller)
    return ArtifactView(
        **dict(artifact), lineage=_list_ancestors(gateway.artifacts, artifact) if lineage else []
    )


@router.get("/{artifact_id}/content", response_class=StreamingResponse, responses=BYTES)
def download_content(
    artifact_id: str,
    gateway: GatewayDependency,
    caller: Caller,
    path: Annotated[str, Query(description="One file of a directory.")] = "",
) -> StreamingResponse:
    return stream_artifact(gateway.artifacts, gateway.access.get(artifact_id, caller), path)


@router.delete("/{artifact_id}", status_code=204)
def delete_upload(artifact_id: str, gateway: GatewayDependency, caller: Caller) -> None:
    """Release an upload. It is unreadable, and `gc` frees it, once no job refers to it."""
    gateway.access.delete_upload(artifact_id, caller)


def _list_ancestors(artifacts: ArtifactRepository, artifact: Artifact) -> list[Artifact]:
    lineage, seen = [artifact], set()
    for child in lineage:
        for parent in child.made_by.inputs.values() if child.made_by else ():
            if parent not in seen:
                seen.add(parent)
                try:
                    lineage.append(artifacts.get_cached(parent))
                except NotFound:
                    continue
    return lineage[1:]
