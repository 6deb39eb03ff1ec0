"""Gateways and servers for the platform's tests."""

import json
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from bioinfuse.client import Client
from bioinfuse.gateway.jobs.lifecycle import Gateway
from bioinfuse.gateway.launcher.local_workers import LocalDispatcher
from bioinfuse.gateway.launcher.server import create_listener, serve_in_background
from bioinfuse.gateway.launcher.up import Stack, reserve_port
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import open_store
from bioinfuse.shared.runtime.supervisor import CLI_COMMAND

PLUGIN = "tests.support.toy"


def wait_until(condition, seconds=90):
    """Return the first truthy value of `condition()`. The timeout only detects a hung test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def find_free_ports(count):
    with ExitStack() as reservations:
        return [reservations.enter_context(reserve_port()).getsockname()[1] for _ in range(count)]


def find_free_port():
    return find_free_ports(1)[0]


def read_run_log(path):
    return path.read_text().splitlines() if path.exists() else []


def has_exited(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def run_cli(*arguments, **options):
    return subprocess.run([*CLI_COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def get_stack_settings(stack):
    return Settings(
        **{name.removeprefix("BIOINFUSE_").lower(): value for name, value in stack.settings.items()}
    )


@dataclass
class GatewayHarness:
    gateway: Gateway
    url: str
    http: httpx.Client
    client: Client

    @property
    def root(self) -> Path:
        return self.gateway.settings.home / "store"

    def run(self, **fields):
        return self.client.run({"kind": "toy", **fields}, progress=False)

    def submit(self, **fields):
        return self.client.submit({"kind": "toy", **fields})

    def upload(self, data, name="data.txt"):
        return "artifact:" + self.http.post("/v1/artifacts", params={"name": name}, content=data).json()["id"]

    def store_contains(self, text):
        return any(text in path.read_bytes() for path in self.root.rglob("*") if path.is_file())


@contextmanager
def serve_test_gateway(home, **overrides):
    """A gateway with its own workers and the toy plugin, on a real port."""
    settings = Settings(home=home, plugins=PLUGIN, slots=2, **overrides)
    store = open_store(settings)
    gateway = Gateway(settings, store, LocalDispatcher(settings, store))
    with (
        serve_in_background(gateway, create_listener("127.0.0.1", 0)) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=120) as http,
        Client(url, overrides.get("api_key")) as client,
    ):
        yield GatewayHarness(gateway, url, http, client)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    with serve_test_gateway(tmp_path_factory.mktemp("toy")) as gateway:
        yield gateway


@contextmanager
def run_test_stack(directory, queues=None, **environment):
    """Real Redis and MinIO and, if queues are named, the gateway and a worker process for each."""
    stack = Stack(directory, environment={"BIOINFUSE_PLUGINS": PLUGIN, **environment})
    try:
        stack.start_servers()
        if queues is not None:
            stack.start_services(queues, flower=False)
        stack.wait_until_ready()
        yield stack
    finally:
        stack.stop(grace_seconds=2)


def read_log_records(path):
    return [json.loads(line) for line in path.read_text().splitlines() if line.startswith("{")]
