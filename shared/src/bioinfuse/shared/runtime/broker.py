"""Celery configuration under which a killed worker or a Redis restart delays jobs but loses none."""

from typing import Any
from urllib.parse import parse_qs, urlsplit

from celery import Celery
from celery.backends.redis import RedisBackend

from bioinfuse.shared.errors import UserFacingError
from bioinfuse.shared.runtime.queues import QUEUES
from bioinfuse.shared.runtime.settings import Settings

# A message whose lease is not renewed within this timeout is requeued.
VISIBILITY_SECONDS = 15
PREDICT_TASK = "predict"

COMMON_CONFIG = {
    "task_serializer": "json",
    "result_serializer": "json",
    "accept_content": ["json"],
    "result_expires": 3600,
    "worker_hijack_root_logger": False,
    "worker_redirect_stdouts": False,
}


def get_unacked_key(queue: str) -> str:
    """The Redis hash of the queue's running messages. Autoscalers count it."""
    return f"unacked:{queue}"


def get_lease_key(queue: str) -> str:
    return f"unacked-index:{queue}"


def get_workers_key(queue: str) -> str:
    """The Redis sorted set of the queue's workers, scored by their last heartbeat."""
    return f"workers:{queue}"


class PollingBackend(RedisBackend):  # type: ignore[misc]
    """Keeps online predictions' statuses, without subscribing the sender to each task it sends."""

    def on_task_call(self, producer: Any, task_id: str) -> None:
        pass

    def add_pending_result(self, result: Any, weak: bool = False, start_drainer: bool = True) -> Any:
        return result


def get_broker_url(settings: Settings) -> str:
    url = settings.broker_url or ""
    if not url.startswith(("redis://", "rediss://")):
        raise UserFacingError(
            "Set BIOINFUSE_BROKER_URL to redis://:PASSWORD@HOST:PORT/0. "
            "On one machine, `bioinfuse up` starts and sets everything."
        )
    if not urlsplit(url).password:
        raise UserFacingError(
            "BIOINFUSE_BROKER_URL has no password. Whoever can reach Redis can direct the workers."
        )
    # Without this parameter, kombu skips certificate verification and Celery's backend rejects the URL.
    if url.startswith("rediss://") and "ssl_cert_reqs" not in parse_qs(urlsplit(url).query):
        return f"{url}{'&' if urlsplit(url).query else '?'}ssl_cert_reqs=required"
    return url


def create_redis_app(settings: Settings, queue: str | None = None) -> Celery:
    """Create the app of `queue`'s worker or, without `queue`, of a producer that fails fast without Redis."""
    url = get_broker_url(settings)
    app = Celery("bioinfuse", broker=url, backend=f"{__name__}:PollingBackend+{url}", set_as_current=False)
    app.conf.update(COMMON_CONFIG, redis_socket_connect_timeout=2, redis_socket_timeout=10)
    if queue is None:
        app.conf.update(
            task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
            broker_transport_options={"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5},
            result_backend_transport_options={"retry_policy": {"max_retries": 1, "interval_start": 0}},
            task_send_sent_event=True,
            # So that Flower also lists the queues that have no worker.
            task_queues={name: {"exchange": name, "routing_key": name} for name in QUEUES},
        )
        return app
    app.conf.update(
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        task_publish_retry_policy={
            "max_retries": 100,
            "interval_start": 0.5,
            "interval_step": 0.5,
            "interval_max": 3,
        },
        task_send_sent_event=True,
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_send_task_events=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,  # True loses the job in an outage
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        result_backend_always_retry=True,
        broker_transport_options={
            "visibility_timeout": VISIBILITY_SECONDS,
            "unacked_key": get_unacked_key(queue),
            "unacked_index_key": get_lease_key(queue),
            "unacked_mutex_key": f"unacked-mutex:{queue}",
            "unacked_mutex_expire": 5,
            "unacked_restore_interval": 2,
            "unacked_restore_throttle": 1,
        },
    )
    return app


def create_memory_app() -> Celery:
    app = Celery("bioinfuse", broker="memory://localhost/", backend="cache+memory://", set_as_current=False)
    app.conf.update(
        COMMON_CONFIG,
        broker_transport_options={"polling_interval": 0.005},  # the default delays each step by a second
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_disable_rate_limits=True,
    )
    return app
