"""Supervises child processes, restarting them until a stop is requested."""

import ctypes
import logging
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

log = logging.getLogger(__name__)

CLI_COMMAND = (sys.executable, "-P", "-m", "bioinfuse.cli")
RESTART_SECONDS = 1.0
PR_SET_PDEATHSIG = 1
LIBC = ctypes.CDLL(None)


def kill_when_orphaned() -> None:
    """On Linux, request SIGKILL when the parent thread exits. SIGTERM would let a running step continue."""
    if sys.platform == "linux":
        LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def create_stop_event() -> threading.Event:
    """Create an event that SIGINT or SIGTERM sets, and SIGHUP unless `nohup` has disabled it."""
    event = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal_number != signal.SIGHUP or signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, lambda *_: event.set())
    return event


@dataclass
class ChildProcess:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str] | None = None
    log_file: Path | None = None
    process: subprocess.Popen[bytes] | None = None
    started: float = 0.0

    def start(self) -> None:
        output = self.log_file.open("ab") if self.log_file else None
        # In its own process group, so that Ctrl-C reaches only the supervisor, which stops them in order.
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
            preexec_fn=kill_when_orphaned,
        )
        self.started = time.monotonic()
        if output:
            output.close()

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None


def supervise_children(children: Sequence[ChildProcess], stop: threading.Event) -> None:
    while not stop.wait(0.2):
        for child in children:
            if not child.is_running and time.monotonic() - child.started > RESTART_SECONDS:
                log.warning("%s stopped; starting it again", child.name)
                child.start()


def stop_children(children: Sequence[ChildProcess], grace_seconds: float | None) -> None:
    """Send SIGTERM to the children, and SIGKILL to those still running after `grace_seconds`."""
    processes = [child.process for child in children if child.process]
    for process in processes:
        process.terminate()
    termination_time = time.monotonic()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(
                None
                if grace_seconds is None
                else max(0.0, termination_time + grace_seconds - time.monotonic())
            )
        process.kill()
        process.wait()
