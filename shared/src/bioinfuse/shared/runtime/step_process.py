"""The subprocess that executes step functions sequentially, keeping libraries and models loaded.

A separate process can be killed inside native code, and its crash does not affect the worker.
"""

import json
import os
import resource
import signal
import sys
import threading
from importlib import metadata
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from bioinfuse.shared.contracts.read_summary import READS, READS_FILE, collect_reads
from bioinfuse.shared.errors import Interrupted, UserFacingError, is_disk_full
from bioinfuse.shared.runtime.context import IMPLEMENTATIONS, StepContext
from bioinfuse.shared.runtime.logs import format_traceback
from bioinfuse.shared.runtime.plugins import import_plugins
from bioinfuse.shared.runtime.queues import QUEUES
from bioinfuse.shared.runtime.supervisor import kill_when_orphaned

STOP_FILE = "stop"


class WorkerChannel:
    """The step process's connection to its worker."""

    def __init__(self, connection: Connection) -> None:
        self.directory: Path | None = None
        self._connection = connection
        self._lock = threading.RLock()

    @property
    def stopping(self) -> bool:
        return self.directory is not None and (self.directory / STOP_FILE).exists()

    def send(self, message: dict[str, Any]) -> None:
        with self._lock:
            self._connection.send_bytes(json.dumps(message).encode())

    def request(self, message: dict[str, Any]) -> Any:
        with self._lock:
            self.send({**message, "reply": True})
            return self.receive()

    def receive(self) -> Any:
        return json.loads(self._connection.recv_bytes())


def _run_step(request: dict[str, Any], channel: WorkerChannel) -> dict[str, Any]:
    try:
        import_plugins(request["plugins"])
        if request["task"] not in IMPLEMENTATIONS:
            metadata.entry_points(group="bioinfuse.queues")[request["queue"]].load()
        contract, function = IMPLEMENTATIONS[request["task"]]
        context = StepContext(channel, Path(request["directory"]), request["digests"])
        with collect_reads() as reads:
            function(contract.model_validate(request["parameters"]), context)
        if reads:
            (context.out / READS_FILE).write_bytes(READS.dump_json(reads))
    except Interrupted:
        return {"type": "interrupted"}
    except UserFacingError as error:
        return {"type": "failed", "error": str(error)}
    except Exception as error:
        return {
            "type": "failed",
            "error": describe_error(error, QUEUES[request["queue"]]),
            "trace": format_traceback(error),
        }
    return {"type": "succeeded"}


def describe_error(error: Exception, service: str) -> str:
    if isinstance(error, ModuleNotFoundError):
        return (
            f'This step needs {error.name}, which is not installed. Run: pip install "bioinfuse[{service}]"'
        )
    if is_disk_full(error):
        return "The worker's disk is full. Free some space, or point TMPDIR at a larger disk, then retry."
    if isinstance(error, MemoryError):
        return "The step ran out of memory. Increase the worker's memory, or reduce the job's input."
    return f"The step raised {type(error).__name__}: {error}. This is a bug in bioinfuse: see the log."


def _exit_with_worker() -> None:
    kill_when_orphaned()  # effective even while native code holds the GIL

    def wait_for_worker_exit() -> None:
        os.read(sys.stdin.fileno(), 1)  # returns at EOF, when the worker exits for any reason
        os._exit(1)

    threading.Thread(target=wait_for_worker_exit, daemon=True).start()


def main() -> None:
    for signal_number in (signal.SIGINT, signal.SIGTERM):  # the worker decides when a step stops
        signal.signal(signal_number, signal.SIG_IGN)
    channel = WorkerChannel(Connection(int(sys.argv[1])))
    _exit_with_worker()
    while True:
        request = channel.receive()
        channel.directory = Path(request["directory"])
        os.chdir(channel.directory / "scratch")  # prevents a hub name from resolving to a server directory
        outcome = _run_step(request, channel)
        os.chdir("/")
        peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
            1 if sys.platform == "darwin" else 1024
        )
        channel.send({**outcome, "end": True, "peak_bytes": peak_bytes})


if __name__ == "__main__":
    main()
