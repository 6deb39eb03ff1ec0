"""An in-process gateway with its own workers, for a client without a URL."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import SecretStr

from bioinfuse.gateway.jobs.lifecycle import Gateway
from bioinfuse.gateway.launcher.local_workers import LocalDispatcher
from bioinfuse.gateway.launcher.server import create_listener, serve_in_background
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import open_store


@contextmanager
def run_embedded_gateway(home: Path | None, working: bool) -> Iterator[tuple[str, str]]:
    """Yield the gateway's URL and API key. If `working`, it runs the jobs that its client requests."""
    key = secrets.token_urlsafe(32)  # other users of this machine can reach the port too
    settings = Settings()
    settings = settings.model_copy(update={"api_key": SecretStr(key), "home": home or settings.home})
    if not settings.debug:
        logging.getLogger("celery").setLevel(logging.CRITICAL)
    store = open_store(settings)
    gateway = Gateway(settings, store, LocalDispatcher(settings, store, working=working))
    with serve_in_background(gateway, create_listener("127.0.0.1", 0)) as url:
        yield url, key
