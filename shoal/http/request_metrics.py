"""Counting and timing requests for Prometheus. No label holds anything that a sender chose."""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from shoal.http.asgi_types import Application, Message, Receive, Scope, Send
from shoal.http.request_kinds import Kind, kind_of

if TYPE_CHECKING:
    from prometheus_client import Metric

_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_MEMORY = "/dev/shm"
_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 3, 10, 30, 60)


@contextmanager
def shared_between(processes: int) -> Iterator[None]:
    """Around the start of the web processes. Each then counts in a file, and any of them can add all up."""
    os.environ.pop(_FOLDER, None)
    if processes == 1:
        yield
        return
    # The files are mapped into memory, and on a full disk a write to one would kill the process.
    within = _MEMORY if os.access(_MEMORY, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="shoal-metrics-", dir=within) as os.environ[_FOLDER]:
        yield


class _Meters:
    def __init__(self) -> None:
        # Not sooner, since the library looks for the folder as it is imported.
        import prometheus_client as prometheus

        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = own = prometheus.CollectorRegistry()
        self.requests = prometheus.Counter("shoal_requests", "Requests answered.", ["kind", "status"], registry=own)
        self.seconds = prometheus.Histogram(
            "shoal_request_seconds", "From a whole request to its answer.", ["kind"], buckets=_SECONDS, registry=own
        )
        self.waits = prometheus.Histogram(
            "shoal_line_wait_seconds", "Waits of those that found no seat.", ["kind"], buckets=_SECONDS, registry=own
        )
        self.refusals = prometheus.Counter(
            "shoal_overload_refusals", "Requests refused for overload.", ["kind", "reason"], registry=own
        )


_meters = cache(_Meters)


def count_wait(kind: Kind, seconds: float) -> None:
    _meters().waits.labels(kind).observe(seconds)


def count_refusal(kind: Kind, reason: str) -> None:
    _meters().refusals.labels(kind, reason).inc()


def collect() -> Iterable["Metric"]:
    """The counts of all web processes of this `shoal serve`, those that have died included."""
    if _FOLDER not in os.environ:
        return _meters().registry.collect()
    from prometheus_client.multiprocess import MultiProcessCollector

    return list(MultiProcessCollector(None).collect())  # type: ignore[no-untyped-call]


@dataclass
class RequestMetrics:
    """The time leaves out what the sender decides: how slowly it sends and reads, and how long it asks to be held."""

    application: Application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        meters, arrived = _meters(), time.monotonic()

        async def note_arrival() -> Message:
            nonlocal arrived
            message = await receive()
            if message["type"] == "http.request":
                arrived = time.monotonic()
            return message

        async def count_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                meters.requests.labels(kind := kind_of(scope), message["status"]).inc()
                meters.seconds.labels(kind).observe(time.monotonic() - arrived)
            await send(message)

        await self.application(scope, note_arrival, count_and_send)
