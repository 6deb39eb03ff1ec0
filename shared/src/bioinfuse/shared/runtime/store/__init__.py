"""The object store: a local directory, or a bucket on an S3-compatible server."""

import json
import logging

import tenacity

from bioinfuse.shared.errors import NotFound, StoreError, StoreUnavailable
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store.base import Entry, Store
from bioinfuse.shared.runtime.store.filesystem import FilesystemStore
lazy from bioinfuse.shared.runtime.store.s3 import S3Store

__all__ = [
    "FORMAT",
    "RECORD_FORMAT",
    "Entry",
    "Store",
    "open_store",
    "read_format",
    "wait_for_store",
    "write_format",
]

FORMAT = 2
RECORD_FORMAT = 1  # of artifact and job records


def open_store(settings: Settings) -> Store:
    """Open or initialize the configured store. Reject one written in a newer format."""
    store: Store
    if settings.s3_endpoint:
        store = S3Store(settings)
        store.make_bucket()
    else:
        store = FilesystemStore(settings.home.expanduser() / "store")
    if (store_format := read_format(store)) is None:
        write_format(store)
    elif store_format > FORMAT:
        raise StoreError(
            f"This store has format {store_format}, and this release reads up to {FORMAT}. Upgrade bioinfuse."
        )
    return store


def read_format(store: Store) -> int | None:
    try:
        return int(json.loads(store.read("format.json"))["format"])
    except NotFound:
        return None


def write_format(store: Store) -> None:
    store.write("format.json", json.dumps({"format": FORMAT}).encode())


def wait_for_store(settings: Settings) -> Store:
    """Open the store, retrying while it is unavailable, since servers can start in any order."""
    if not settings.s3_endpoint:
        raise StoreError(
            "With a broker, the gateway and the workers share a store. Set BIOINFUSE_S3_ENDPOINT."
        )
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(StoreUnavailable),
        wait=tenacity.wait_fixed(1),
        before_sleep=tenacity.before_sleep_log(logging.getLogger(__name__), logging.WARNING),
    )
    return retrying(open_store, settings)
