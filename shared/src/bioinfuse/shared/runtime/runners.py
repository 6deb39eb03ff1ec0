"""The worker's pool of step processes."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

from bioinfuse.shared.runtime.cpus import get_thread_environment
from bioinfuse.shared.runtime.jobs import PlannedStep
from bioinfuse.shared.runtime.settings import Settings

# A step process whose peak memory exceeds this is not reused, which releases its memory.
MAX_REUSABLE_PROCESS_BYTES = 3 * 2**29


@dataclass(frozen=True)
class Outcome:
    state: Literal["succeeded", "failed", "interrupted", "crashed"]
    error: str | None = None
    trace: str | None = None  # set only for internal errors
    peak_bytes: int = 0


class Runner:
    def __init__(self, settings: Settings, gpu: str | None = None) -> None:
        self._plugins = settings.plugins
        # Libraries print warnings that can quote a patient's values.
        output = sys.__stderr__ if settings.debug else subprocess.DEVNULL
        environment = {**get_thread_environment(), "MPLBACKEND": "agg", **os.environ}
        environment["BIOINFUSE_CACHE"] = str(settings.cache.absolute())
        if gpu:
            environment["CUDA_VISIBLE_DEVICES"] = gpu
        parent_socket, child_socket = socket.socketpair()
        with child_socket:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "bioinfuse.shared.runtime.step_process",
                    str(child_socket.fileno()),
                ],
                pass_fds=[child_socket.fileno()],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=environment,
            )
        self._connection = Connection(parent_socket.detach())

    def run(
        self,
        step: PlannedStep,
        digests: Mapping[str, str],
        directory: Path,
        handle_message: Callable[[dict[str, Any]], Any],
    ) -> Outcome:
        """Run a step in `directory`, passing each of its messages to `handle_message`."""
        for name in ("out", "scratch"):
            (directory / name).mkdir()
        self._send({**dict(step), "digests": digests, "directory": str(directory), "plugins": self._plugins})
        while message := self._receive():
            if message.get("end"):
                error = message.get("error") and _strip_scratch_paths(message["error"], directory)
                return Outcome(message["type"], error, message.get("trace"), message["peak_bytes"])
            reply = handle_message(message)
            if message.get("reply"):
                self._send(reply)
        exit_code = self._process.wait()
        return Outcome(
            "crashed", signal.Signals(-exit_code).name if exit_code < 0 else f"exit code {exit_code}"
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def read_memory_mb(self) -> float:
        """Return the process's resident memory without mapped files, or 0 where there is no /proc."""
        with suppress(OSError, IndexError):
            return (
                int(Path(f"/proc/{self._process.pid}/status").read_text().split("RssAnon:")[1].split()[0])
                / 1024
            )
        return 0

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._connection.close()
        if self._process.stdin:
            self._process.stdin.close()

    def _send(self, message: Any) -> None:
        with suppress(OSError):  # the next read detects a dead process
            self._connection.send_bytes(json.dumps(message).encode())

    def _receive(self) -> Any:
        with suppress(EOFError, OSError):
            return json.loads(self._connection.recv_bytes())


def get_input_directory(directory: Path, digest: str) -> Path:
    return directory / "in" / digest


def _strip_scratch_paths(message: str, directory: Path) -> str:
    for inputs in (directory / "in").glob("*"):
        message = message.replace(f"{inputs}/", "")
    return message.replace(f"{directory}/", "")[:4000]


class RunnerPool:
    """Idle step processes by queue. Different services never share a process."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._idle: dict[str, list[Runner]] = defaultdict(list)
        self._all: set[Runner] = set()
        self._lock = threading.Lock()

    @contextmanager
    def acquire(self, queue: str, gpu: str | None = None) -> Iterator[Runner]:
        with self._lock:
            while self._idle[queue] and not self._idle[queue][-1].is_alive:
                self._discard(self._idle[queue].pop())
            runner = self._idle[queue].pop() if self._idle[queue] and not gpu else Runner(self._settings, gpu)
            self._all.add(runner)
        try:
            yield runner
        except BaseException:
            runner.kill()  # it may be in the middle of a step
            raise
        finally:
            with self._lock:
                if runner.is_alive:
                    self._idle[queue].append(runner)
                else:
                    self._discard(runner)

    def kill_all(self) -> None:
        with self._lock:
            for runner in self._all:
                runner.kill()
            for idle in self._idle.values():
                while idle:
                    self._discard(idle.pop())

    def _discard(self, runner: Runner) -> None:
        self._all.discard(runner)
        runner.close()
