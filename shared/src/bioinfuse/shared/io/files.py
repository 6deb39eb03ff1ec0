"""Opens a user's file as bytes or text, decompressing it if necessary."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import bz2, gzip, zstd
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from bioinfuse.shared.errors import InputError

MAX_UNPACKED_BYTES = 16 * 2**30
BUFFER_BYTES = 2**16

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
_CORRUPTION_ERRORS = (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, zstd.ZstdError)
# Office documents are zip files too. They are passed on whole.
_OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}


def get_uncompressed_name(path: Path) -> Path:
    """Return the content's file name in lower case: `a.csv` for `A.CSV.gz`, or for a zip file of `a.csv`."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return Path(PurePosixPath(_find_only_member(archive, path.name).filename).name.lower())
    return Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name.lower()))


def _find_only_member(archive: zipfile.ZipFile, source: str) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not re.search(r"(^|/)(__MACOSX/|\.[^./])", member.filename)
    ]
    if len(members) != 1:
        names = ", ".join(member.filename for member in members[:5])
        raise InputError(
            f"{source}: the zip file holds {len(members)} files ({names}). Extract it, and give the file "
            "to read."
        )
    if members[0].flag_bits & 1:
        raise InputError(f"{source}: the zip file is encrypted. Extract it, and give the file to read.")
    return members[0]


class _LimitedReader(io.RawIOBase):
    """Wraps a decompressing stream to enforce a size limit and to report corruption as an `InputError`."""

    def __init__(self, stream: Any, source: str, limit: int) -> None:
        self._stream, self._source, self._limit = stream, source, limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            byte_count: int = self._stream.readinto(buffer)
        except _CORRUPTION_ERRORS as error:
            raise _describe_corruption(self._source, error) from None
        if self._stream.tell() > self._limit:
            raise InputError(
                f"{self._source}: unpacks to more than the limit of {self._limit:,} bytes. Split the file."
            )
        return byte_count


def _describe_corruption(source: str, error: Exception) -> InputError:
    return InputError(
        f"{source}: the compressed file is damaged or cut off ({error}). Download or compress it again."
    )


def _open_decompressor(stream: io.BufferedReader, source: str, resources: ExitStack) -> Any | None:
    signature = stream.peek(8)
    if signature.startswith(b"PK\x03\x04"):
        try:
            archive = resources.enter_context(zipfile.ZipFile(stream))
            if _OFFICE_MEMBERS.isdisjoint(archive.namelist()):
                return resources.enter_context(archive.open(_find_only_member(archive, source)))
        except (zipfile.BadZipFile, NotImplementedError) as error:
            raise _describe_corruption(source, error) from None
        stream.seek(0)
    for pattern, decompress in _DECOMPRESSORS.items():
        if re.match(pattern, signature):
            return resources.enter_context(decompress(stream))
    return None


@contextmanager
def open_bytes(path: Path, limit: int = MAX_UNPACKED_BYTES) -> Iterator[io.BufferedReader]:
    """Open a plain, gzip, bzip2, xz or zstd file, or a zip file of one file, whatever its name."""
    with ExitStack() as resources:
        stream = resources.enter_context(path.open("rb", buffering=BUFFER_BYTES))
        assert isinstance(stream, io.BufferedReader)
        if decompressor := _open_decompressor(stream, path.name, resources):
            yield io.BufferedReader(_LimitedReader(decompressor, path.name, limit), BUFFER_BYTES)
        elif path.stat().st_size > limit:
            raise InputError(f"{path.name}: larger than the limit of {limit:,} bytes. Split the file.")
        else:
            yield stream


@contextmanager
def open_text(path: Path, limit: int = MAX_UNPACKED_BYTES, newline: str | None = None) -> Iterator[IO[str]]:
    """Open the file as UTF-8 text without its byte-order mark. `newline` is as for `open`."""
    with open_bytes(path, limit) as stream:
        try:
            yield io.TextIOWrapper(stream, encoding="utf-8-sig", newline=newline)
        except UnicodeDecodeError as error:
            raise InputError(
                f"{path.name}: the text is not UTF-8 (found the byte 0x{error.object[error.start]:02X}). "
                'Save it again with the encoding "UTF-8".'
            ) from None


def read_text(path: Path, limit: int = MAX_UNPACKED_BYTES) -> str:
    with open_text(path, limit) as stream:
        return stream.read()
