"""`bioinfuse up`: Redis, MinIO, the workers, Flower and the gateway, as processes on loopback."""

import json
import os
import secrets
import shlex
import socket
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from itertools import chain, repeat
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from bioinfuse.shared.errors import InputError, UserFacingError
from bioinfuse.shared.runtime.conda import fetch_program
from bioinfuse.shared.runtime.queues import OVERFLOW_QUEUE, QUEUES
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.supervisor import (
    CLI_COMMAND,
    ChildProcess,
    create_stop_event,
    stop_children,
    supervise_children,
)

HOST = "127.0.0.1"
FLOWER_PORT = 5555
START_SECONDS = 180.0
WORKER_GRACE_SECONDS = 20.0


def reserve_port(*preferred_ports: int) -> socket.socket:
    """Reserve the first free one of `preferred_ports`, or else an ephemeral port, until the socket is closed.

    The reservation is a UDP socket of the same number. Other stacks see it, and the TCP server can still
    bind.
    """
    for port in chain(filter(None, preferred_ports), repeat(0, 100)):
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            with socket.create_server((HOST, port)) as listener:
                reservation.bind(listener.getsockname())
            return reservation
        except OSError:
            reservation.close()
    raise UserFacingError(f"There is no free port on {HOST}.")


def _write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text, encoding="utf-8")


class Stack:
    """The processes of `up`, by name. Their data, logs and secrets persist in `directory`."""

    def __init__(self, directory: Path, port: int = 0, environment: Mapping[str, str] | None = None) -> None:
        self.directory = directory = directory.absolute()
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        (directory / "logs").mkdir(exist_ok=True)
        if not (directory / "secrets.json").exists():
            generated = {name: secrets.token_hex(20) for name in ("redis", "minio", "flower")}
            _write_private(directory / "secrets.json", json.dumps(generated))
        self.secrets: dict[str, str] = json.loads((directory / "secrets.json").read_bytes())
        self._reservations = ExitStack()
        self._ports = self._reserve_ports(port)
        gateway, flower, redis, minio = self._ports.values()
        self.url = f"http://{HOST}:{gateway}"
        self.settings = {
            "BIOINFUSE_BROKER_URL": f"redis://:{self.secrets['redis']}@{HOST}:{redis}/0",
            "BIOINFUSE_S3_ENDPOINT": f"http://{HOST}:{minio}",
            "BIOINFUSE_S3_ACCESS_KEY": "bioinfuse",
            "BIOINFUSE_S3_SECRET_KEY": self.secrets["minio"],
            "BIOINFUSE_FLOWER_URL": f"http://{HOST}:{flower}",
            "BIOINFUSE_FLOWER_PASSWORD": self.secrets["flower"],
        }
        _write_private(
            directory / "env", "".join(f"export {k}={shlex.quote(v)}\n" for k, v in self.settings.items())
        )
        self.environment = {**os.environ, **self.settings, **(environment or {})}
        self.children: dict[str, ChildProcess] = {}

    def _reserve_ports(self, gateway_port: int) -> dict[str, int]:
        """Reuse the previous start's ports, so that workers added by hand reconnect."""
        path, ports = self.directory / "ports.json", {}
        previous = json.loads(path.read_bytes()) if path.exists() else {}
        defaults = {
            "gateway": gateway_port,
            "flower": FLOWER_PORT if gateway_port else 0,
            "redis": 0,
            "minio": 0,
        }
        for name, default in defaults.items():
            reservation = self._reservations.enter_context(reserve_port(default, previous.get(name, 0)))
            ports[name] = reservation.getsockname()[1]
        if gateway_port not in (0, ports["gateway"]):
            self._reservations.close()
            raise InputError(f"Port {gateway_port} is in use. Choose another with --port.")
        for name in ("redis", "minio"):
            if previous.get(name, ports[name]) != ports[name]:
                print(
                    f"Port {previous[name]} is in use, so {name} moves. Restart any added workers.",
                    file=sys.stderr,
                )
        _write_private(path, json.dumps(ports))
        return ports

    def add(self, name: str, *command: str | Path, **environment: str) -> ChildProcess:
        child = ChildProcess(
            name,
            list(map(str, command)),
            self.environment | environment,
            self.directory / "logs" / f"{name}.log",
        )
        self.children[name] = child
        child.start()
        return child

    def add_worker(self, queue: str, name: str | None = None) -> ChildProcess:
        return self.add(name or queue, *CLI_COMMAND, "worker", QUEUES.get(queue, queue), "--queue", queue)

    def start_servers(self) -> None:
        redis, minio = fetch_program("redis-server", "redis-server"), fetch_program("minio-server", "minio")
        # Redis is only the broker, so persistence is off. The password stays off the command line.
        lines = [
            f"bind {HOST}",
            f"port {self._ports['redis']}",
            f"requirepass {self.secrets['redis']}",
            'save ""',
        ]
        _write_private(
            self.directory / "redis.conf",
            "\n".join([*lines, f"dir {json.dumps(str(self.directory), ensure_ascii=False)}", ""]),
        )
        self.add("redis", redis, self.directory / "redis.conf")
        self.add(
            "minio",
            *(minio, "server", self.directory / "minio", "--address", f"{HOST}:{self._ports['minio']}"),
            *("--certs-dir", self.directory / "certs", "--quiet", "--anonymous"),
            MINIO_ROOT_USER=self.settings["BIOINFUSE_S3_ACCESS_KEY"],
            MINIO_ROOT_PASSWORD=self.secrets["minio"],
            MINIO_BROWSER="off",
            MINIO_UPDATE="off",  # disables the update check at startup
        )

    def start_services(
        self, queues: Iterable[str] = (*QUEUES, OVERFLOW_QUEUE), *, flower: bool = True
    ) -> None:
        self.add("gateway", *CLI_COMMAND, "serve", "--host", HOST, "--port", str(self._ports["gateway"]))
        for queue in queues:
            self.add_worker(queue)
        if flower:
            self.add("flower", *CLI_COMMAND, "flower", "--host", HOST, "--port", str(self._ports["flower"]))

    def wait_until_ready(self, stop: threading.Event | None = None) -> None:
        deadline = time.monotonic() + START_SECONDS
        key = self.environment.get("BIOINFUSE_API_KEY")
        with httpx.Client(headers={"Authorization": f"Bearer {key}"} if key else {}, trust_env=False) as http:
            while not self._is_ready(http) and not (stop and stop.is_set()):
                for child in self.children.values():
                    if not child.is_running:
                        log_tail = (
                            child.log_file.read_text(errors="replace").splitlines()[-5:]
                            if child.log_file
                            else []
                        )
                        raise UserFacingError(
                            "\n".join([f"{child.name} did not start. From {child.log_file}:", *log_tail])
                        )
                if time.monotonic() > deadline:
                    raise UserFacingError(
                        f"Not ready after {START_SECONDS:.0f} s. See {self.directory / 'logs'}."
                    )
                time.sleep(0.1)

    def _is_ready(self, http: httpx.Client) -> bool:
        with suppress(httpx.HTTPError):
            http.get(f"{self.settings['BIOINFUSE_S3_ENDPOINT']}/minio/health/cluster").raise_for_status()
            if "flower" in self.children:
                http.get(f"{self.settings['BIOINFUSE_FLOWER_URL']}/healthcheck").raise_for_status()
            if "gateway" not in self.children:
                return True
            queues = http.get(f"{self.url}/v1/queues").raise_for_status().json()["queues"]
            served = {queue["name"] for queue in queues if queue["workers"]}
            return served >= self.children.keys() & {*QUEUES, OVERFLOW_QUEUE}
        return False

    def stop(self, grace_seconds: float = WORKER_GRACE_SECONDS) -> None:
        """Stop the workers first, since they need the servers to finish or checkpoint their steps."""
        servers = [child for name, child in self.children.items() if name in ("redis", "minio")]
        stop_children([child for child in self.children.values() if child not in servers], grace_seconds)
        stop_children(servers, grace_seconds)
        self._reservations.close()


def run_stack(port: int) -> None:
    directory = Settings().home.expanduser() / "up"
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"`bioinfuse up` is already running on {directory}.") from None
    with lock:
        stack, stop = Stack(directory, port), create_stop_event()
        try:
            print(
                "Starting. Redis and MinIO are fetched on first use, unless they are on the PATH.",
                file=sys.stderr,
            )
            stack.start_servers()
            stack.start_services()
            stack.wait_until_ready(stop)
            if not stop.is_set():
                print(_format_addresses(stack), flush=True)
            supervise_children(list(stack.children.values()), stop)
        finally:
            print("Stopping. Unfinished jobs resume at the next start.", file=sys.stderr)
            stack.stop()


def _format_addresses(stack: Stack) -> str:
    settings, password = stack.settings, stack.secrets["flower"]
    return "\n".join(
        [
            f"Gateway  {stack.url}  (console; API at /docs)",
            f"Flower   {settings['BIOINFUSE_FLOWER_URL']}  (user bioinfuse, password {password})",
            f"MinIO    {settings['BIOINFUSE_S3_ENDPOINT']}",
            f"Redis    redis://{settings['BIOINFUSE_BROKER_URL'].partition('@')[2]}",
            f"Logs     {stack.directory / 'logs'}",
            "",
            f"Submit jobs:  export BIOINFUSE_URL={stack.url}",
            f"Add a worker: . {shlex.quote(str(stack.directory / 'env'))} && bioinfuse worker text-miner",
            "Ctrl-C stops everything.",
        ]
    )
