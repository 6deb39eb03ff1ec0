"""Shows a job's progress on standard error: a bar on a terminal or in a notebook, else plain lines."""

import sys
import time
from dataclasses import dataclass

from tqdm import tqdm

STATUS_INTERVAL_SECONDS = 10.0


@dataclass(frozen=True)
class Step:
    name: str
    service: str
    state: str
    cached: bool
    progress: float
    seconds: float
    note: str

    @property
    def duration_label(self) -> str:
        return "reused" if self.cached else f"{self.seconds:.1f} s"


class Progress:
    def __init__(self, title: str) -> None:
        self._notebook = "ipykernel" in sys.modules
        self._bar = tqdm(
            total=1.0,
            desc=title,
            bar_format="{desc} {percentage:3.0f}% |{bar:24}| {elapsed}{postfix}",
            disable=not (self._notebook or sys.stderr.isatty()),
            leave=self._notebook,
            dynamic_ncols=True,
        )
        self._reported: set[int] = set()
        self._last_print_time = time.monotonic()

    def show(self, steps: list[Step], state: str, fraction: float) -> None:
        running = "; ".join(f"{step.name} {step.note}".strip() for step in steps if step.state == "running")
        running = running or next((step.note for step in steps if step.state == "queued" and step.note), "")
        for index, step in enumerate(steps):
            if step.state == "succeeded" and index not in self._reported:
                self._reported.add(index)
                self._print_line(f"[{len(self._reported)}/{len(steps)}] {step.name} ({step.duration_label})")
        if self._bar.disable and time.monotonic() - self._last_print_time > STATUS_INTERVAL_SECONDS:
            self._print_line(f"{fraction:.0%} {running or state}")
        self._bar.n = fraction
        self._bar.set_postfix_str(running or state)

    def _print_line(self, line: str) -> None:
        self._last_print_time = time.monotonic()
        if not self._notebook:
            tqdm.write(line, file=sys.stderr)

    def close(self) -> None:
        self._bar.close()
