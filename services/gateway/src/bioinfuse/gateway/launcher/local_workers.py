"""Embedded mode's broker and workers: Celery's in-memory transport, consumed inside this process."""

import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from celery.bootsteps import CLOSE
from celery.concurrency.base import apply_target
from celery.concurrency.thread import ApplyResult, TaskPool
from filelock import FileLock, Timeout

from bioinfuse.shared.runtime.broker import PREDICT_TASK, create_memory_app
from bioinfuse.shared.runtime.dispatch import Dispatcher, QueueState, parse_step_id
from bioinfuse.shared.runtime.gpus import list_gpus
from bioinfuse.shared.runtime.keys import read_libraries
from bioinfuse.shared.runtime.queues import GPU_QUEUE, OVERFLOW_QUEUE, QUEUES
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import Store
from bioinfuse.shared.runtime.tasks import create_worker_context, register_tasks


@dataclass
class Message:
    queue: str
    is_running: bool = False

    @property
    def pool(self) -> str:
        """Language models use every core, and predictions must not wait behind steps."""
        if self.queue.endswith(PREDICT_TASK):
            return PREDICT_TASK
        return self.queue if self.queue in (GPU_QUEUE, OVERFLOW_QUEUE) else "steps"


class LocalDispatcher(Dispatcher):
    """Processes may share a store directory, so each holds a file lock on the runs it owns."""

    recovery_interval_seconds = 0.5

    def __init__(
        self, settings: Settings, store: Store, *, working: bool = True, grace_seconds: float = 0.0
    ) -> None:
        self.app = create_memory_app()
        self._grace_seconds = grace_seconds
        self._working = working
        self._queue_name = uuid.uuid4().hex[:8]  # in-memory queues are shared by the whole process
        self._directory = settings.home.expanduser() / "locks"
        self._directory.mkdir(parents=True, exist_ok=True)
        self._run_locks: dict[tuple[str, int], FileLock] = {}
        self._claim_lock = threading.Lock()
        self._stopping = threading.Event()
        self._context = create_worker_context(settings, store, self, self._stopping)
        self._messages: dict[str, Message] = {}  # by task id, oldest first
        self._tasks: set[Future[Any]] = set()
        self._changed_job_ids: set[str] = set()
        self._changed = threading.Condition()
        gpu_count = len(list_gpus()) if working else 0
        self._pool_sizes = {
            "steps": settings.slots,
            GPU_QUEUE: gpu_count or 1,
            OVERFLOW_QUEUE: 1,
            PREDICT_TASK: 2,
        }
        self._executors = {
            name: ThreadPoolExecutor(size, initializer=self.app.set_current)
            for name, size in self._pool_sizes.items()
        }
        self._worker = self._start_worker(settings) if working else None

    def _start_worker(self, settings: Settings) -> Any:
        start = self._start_task

        class Pool(TaskPool):  # type: ignore[misc]
            def on_apply(self, target: Any, args: Any, kwargs: Any, **callbacks: Any) -> ApplyResult:
                handlers = (callbacks["callback"], callbacks["accept_callback"])
                return ApplyResult(start(args[1], lambda: apply_target(target, args, kwargs, *handlers)))

        register_tasks(self.app, settings, lambda: self._context)
        worker = self.app.WorkController(
            hostname=f"embedded@{self._queue_name}",
            queues=[self._queue_name],
            pool_cls=Pool,
            concurrency=1,
            without_heartbeat=True,
            without_mingle=True,
            without_gossip=True,
        )
        threading.Thread(target=worker.start, daemon=True).start()
        return worker

    def _start_task(self, task_id: str, task: Callable[[], Any]) -> Future[Any]:
        def run_task() -> Any:
            message.is_running = True
            try:
                return task()
            finally:
                del self._messages[task_id]

        message = self._messages[task_id]
        future = self._executors[message.pool].submit(run_task)
        self._tasks.add(future)
        future.add_done_callback(self._tasks.discard)
        return future

    def send_task(self, name: str, queue: str, task_id: str, **options: object) -> None:
        self._messages[task_id] = Message(queue)
        super().send_task(name, self._queue_name, task_id, **options)

    def _list_occupants(self, queue: str) -> tuple[list[str], int]:
        pool = Message(queue).pool
        steps = [parse_step_id(id_) for id_, message in list(self._messages.items()) if message.pool == pool]
        capacity = self._pool_sizes[pool]
        return [step.job_id for step in steps[:capacity] if step], capacity

    def read_queues(self) -> dict[str, QueueState]:
        queues = {name: QueueState([], [], ["embedded"] if self._working else []) for name in QUEUES}
        for task_id, message in list(self._messages.items()):
            state = queues.setdefault(message.queue, QueueState([], [], ["embedded"]))
            (state.running if message.is_running else state.queued).append(parse_step_id(task_id))
        return queues

    def get_libraries(self, queue: str) -> dict[str, str]:
        return read_libraries(queue)

    def notify_change(self, job_id: str) -> None:
        with self._changed:
            self._changed_job_ids.add(job_id)
            self._changed.notify()

    def wait_for_changes(self, timeout: float) -> set[str]:
        with self._changed:
            self._changed.wait_for(lambda: self._changed_job_ids, timeout)
            job_ids, self._changed_job_ids = self._changed_job_ids, set()
        return job_ids

    def claim(self, job_id: str, run: int) -> bool:
        if not self._working:
            return False
        self._release_finished()
        with self._claim_lock:
            if (job_id, run) not in self._run_locks:
                lock = FileLock(self._directory / f"{job_id}.{run}", thread_local=False)
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    return False
                self._run_locks[job_id, run] = lock
        return True

    def is_claimed_elsewhere(self, job_id: str, run: int) -> bool:
        return (job_id, run) not in self._run_locks and (self._directory / f"{job_id}.{run}").exists()

    def claim_if_orphaned(self, job_id: str, run: int) -> bool:
        """In-memory messages cannot be lost, so a run that this process owns is never dispatched twice."""
        return (job_id, run) not in self._run_locks and self.claim(job_id, run)

    def list_in_flight_runs(self) -> set[tuple[str, int]]:
        """Return no runs, so that recovery inspects every active job and indexes those that have finished."""
        self._release_finished()
        return set()

    def _release_finished(self) -> None:
        for job_id, run in list(self._run_locks):
            if self._context.jobs.store.get_size(f"jobs/{job_id}/{run}.summary") is not None:
                self._release(job_id, run)

    def _release(self, job_id: str, run: int) -> None:
        if lock := self._run_locks.pop((job_id, run), None):
            Path(lock.lock_file).unlink(missing_ok=True)
            lock.release()

    def close(self) -> None:
        """Give running steps `grace_seconds` to finish or checkpoint. Their jobs stay unfinished."""
        self._stopping.set()
        if self._worker:
            self._worker.blueprint.state = self._worker.consumer.blueprint.state = CLOSE
        deadline = time.monotonic() + self._grace_seconds
        while self._tasks:
            if time.monotonic() >= deadline:
                self._context.runners.kill_all()
            time.sleep(0.02)
        self._context.runners.kill_all()
        for executor in self._executors.values():
            executor.shutdown(wait=False)
        for run in list(self._run_locks):
            self._release(*run)
