"""Shared benchmark code: timing, the results table, the data directory and virtual environments for peers."""

import hashlib
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Timing:
    cpu: float
    wall: float
    result: Any


def measure(work: Callable[[], Any], repeats: int = 1) -> Timing:
    """Time `work` in this process, and keep the run that took the least CPU."""
    best = None
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        result = work()
        timing = Timing(time.process_time() - cpu, time.perf_counter() - wall, result)
        if best is None or timing.cpu < best.cpu:
            best = timing
    assert best is not None
    return best


def get_peak_memory_mb() -> float:
    """Return this process's peak resident memory."""
    status = Path("/proc/self/status")
    if status.exists():  # unlike getrusage, this does not count what the parent held before exec
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MAXRSS_PER_MB


def get_data_directory() -> Path:
    """Return the directory in BIOINFUSE_DATASETS, or exit if it is not set."""
    directory = os.environ.get("BIOINFUSE_DATASETS")
    if not directory:
        sys.exit("This benchmark reads real data. Set BIOINFUSE_DATASETS to the directory that holds it.")
    return Path(directory)


@dataclass
class Table:
    """Prints an aligned text table, then one JSON line per comparison."""

    title: str
    rows: list[dict[str, Any]] = field(default_factory=list)

    def compare(self, case: str, peer: str, ours: float, theirs: float, **columns: Any) -> None:
        """Add a comparison of two times in seconds; its ratio is the peer's time over ours."""
        self.note(case, peer=peer, ours_s=ours, peer_s=theirs, ratio=round(theirs / ours, 2), **columns)

    def note(self, case: str, **columns: Any) -> None:
        """Add a row that has no peer."""
        self.rows.append({"case": case, **columns})
        print(*(f"{name}={_format_cell(value)}" for name, value in self.rows[-1].items()), file=sys.stderr)

    def show(self) -> None:
        names = list(dict.fromkeys(name for row in self.rows for name in row))
        lines = [names, *([_format_cell(row.get(name, "")) for name in names] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        print(f"\n{self.title}\n")
        for line in lines:
            print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
        print()
        for row in self.rows:
            if "ratio" in row:
                print(json.dumps({name: row[name] for name in ("case", "peer", "ratio")}))


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"
    return str(value)


def install_peer_environment(
    name: str, requirements: Sequence[str], no_deps: Sequence[str] = (), base_python: str = sys.executable
) -> Path:
    """Return the interpreter of a cached environment, for peers whose requirements conflict with ours."""
    from platformdirs import user_cache_path  # not at the top: benchmarks.train runs without it

    digest = hashlib.sha256(repr((requirements, no_deps, sys.version)).encode()).hexdigest()[:8]
    directory = user_cache_path("bioinfuse") / "peers" / f"{name}-{digest}"
    python, ready = directory / "bin" / "python", directory / "ready"
    if not ready.exists():
        print(f"Installing the peers into {directory}", file=sys.stderr)
        subprocess.run([base_python, "-m", "venv", "--clear", directory], check=True)
        install = [python, "-m", "pip", "install", "-qq", "--no-compile", "--disable-pip-version-check"]
        subprocess.run([*install, *requirements], check=True)
        if no_deps:
            subprocess.run([*install, "--no-deps", *no_deps], check=True)
        ready.touch()
    return python


def run_json(python: str | Path, *arguments: object, cores: int = 1) -> dict[str, Any]:
    """Run Python in a fresh process with `cores` threads; return the JSON on its last line, and `peak_mb`."""
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(cores))
    command = [str(python), *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    return {"peak_mb": usage.ru_maxrss / MAXRSS_PER_MB, **json.loads(output.splitlines()[-1])}
