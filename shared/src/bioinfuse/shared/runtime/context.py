"""The runtime interface of step functions."""

import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, cast

from bioinfuse.shared.contracts.base import Ref, Step

MAX_CACHED_MODELS = 4
PROGRESS_INTERVAL_SECONDS = 0.1

type StepFunction[S: Step] = Callable[[S, StepContext], None]

IMPLEMENTATIONS: dict[str, tuple[type[Step], StepFunction[Any]]] = {}
_model_cache: OrderedDict[tuple[str, object], object] = OrderedDict()


def implements[S: Step](contract: type[S]) -> Callable[[StepFunction[S]], StepFunction[S]]:
    """Bind a function to a step's contract."""

    def register(function: StepFunction[S]) -> StepFunction[S]:
        IMPLEMENTATIONS[contract.get_task_name()] = (contract, function)
        return function

    return register


class Supervisor(Protocol):
    """The step's channel to its worker. Only the worker accesses the store."""

    @property
    def stopping(self) -> bool: ...

    def send(self, message: dict[str, Any]) -> None: ...

    def request(self, message: dict[str, Any]) -> Any: ...


class StepContext:
    """Each file or directory that a step writes to `out` becomes an output of that name."""

    def __init__(self, supervisor: Supervisor, directory: Path, digests: Mapping[str, str]) -> None:
        self.out = directory / "out"
        self.scratch = directory / "scratch"
        self._supervisor = supervisor
        self._digests = digests
        self._last_progress_time = 0.0

    def path(self, ref: Ref) -> Path:
        """Return an input as a read-only local file or directory under its original name."""
        return Path(self._supervisor.request({"type": "path", "ref": ref}))

    def load[T](self, ref: Ref, loader: Callable[[Path], T]) -> T:
        """Return `loader(path)`, cached in memory for later steps. The files last only for this step."""
        key = (self._digests[ref], loader)
        if key not in _model_cache:
            _model_cache[key] = loader(self.path(ref))
            if len(_model_cache) > MAX_CACHED_MODELS:
                _model_cache.popitem(last=False)
        _model_cache.move_to_end(key)
        return cast(T, _model_cache[key])

    def progress(self, fraction: float, note: str = "") -> None:
        """Report progress. Calls are rate-limited, so this may be called in a loop."""
        if time.monotonic() - self._last_progress_time >= PROGRESS_INTERVAL_SECONDS:
            self._last_progress_time = time.monotonic()
            self._supervisor.send({"type": "progress", "fraction": float(fraction), "note": note})

    def log(self, text: str) -> None:
        """Add a line to the job's log. Never log a patient's values."""
        self._supervisor.send({"type": "log", "text": text})

    def save_checkpoint(self, directory: Path) -> None:
        """Store a copy of `directory`, replacing this step's previous checkpoint."""
        self._supervisor.request({"type": "save_checkpoint", "directory": str(directory)})

    def checkpoint(self) -> Path | None:
        """Return the latest checkpoint saved by an unfinished attempt at this step."""
        directory = self._supervisor.request({"type": "checkpoint"})
        return Path(directory) if directory else None

    @property
    def stopping(self) -> bool:
        """The worker is shutting down. A long step should save a checkpoint and raise `Interrupted`."""
        return self._supervisor.stopping
