"""The object store interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bioinfuse.shared.errors import NotFound

CHUNK_BYTES = 2**20


class Entry(NamedTuple):
    key: str
    size: int
    modified: float
    version: str  # changes whenever the object does


class Store(ABC):
    """Objects under `/`-separated keys, with atomic writes and read-after-write consistency.

    Reading a missing key raises `NotFound`; every other failure raises `StoreError`.
    """

    @abstractmethod
    def stream(self, key: str) -> Iterator[bytes]: ...

    @abstractmethod
    def write(self, key: str, data: bytes | Path) -> None: ...

    @abstractmethod
    def create(self, key: str, data: bytes) -> bool:
        """Atomically write `data` unless the key exists, and return whether the key now holds `data`.

        Repeating a call is therefore safe, and competing writers must write different bytes.
        """

    def _contains(self, key: str, data: bytes) -> bool:
        try:
            return self.read(key) == data
        except NotFound:
            return False

    @abstractmethod
    def get_size(self, key: str) -> int | None:
        """The object's size, or None if it is absent."""

    @abstractmethod
    def list_entries(self, prefix: str, after: str = "", batch_size: int = 1000) -> Iterator[Entry]:
        """Yield the objects under `prefix/` whose keys sort after `after`, in key order."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove an object, if it is there."""

    def read(self, key: str) -> bytes:
        return b"".join(self.stream(key))

    def get_local_path(self, key: str) -> Path | None:
        """Return the object's local path, or None for a remote store."""
        return None

    def delete_prefix(self, prefix: str) -> None:
        for entry in list(self.list_entries(prefix)):
            self.delete(entry.key)
