"""Counting within a span of time, in Django's caches: in this process, or in Redis for all of them."""

import hashlib
import logging
import math
import time
import uuid
from collections.abc import Callable

from django.conf import settings
from django.core.cache.backends.base import BaseCache
from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS, _REST_SECONDS = 0.25, 5
# Past so many counts in memory, those that were used longest ago are forgotten.
_COUNTS = 50_000


class Counter:
    """All counts start afresh with each minute or hour of the clock."""

    def __init__(self, clock: Callable[[], float] = time.time, *, seconds: int = 60) -> None:
        self._clock, self._seconds = clock, seconds
        self._memory = LocMemCache(uuid.uuid4().hex, {"max_entries": _COUNTS})

    def add(self, key: str, amount: int = 1) -> tuple[int, int]:
        """Return the count, and the seconds until it starts afresh."""
        return self._add_in(self._memory, key, amount)

    def _add_in(self, cache: BaseCache, key: str, amount: int) -> tuple[int, int]:
        span, passed = divmod(self._clock(), self._seconds)
        # Keyed by the site's secret, so that Redis holds no addresses and two sites may share it.
        name = "shoal:rate:" + hashlib.sha256(f"{settings.SECRET_KEY} {span} {key}".encode()).hexdigest()[:32]
        try:
            count = cache.incr(name, amount)
        except ValueError:  # The first of its span, unless another request gets in between.
            count = amount if cache.add(name, amount, timeout=2 * self._seconds) else cache.incr(name, amount)
        return count, math.ceil(self._seconds - passed)


class SharedCounter(Counter):
    """While Redis is away it counts in memory, and asks again only now and then, so that requests do not wait."""

    def __init__(self, url: str, clock: Callable[[], float] = time.time, *, seconds: int = 60) -> None:
        import redis

        super().__init__(clock, seconds=seconds)
        patience = {"socket_timeout": _PATIENCE_SECONDS, "socket_connect_timeout": _PATIENCE_SECONDS}
        self._redis = RedisCache([url], {"OPTIONS": patience})
        self._failure, self._rests_until = redis.RedisError, -math.inf

    def add(self, key: str, amount: int = 1) -> tuple[int, int]:
        if self._clock() >= self._rests_until:
            try:
                return self._add_in(self._redis, key, amount)
            except self._failure as error:
                logger.warning("Counting requests in memory, as Redis does not answer: %s", error)
                self._rests_until = self._clock() + _REST_SECONDS
        return super().add(key, amount)


def of_site(seconds: int) -> Counter:
    shared = settings.BROKER_URL.startswith(("redis://", "rediss://"))
    return SharedCounter(settings.BROKER_URL, seconds=seconds) if shared else Counter(seconds=seconds)
