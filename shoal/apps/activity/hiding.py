"""Events that an admin has hidden keep their place in the log, and are read without their words."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from django.db.models import QuerySet

from shoal.apps.activity.models import Event, HiddenEvent
from shoal.database.prepared import Prepared

HIDDEN = "Hidden by an admin."
# Their values are Shoal's own words.
_KEPT = ("state", "verdict", "fault", "origin", "claim", "confirmation")


# Each blanks those of some events that a reader, given by id, may not read.
veils: set[Callable[[Sequence[Event], int | None], None]] = set()


def as_shown(events: Iterable[Event], reader: int | None = None) -> list[Event]:
    """By default, as anyone may read them. Only these copies change: an event refuses to be saved again."""
    events = list(events)
    for veil in veils:
        veil(events, reader)
    hidden = set(_hidden_among([event.id for event in events]) if events else ())
    for event in events:
        if event.id in hidden:
            blank(event, HIDDEN)
    return events


@Prepared
def _hidden_among(events: Collection[int]) -> QuerySet[HiddenEvent, int]:
    return HiddenEvent.objects.filter(event__in=events).values_list("event", flat=True)


def blank(event: Event, summary: str) -> None:
    event.summary = summary
    event.data = {key: value if key in _KEPT else _emptied(value) for key, value in event.data.items()}


def _emptied(value: Any) -> Any:
    return type(value)() if isinstance(value, str | list | dict) else value
