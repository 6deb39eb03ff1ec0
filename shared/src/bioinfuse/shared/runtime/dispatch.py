"""Sends steps to Celery queues, and reads the state of those queues."""

import json
import re
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from bioinfuse.shared.errors import NotFound, UserFacingError
from bioinfuse.shared.runtime.broker import create_redis_app, get_broker_url, get_unacked_key, get_workers_key
from bioinfuse.shared.runtime.jobs import RELEASE, JobRecord, StepId
from bioinfuse.shared.runtime.queues import OVERFLOW_QUEUE, QUEUES
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import Store

CHANGES_CHANNEL = "job-changes"
WORKER_TIMEOUT_SECONDS = 10.0

_TASK_ID = re.compile(r"\b([0-9a-f]{16})\.(\d+)\.(\d+)\.[0-9a-f]{8}\b")


class Unavailable(UserFacingError):
    """The broker or the workers are temporarily unavailable."""


class QueueState(NamedTuple):
    """A message that is no step, such as an online prediction, is None."""

    queued: list[StepId | None]  # next first
    running: list[StepId | None]
    workers: list[str]


def parse_step_id(message: str) -> StepId | None:
    """Return the step that a task id, or a serialized message, refers to."""
    match = _TASK_ID.search(message)
    return StepId(match[1], int(match[2]), int(match[3])) if match else None


def get_libraries_key(queue: str) -> str:
    """The store key under which a queue's workers publish their library versions."""
    return f"libraries/{RELEASE}/{queue}.json"


class Dispatcher(ABC):
    app: Celery
    recovery_interval_seconds: float

    def send_steps(self, job: JobRecord, run: int, indices: Sequence[int]) -> None:
        """Send steps whose inputs are ready. Sending one twice is harmless."""
        with self.translate_broker_errors():
            queues = {job.steps[index].queue for index in indices}
            routes = {
                queue: OVERFLOW_QUEUE if self.should_overflow(job.id, queue) else queue for queue in queues
            }
            for index in indices:
                step, arguments = job.steps[index], {"job": job.id, "run": run, "step": index}
                self.send_task(
                    step.task,
                    routes[step.queue],
                    f"{job.id}.{run}.{index}.{uuid.uuid4().hex[:8]}",
                    kwargs=arguments,
                    kwargsrepr=repr({"name": job.name, **arguments} if job.name else arguments),
                    ignore_result=True,
                )

    def send_task(self, name: str, queue: str, task_id: str, **options: object) -> None:
        self.app.send_task(name, queue=queue, task_id=task_id, **options)

    def should_overflow(self, job_id: str, queue: str) -> bool:
        """The overflow worker serves one job at a time, whose queue is fully occupied by other jobs."""
        occupants, capacity = self._list_occupants(OVERFLOW_QUEUE)
        if not capacity or set(occupants) - {job_id}:
            return False
        occupants, capacity = self._list_occupants(queue)
        return 0 < capacity <= len(occupants) and job_id not in occupants

    @abstractmethod
    def _list_occupants(self, queue: str) -> tuple[list[str], int]:
        """Return the job ids of the steps that hold, or are next for, the queue's workers, and the
        worker count.
        """

    @contextmanager
    def translate_broker_errors(self) -> Iterator[None]:
        try:
            yield
        except (OperationalError, redis.RedisError) as error:
            raise Unavailable(f"Redis cannot be reached ({type(error).__name__}).") from None

    def list_in_flight_runs(self) -> set[tuple[str, int]]:
        """Return the (job id, run) pairs that have a queued or running message."""
        states = self.read_queues().values()
        return {(step.job_id, step.run) for state in states for step in state.queued + state.running if step}

    def claim_if_orphaned(self, job_id: str, run: int) -> bool:
        """Claim the run if it has no pending message, and return whether this process may dispatch it."""
        return (job_id, run) not in self.list_in_flight_runs() and self.claim(job_id, run)

    def claim(self, job_id: str, run: int) -> bool:
        """Return whether this process may dispatch the run."""
        return True

    def is_claimed_elsewhere(self, job_id: str, run: int) -> bool:
        """Return whether the run's steps are in another process's queues."""
        return False

    @abstractmethod
    def read_queues(self) -> dict[str, QueueState]:
        """Return the state of every queue, the overflow queue included."""

    @abstractmethod
    def get_libraries(self, queue: str) -> dict[str, str] | None:
        """Return the library versions of the queue's workers, or None if no worker has ever started."""

    @abstractmethod
    def notify_change(self, job_id: str) -> None:
        """Tell the gateways that a job's records have changed. Delivery is best effort."""

    @abstractmethod
    def wait_for_changes(self, timeout: float) -> set[str]:
        """Return the ids passed to `notify_change`, waiting up to `timeout` seconds for the first."""

    @abstractmethod
    def close(self) -> None: ...


class RedisDispatcher(Dispatcher):
    recovery_interval_seconds = 3.0

    def __init__(self, settings: Settings, store: Store, app: Celery | None = None) -> None:
        self.app = app or create_redis_app(settings)
        self._store = store
        self._libraries: dict[str, tuple[float, dict[str, str] | None]] = {}
        self._redis = redis.Redis.from_url(
            get_broker_url(settings),
            socket_timeout=5,
            socket_connect_timeout=2,
            retry=None,
            decode_responses=True,
        )

    def _read_queues(self, queues: Sequence[str], max_queued: int = 0) -> list[QueueState]:
        pipeline = self._redis.pipeline()
        for queue in queues:
            pipeline.lrange(queue, -max_queued, -1)  # kombu pushes on the left and pops on the right
            pipeline.hvals(get_unacked_key(queue))
            pipeline.zrangebyscore(get_workers_key(queue), time.time() - WORKER_TIMEOUT_SECONDS, "inf")
        with self.translate_broker_errors():
            replies = iter(pipeline.execute())
        return [
            QueueState(list(map(parse_step_id, reversed(queued))), list(map(parse_step_id, running)), workers)
            for queued, running, workers in zip(replies, replies, replies, strict=True)
        ]

    def read_queues(self) -> dict[str, QueueState]:
        queues = [*QUEUES, OVERFLOW_QUEUE]
        return dict(zip(queues, self._read_queues(queues), strict=True))

    def _list_occupants(self, queue: str) -> tuple[list[str], int]:
        ((queued, running, workers),) = self._read_queues([queue], max_queued=16)
        steps = running + queued[: max(0, len(workers) - len(running))]
        return [step.job_id for step in steps if step], len(workers)

    def get_libraries(self, queue: str) -> dict[str, str] | None:
        read_time, libraries = self._libraries.get(queue, (0.0, None))
        if libraries is None or time.monotonic() - read_time > 2:
            with suppress(NotFound):
                libraries = json.loads(self._store.read(get_libraries_key(queue)))
                self._libraries[queue] = time.monotonic(), libraries
        return libraries

    def notify_change(self, job_id: str) -> None:
        with suppress(redis.RedisError):
            self._redis.publish(CHANGES_CHANNEL, job_id)

    @cached_property
    def _subscription(self) -> redis.client.PubSub:
        subscription: redis.client.PubSub = self._redis.pubsub(ignore_subscribe_messages=True)
        subscription.subscribe(CHANGES_CHANNEL)
        return subscription

    def wait_for_changes(self, timeout: float) -> set[str]:
        job_ids: set[str] = set()
        try:
            while message := self._subscription.get_message(timeout=0 if job_ids else timeout):
                job_ids.add(message["data"])
        except redis.RedisError:
            vars(self).pop("_subscription", None)
            time.sleep(timeout)
        return job_ids

    def close(self) -> None:
        self._redis.close()
        self.app.close()
