"""`bioinfuse worker`: consumes one service's queues."""

import json
import multiprocessing
import os
import socket
import tempfile
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import redis
from celery import signals
from celery.worker import state

from bioinfuse.shared.errors import InputError, StoreError
from bioinfuse.shared.runtime.attempt import WorkerContext
from bioinfuse.shared.runtime.broker import create_redis_app, get_broker_url, get_lease_key, get_workers_key
from bioinfuse.shared.runtime.dispatch import RedisDispatcher, get_libraries_key
from bioinfuse.shared.runtime.keys import read_libraries
from bioinfuse.shared.runtime.logs import configure_json_logging
from bioinfuse.shared.runtime.queues import OVERFLOW_QUEUE, QUEUES, SERVICES
from bioinfuse.shared.runtime.scratch import remove_abandoned_directories
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import wait_for_store
from bioinfuse.shared.runtime.supervisor import (
    CLI_COMMAND,
    ChildProcess,
    create_stop_event,
    stop_children,
    supervise_children,
)
from bioinfuse.shared.runtime.tasks import create_worker_context, register_tasks

LEASE_SECONDS = 3.0


class SharedFlag:
    """Set in the main process's signal handler and read in its pool process, so it takes no lock."""

    def __init__(self) -> None:
        self._value = multiprocessing.RawValue("b", 0)

    def set(self, **_: Any) -> None:
        self._value.value = 1

    def is_set(self) -> bool:
        return bool(self._value.value)


def run_worker(service: str, queue: str | None = None) -> None:
    """Consume `queue`, or each of the service's queues in its own process, one step at a time."""
    if service not in SERVICES and service != OVERFLOW_QUEUE:
        raise InputError(f'There is no service "{service}". The services are {", ".join(SERVICES)}.')
    queues = SERVICES.get(service, (OVERFLOW_QUEUE,))
    if queue and queue not in queues:
        raise InputError(f'{service} has no queue "{queue}". Its queues are {", ".join(queues)}.')
    settings = Settings()
    get_broker_url(settings)
    configure_json_logging()
    if queue or len(queues) == 1:
        _consume_queue(settings, queue or queues[0])
        return
    children = [ChildProcess(name, [*CLI_COMMAND, "worker", service, "--queue", name]) for name in queues]
    stop = create_stop_event()
    for child in children:
        child.start()
    supervise_children(children, stop)
    stop_children(children, grace_seconds=None)


def _consume_queue(settings: Settings, queue: str) -> None:
    name = f"{queue}@{socket.gethostname()}-{os.getpid()}"
    threading.Thread(target=_renew_leases, args=(settings, queue, name), daemon=True).start()
    store = wait_for_store(settings)
    if queue in QUEUES:
        with suppress(StoreError):  # then this queue's cached steps need a worker
            store.write(get_libraries_key(queue), json.dumps(read_libraries(queue)).encode())
    stopping = SharedFlag()

    @cache  # created after the fork, so that no connection is shared
    def get_context() -> WorkerContext:
        store = wait_for_store(settings)
        return create_worker_context(settings, store, RedisDispatcher(settings, store, app), stopping)

    app = create_redis_app(settings, queue)
    app.set_default()
    register_tasks(app, settings, get_context)
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_shutting_down.connect(stopping.set, weak=False)
    # With a concurrency above 1, a Redis restart crashes Celery's worker.
    worker = app.Worker(
        hostname=name,
        queues=[queue],
        concurrency=1,
        pool="prefork",
        without_mingle=True,
        without_gossip=True,
        quiet=True,
    )
    worker.start()
    with suppress(redis.RedisError):
        redis.Redis.from_url(get_broker_url(settings), socket_timeout=2, retry=None).zrem(
            get_workers_key(queue), name
        )
    raise SystemExit(worker.exitcode)


def _renew_leases(settings: Settings, queue: str, name: str) -> None:
    """Renew the leases of running messages, and touch the liveness probe's file."""
    client = redis.Redis.from_url(get_broker_url(settings), socket_timeout=2, socket_connect_timeout=2)
    liveness_file = Path(tempfile.gettempdir()) / f"bioinfuse-{queue}.alive"
    while True:
        with suppress(OSError):
            liveness_file.touch()
        remove_abandoned_directories()
        with suppress(redis.RedisError, RuntimeError):  # the set may change while it is read
            client.zadd(get_workers_key(queue), {name: time.time()})
            client.zremrangebyscore(get_workers_key(queue), 0, time.time() - 60)
            if tags := {
                request.message.delivery_tag: time.time() for request in list(state.reserved_requests)
            }:
                client.zadd(get_lease_key(queue), tags, xx=True)
        time.sleep(LEASE_SECONDS)
