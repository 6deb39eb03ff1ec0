"""Watches the jobs that have event streams, in one thread, so that an idle stream costs no reads."""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from bioinfuse.gateway.credentials import Principal
from bioinfuse.gateway.jobs.lifecycle import Gateway
from bioinfuse.gateway.jobs.views import FINISHED, JobView
from bioinfuse.shared.errors import UserFacingError

log = logging.getLogger(__name__)

CHECK_INTERVAL_SECONDS = 1.0
# Polling finds what no notification reports, such as a dead worker or another process's embedded job.
POLL_INTERVAL_SECONDS = 0.25
MAX_POLL_DUTY = 0.03


@dataclass(eq=False)
class Subscription:
    principal: Principal
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    data: str | None = None
    has_ended: bool = False

    def publish(self, data: str | None, has_ended: bool) -> None:
        def apply() -> None:
            if not self.has_ended:
                self.data, self.has_ended = data, has_ended
                self.changed.set()

        with suppress(RuntimeError):  # the server's event loop has closed
            self.loop.call_soon_threadsafe(apply)


@dataclass
class Channel:
    view: JobView
    data: str = ""
    subscriptions: set[Subscription] = field(default_factory=set)
    read_time: float = 0.0


class EventHub:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._channels: dict[str, Channel] = {}
        self._new_job_ids: set[str] = set()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    @contextmanager
    def subscribe(self, view: JobView, principal: Principal) -> Iterator[Subscription]:
        subscription = Subscription(principal, has_ended=self._closing.is_set())
        with self._lock:
            channel = self._channels.setdefault(view.id, Channel(view))
            channel.subscriptions.add(subscription)
            channel.data = ""  # `view` may already be outdated, so the next read is published
            self._new_job_ids.add(view.id)
            if self._thread.ident is None:
                self._thread.start()
        try:
            yield subscription
        finally:
            with self._lock:
                channel.subscriptions.discard(subscription)
                if not channel.subscriptions:
                    del self._channels[view.id]

    def close(self) -> None:
        self._closing.set()
        for subscription in self._list_subscriptions():
            subscription.publish(None, has_ended=True)

    def _list_subscriptions(self) -> list[Subscription]:
        with self._lock:
            return [
                subscription for channel in self._channels.values() for subscription in channel.subscriptions
            ]

    def _run(self) -> None:
        next_poll = next_check = 0.0
        snapshot = None
        while not self._closing.is_set():
            job_ids = self._gateway.dispatcher.wait_for_changes(0.05)
            with self._lock:
                channels, job_ids, self._new_job_ids = (
                    dict(self._channels),
                    job_ids | self._new_job_ids,
                    set(),
                )
            start_time = time.monotonic()
            for job_id in job_ids & channels.keys():
                self._refresh(channels[job_id])
            time.sleep(min(time.monotonic() - start_time, 0.5))  # leaves half of the time to requests
            if channels and (start_time := time.monotonic()) > next_poll:
                self._refresh(min(channels.values(), key=lambda channel: channel.read_time))
                cost = time.monotonic() - start_time
                next_poll = start_time + min(
                    max(POLL_INTERVAL_SECONDS / len(channels), cost / MAX_POLL_DUTY), 2.0
                )
            if channels and time.monotonic() > next_check:
                self._end_revoked_streams()
                if snapshot != (snapshot := self._gateway.queues.get_snapshot()):
                    for channel in channels.values():
                        self._publish(channel)
                next_check = time.monotonic() + CHECK_INTERVAL_SECONDS

    def _refresh(self, channel: Channel) -> None:
        channel.read_time = time.monotonic()
        try:
            channel.view = self._gateway.catalog.load_view(channel.view.id)
        except Exception as error:
            if not isinstance(error, UserFacingError):
                log.exception("cannot read a job for its event streams", extra={"job": channel.view.id})
            for subscription in list(channel.subscriptions):  # the client reconnects and receives the error
                subscription.publish(None, has_ended=True)
        else:
            self._publish(channel)

    def _publish(self, channel: Channel) -> None:
        data = self._gateway.queues.add_positions(channel.view).model_dump_json()
        with self._lock:
            subscriptions = list(channel.subscriptions) if data != channel.data else []
            channel.data = data
        for subscription in subscriptions:
            subscription.publish(data, has_ended=channel.view.state in FINISHED)

    def _end_revoked_streams(self) -> None:
        subscriptions = self._list_subscriptions()
        with suppress(UserFacingError):
            revoked = {
                principal
                for principal in {subscription.principal for subscription in subscriptions}
                if not self._gateway.credentials.authenticate(principal.api_key, principal.session_token)
            }
            for subscription in subscriptions:
                if subscription.principal in revoked:
                    subscription.publish(None, has_ended=True)
