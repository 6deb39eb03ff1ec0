"""A request rate limit that all workers share."""

import time
from contextlib import closing

from filelock import FileLock
from pyrate_limiter import AbstractBucket, Rate, RateItem, RedisBucket, SQLiteBucket
lazy import redis

from bioinfuse.shared.runtime.settings import Settings


class RateLimiter:
    """Allows one request per `interval_seconds`: through Redis in a cluster, else through a SQLite file."""

    def __init__(self, name: str, interval_seconds: float) -> None:
        self.name, self.interval_seconds, self.settings = name, interval_seconds, Settings()
        self._rates = [Rate(1, max(1, round(1000 * interval_seconds)))]

    def acquire(self) -> None:
        """Block until a request is allowed."""
        while not self._try_acquire():
            time.sleep(self.interval_seconds / 10)

    def _try_acquire(self) -> bool:
        if self.settings.broker_url:
            try:
                with redis.Redis.from_url(self.settings.broker_url, socket_timeout=10) as connection:
                    return self._put_item(
                        RedisBucket.init(self._rates, connection, f"bioinfuse:rates:{self.name}")
                    )
            except redis.RedisError:
                pass  # a broker restart must not fail a long download: fall back to the local limit
        path = self.settings.cache / "rate" / f"{self.name}.sqlite"
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(path.with_suffix(".lock"), poll_interval=0.01),
            closing(SQLiteBucket.init_from_file(self._rates, db_path=str(path))) as bucket,
        ):
            return self._put_item(bucket)

    def _put_item(self, bucket: AbstractBucket) -> bool:
        # Buckets are used directly, because a `Limiter` starts a thread to remove expired items.
        now = time.time_ns() // 10**6
        bucket.leak(now)
        return bool(bucket.put(RateItem(self.name, now)))
