"""`bioinfuse serve`: the gateway, on Redis if one is set and with workers of its own if not."""

import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from bioinfuse.gateway.api.app import create_app
from bioinfuse.gateway.api.auth_middleware import is_loopback
from bioinfuse.gateway.jobs.lifecycle import Gateway
from bioinfuse.gateway.jobs.recovery import Recovery
from bioinfuse.gateway.launcher.local_workers import LocalDispatcher
from bioinfuse.shared.errors import InputError, UserFacingError
from bioinfuse.shared.runtime.broker import get_broker_url
from bioinfuse.shared.runtime.dispatch import Dispatcher, RedisDispatcher
from bioinfuse.shared.runtime.logs import configure_json_logging
from bioinfuse.shared.runtime.scratch import remove_abandoned_directories
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import open_store, wait_for_store
from bioinfuse.shared.runtime.supervisor import create_stop_event

STEP_GRACE_SECONDS = 20.0


def create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # avoids Nagle's 40 ms delay
    return listener


@contextmanager
def serve_in_background(gateway: Gateway, listener: socket.socket) -> Iterator[str]:
    """Serve HTTP from a background thread and yield the URL. The workers stop when the block exits."""
    app = create_app(gateway)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=65,
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    host, port = listener.getsockname()[:2]
    remove_abandoned_directories()
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise UserFacingError("The gateway did not start.")
            time.sleep(0.002)
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        app.state.events.close()
        server.should_exit = True
        gateway.dispatcher.close()
        if server.server_state.tasks:
            thread.join()


def serve_gateway(host: str, port: int) -> None:
    settings = Settings()
    if not (settings.api_key or is_loopback(host)):
        raise InputError(
            f"Serving on {host} would open patients' records to the network. Set BIOINFUSE_API_KEY first."
        )
    configure_json_logging()
    dispatcher: Dispatcher
    if settings.broker_url:
        get_broker_url(settings)
        store = wait_for_store(settings)
        dispatcher = RedisDispatcher(settings, store)
    else:
        store = open_store(settings)
        dispatcher = LocalDispatcher(settings, store, grace_seconds=STEP_GRACE_SECONDS)
    gateway = Gateway(settings, store, dispatcher)
    stop = create_stop_event()
    with serve_in_background(gateway, create_listener(host, port)) as url:
        print(f"bioinfuse is at {url}", file=sys.stderr, flush=True)
        threading.Thread(target=Recovery(gateway).run, args=(stop,), daemon=True).start()
        stop.wait()
