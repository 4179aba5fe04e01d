from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from django.db import connection, transaction
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity.feed import newest_id
from shoal.apps.activity.models import Event, EventType
from shoal.core.limits import one_line

# This locks the counter's one row until the transaction ends.
_COUNT_UP = (
    "INSERT INTO activity_counter (id, value) VALUES (1, %s) "
    "ON CONFLICT (id) DO UPDATE SET value = activity_counter.value + excluded.value"
)
_unwritten: ContextVar[list[Event] | None] = ContextVar("unwritten_events", default=None)


class Subject(Protocol):
    @property
    def benchmark_id(self) -> int: ...

    def get_absolute_url(self) -> str: ...


@contextmanager
def change(*, savepoint: bool = True) -> Iterator[None]:
    """A transaction that may record events.

    They are written when the outermost block ends, so that the counter is the last lock taken and cannot deadlock.
    Without a savepoint, which costs two queries, a failure inside another block fails that one too.
    """
    outer = _unwritten.get()
    events: list[Event] = []
    reset = _unwritten.set(events)
    try:
        with transaction.atomic(savepoint=savepoint):
            yield
            if outer is None and events:
                _append(events)
    finally:
        _unwritten.reset(reset)
    if outer is not None:
        outer.extend(events)


def record(kind: EventType, subject: Subject, summary: str, /, *, actor: Account | None = None, **data: Any) -> None:
    """Add an event to the enclosing `change()`. Everything given here becomes public."""
    events = _unwritten.get()
    assert events is not None, "An event is recorded in the same transaction as its change."
    events.append(
        Event(
            benchmark_id=subject.benchmark_id,
            type=kind,
            actor=actor,
            path=subject.get_absolute_url(),
            summary=one_line(summary),
            data=data,
            route=data.get("route"),
            issue=data.get("issue"),
        )
    )


def _append(events: list[Event]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_COUNT_UP, [len(events)])
    last, now = newest_id(), timezone.now()
    for number, event in enumerate(events, last - len(events) + 1):
        event.id, event.at = number, now
    Event.objects.bulk_create(events)
