"""Optimistic synchronization between writers and `gc`, on a store without locks.

`gc` modifies the `gc/` prefix when it starts and ends. A writer waits until no collection is running, writes,
and lists the prefix again. If the listing is unchanged, every later collection sees the write. Otherwise the
writer repeats its idempotent write, which restores anything that was collected.
"""

import time
from collections.abc import Callable

from bioinfuse.shared.runtime.store import Entry, Store

GC_PREFIX = "gc"
# A collection without a heartbeat for this long is dead. It aborts itself at half this timeout.
HEARTBEAT_TIMEOUT_SECONDS = 30.0


def find_running_collections(entries: list[Entry]) -> list[Entry]:
    return [
        entry
        for entry in entries
        if entry.key.endswith(".running") and time.time() - entry.modified < HEARTBEAT_TIMEOUT_SECONDS
    ]


def wait_for_gc(store: Store) -> list[Entry]:
    while find_running_collections(entries := list(store.list_entries(GC_PREFIX))):
        time.sleep(0.1)
    return entries


def write_with_gc_retry[T](
    store: Store, write: Callable[[], T], initial_entries: list[Entry] | None = None
) -> T:
    """Call `write` until no collection overlaps it. `initial_entries` is an earlier `wait_for_gc` result."""
    before = wait_for_gc(store) if initial_entries is None else initial_entries
    while True:
        result = write()
        after = wait_for_gc(store)
        if after == before:
            return result
        before = after
