"""A store in a local directory."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bioinfuse.shared.errors import NotFound, StoreError, StoreFull, is_disk_full
from bioinfuse.shared.runtime.store.base import CHUNK_BYTES, Entry, Store

# Incomplete writes go to this prefix, so that no listing includes them.
PARTIAL_PREFIX = "partial"


@contextmanager
def _translate_errors(key: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError, NotADirectoryError, IsADirectoryError:
        raise NotFound(f"The store has no {key}.") from None
    except OSError as error:
        if is_disk_full(error):
            raise StoreFull(
                "The store's disk is full. Delete some jobs and run `bioinfuse gc`, then retry."
            ) from None
        raise StoreError(f"The store's directory failed on {key}: {error.strerror}.") from None


class FilesystemStore(Store):
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        try:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._root / PARTIAL_PREFIX).mkdir(exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot make the store {root}: {error.strerror}. Set BIOINFUSE_HOME.") from None

    def get_local_path(self, key: str) -> Path:
        if any(part in ("", ".", "..") for part in key.split("/")):
            raise ValueError(f"{key!r} is not a key")
        return self._root / key

    def stream(self, key: str) -> Iterator[bytes]:
        with _translate_errors(key), self.get_local_path(key).open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")

    def write(self, key: str, data: bytes | Path) -> None:
        self._publish(key, data, os.replace)

    def create(self, key: str, data: bytes) -> bool:
        def link_if_absent(temporary_path: Path, path: Path) -> None:
            with suppress(FileExistsError):
                path.hardlink_to(temporary_path)

        self._publish(key, data, link_if_absent)
        return self._contains(key, data)

    def _publish(self, key: str, data: bytes | Path, move: Callable[[Path, Path], None]) -> None:
        path, temporary_path = self.get_local_path(key), self._root / PARTIAL_PREFIX / uuid.uuid4().hex
        with _translate_errors(key):
            try:
                temporary_path.parent.mkdir(exist_ok=True)
                if isinstance(data, Path):
                    shutil.copyfile(data, temporary_path)
                else:
                    temporary_path.write_bytes(data)
                with temporary_path.open("rb") as file:
                    os.fsync(file.fileno())
                while temporary_path.exists():
                    # A concurrent delete can prune the directory between these two calls.
                    with suppress(FileNotFoundError, FileExistsError):
                        path.parent.mkdir(parents=True, exist_ok=True)
                        move(temporary_path, path)
                        return
                raise StoreError(f"The store lost {key} while writing it.")
            finally:
                temporary_path.unlink(missing_ok=True)

    def get_size(self, key: str) -> int | None:
        path = self.get_local_path(key)
        with suppress(NotFound), _translate_errors(key):
            return path.stat().st_size if path.is_file() else None
        return None

    def list_entries(self, prefix: str, after: str = "", batch_size: int = 1000) -> Iterator[Entry]:
        try:
            with os.scandir(self.get_local_path(prefix)) as directory_entries:
                names = sorted(item.name + "/" * item.is_dir() for item in directory_entries)
        except FileNotFoundError, NotADirectoryError:
            return
        for name in names:
            key = f"{prefix}/{name}"
            if name.endswith("/"):
                yield from self.list_entries(key[:-1], after)
            elif key > after:
                with suppress(FileNotFoundError):
                    stat = (self._root / key).stat()
                    yield Entry(
                        key, stat.st_size, stat.st_mtime, f"{stat.st_ino}-{stat.st_mtime_ns}-{stat.st_size}"
                    )

    def delete(self, key: str) -> None:
        path = self.get_local_path(key)
        with _translate_errors(key):
            path.unlink(missing_ok=True)
        for parent in path.parents[: key.count("/") - 1] if "/" in key else ():
            with suppress(OSError):
                parent.rmdir()
