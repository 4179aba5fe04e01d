"""Counting within a span of time: in this process, or in Redis for all of them."""

import hashlib
import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable

from django.conf import settings

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS, _REST_SECONDS = 0.25, 5


class Meter:
    """All counts start afresh with each span, so those who have left take no room."""

    def __init__(self, clock: Callable[[], float] = time.monotonic, *, seconds: int = 60) -> None:
        self._clock, self._seconds, self._lock = clock, seconds, threading.Lock()
        self._counts: Counter[str] = Counter()
        self._ends = -math.inf

    def add(self, key: str, amount: int = 1) -> tuple[int, int]:
        """Return the count, and the seconds until it starts afresh."""
        with self._lock:
            if (now := self._clock()) >= self._ends:
                self._counts.clear()
                self._ends = now + self._seconds
            self._counts[key] += amount
            return self._counts[key], min(self._seconds, math.ceil(self._ends - now))


class SharedMeter(Meter):
    """While Redis is away it counts in memory, and asks again only now and then, so that requests do not wait."""

    def __init__(self, url: str, clock: Callable[[], float] = time.monotonic, *, seconds: int = 60) -> None:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        super().__init__(clock, seconds=seconds)
        self._redis = redis.Redis.from_url(
            url, socket_timeout=_PATIENCE_SECONDS, socket_connect_timeout=_PATIENCE_SECONDS, retry=Retry(NoBackoff(), 0)
        )
        self._failure, self._rests_until = redis.RedisError, -math.inf

    def add(self, key: str, amount: int = 1) -> tuple[int, int]:
        if self._clock() >= self._rests_until:
            # Keyed by the site's secret, so that Redis holds no addresses and two sites may share it.
            name = "shoal:rate:" + hashlib.sha256(f"{settings.SECRET_KEY} {key}".encode()).hexdigest()[:32]
            try:
                steps = self._redis.pipeline()
                steps.set(name, 0, ex=self._seconds, nx=True)
                steps.incrby(name, amount)
                steps.pttl(name)
                _, count, milliseconds = steps.execute()
                return count, max(1, math.ceil(milliseconds / 1000))
            except self._failure as error:
                logger.warning("Counting requests in memory, as Redis does not answer: %s", error)
                self._rests_until = self._clock() + _REST_SECONDS
        return super().add(key, amount)


def of_site(seconds: int) -> Meter:
    shared = settings.BROKER_URL.startswith(("redis://", "rediss://"))
    return SharedMeter(settings.BROKER_URL, seconds=seconds) if shared else Meter(seconds=seconds)
