"""Work that reached the server before its benchmark closed must not be made late by the line."""

import asyncio
import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime

from django.db import DatabaseError, connection
from django.utils import timezone

from shoal.apps.benchmarks.models import Benchmark

# So long before a deadline, all writes to its benchmark are let in.
LAST_CALL_SECONDS = 5
_FRESH_SECONDS = 5


class Deadlines:
    """They are read only while writes have to wait, and then once for all of them."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "deadlines")
        self._reading: Future[dict[str, datetime]] | None = None
        self._read_at = 0.0

    async def seconds_to_last_call(self, slug: str) -> float:
        if self._reading is None or (self._reading.done() and time.monotonic() - self._read_at > _FRESH_SECONDS):
            self._reading, self._read_at = self._thread.submit(_read), time.monotonic()
        closes_at = (await asyncio.shield(asyncio.wrap_future(self._reading))).get(slug)
        if closes_at is None or (left := (closes_at - timezone.now()).total_seconds()) < 0:
            return math.inf
        return max(0, left - LAST_CALL_SECONDS)


def _read() -> dict[str, datetime]:
    try:
        timed = Benchmark.objects.filter(is_closed=False, document__has_key="closes_at")
        return {each.slug: each.spec.closes_at for each in timed if each.spec.closes_at}
    except DatabaseError:
        return {}
    finally:
        connection.close()
