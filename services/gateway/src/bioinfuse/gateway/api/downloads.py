"""Artifact downloads. Only HTML written by a step is served as HTML, and only in a sandbox."""

import io
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from bioinfuse.shared.runtime.artifacts import Artifact, ArtifactRepository

REPORT_POLICY = (
    "sandbox allow-scripts allow-popups allow-popups-to-escape-sandbox; default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"
)
OUTPUT_TYPES = {".html": "text/html", ".json": "application/json", ".csv": "text/csv"}
BYTES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The bytes. A directory comes as a zip file.", "content": {"*/*": {}}}
}


def stream_artifact(artifacts: ArtifactRepository, artifact: Artifact, path: str) -> StreamingResponse:
    media_type, headers = (
        "application/octet-stream",
        {"Content-Security-Policy": "sandbox; default-src 'none'"},
    )
    if artifact.is_directory and not path:
        name, chunks = f"{artifact.name}.zip", _stream_zip(artifacts, artifact)
    else:
        name, chunks = PurePosixPath(path or artifact.name).name, artifacts.stream(artifact, path)
        blob = artifact.get_blob(path)
        headers |= {"Content-Length": str(blob.size), "ETag": f'"{blob.sha256}"'}
        if artifact.made_by and not path:
            media_type = OUTPUT_TYPES.get(PurePosixPath(name).suffix, media_type)
    if media_type == "text/html":
        headers["Content-Security-Policy"] = REPORT_POLICY
    else:
        headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    # Prefetching turns a corrupt small file into an error response. A large one is truncated instead.
    return StreamingResponse(chain([next(chunks)], chunks), media_type=media_type, headers=headers)


class _DrainableBuffer(io.RawIOBase):
    """Buffers writes until `drain` is called."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def write(self, data: Any) -> int:
        self._pending += data
        return len(data)

    def drain(self) -> bytes:
        data, self._pending = bytes(self._pending), bytearray()
        return data


def _stream_zip(artifacts: ArtifactRepository, artifact: Artifact) -> Iterator[bytes]:
    buffer = _DrainableBuffer()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in artifact.files:
            with archive.open(f"{artifact.name}/{path}", "w", force_zip64=True) as member:
                for chunk in artifacts.stream(artifact, path):
                    member.write(chunk)
                    yield buffer.drain()
    yield buffer.drain()
