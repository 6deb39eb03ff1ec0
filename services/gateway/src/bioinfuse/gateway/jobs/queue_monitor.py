"""Adds to a job's view where its steps stand in their queues, and whether those queues have workers."""

import threading
import time
from typing import NamedTuple

from pydantic import BaseModel

from bioinfuse.gateway.jobs.views import FINISHED, JobView, StepView
from bioinfuse.shared.runtime.dispatch import Dispatcher, Unavailable
from bioinfuse.shared.runtime.jobs import StepId
from bioinfuse.shared.runtime.queues import OVERFLOW_QUEUE, QUEUES

SNAPSHOT_SECONDS = 1.0


class QueueView(BaseModel, frozen=True):
    name: str
    service: str
    queued: int
    running: int
    workers: list[str]


class Snapshot(NamedTuple):
    positions: dict[StepId, int]
    unserved_queues: set[str]
    error: str = ""


class QueueMonitor:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._snapshot, self._expiry = Snapshot({}, set()), 0.0
        self._lock = threading.Lock()

    def list_queues(self) -> list[QueueView]:
        """The overflow queue is listed only where it is in use."""
        return [
            QueueView(
                name=name,
                service=QUEUES.get(name, name),
                queued=len(queued),
                running=len(running),
                workers=workers,
            )
            for name, (queued, running, workers) in self._dispatcher.read_queues().items()
            if name != OVERFLOW_QUEUE or queued or workers
        ]

    def invalidate(self) -> None:
        self._expiry = 0.0

    def get_snapshot(self) -> Snapshot:
        """One caller at a time refreshes the snapshot, so that a slow broker delays no other."""
        if time.monotonic() > self._expiry and self._lock.acquire(blocking=False):
            try:
                queues = self._dispatcher.read_queues()
                self._snapshot = Snapshot(
                    {
                        step: rank
                        for state in queues.values()
                        for rank, step in enumerate(state.queued, 1)
                        if step
                    },
                    {name for name, state in queues.items() if not state.workers},
                )
            except Unavailable as error:
                self._snapshot = Snapshot({}, set(), str(error))
            finally:
                self._expiry = time.monotonic() + SNAPSHOT_SECONDS
                self._lock.release()
        return self._snapshot

    def add_positions(self, view: JobView) -> JobView:
        if view.state in FINISHED or self._dispatcher.is_claimed_elsewhere(view.id, view.run):
            return view
        snapshot = self.get_snapshot()

        def add_position(index: int, step: StepView) -> StepView:
            position = snapshot.positions.get(StepId(view.id, view.run, index))
            notes = [f"position {position} in its queue"] if position else []
            if step.queue in snapshot.unserved_queues:
                notes.insert(0, f"no worker consumes the {step.queue} queue")
            note = "; ".join(notes) or snapshot.error
            return step.model_copy(update={"position": position, "note": note}) if note else step

        steps = [
            add_position(i, step) if step.state == "queued" else step for i, step in enumerate(view.steps)
        ]
        return view.model_copy(update={"steps": steps})
