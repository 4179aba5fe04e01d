"""Events that an admin has hidden keep their place in the log, and are read without their words."""

from collections.abc import Iterable
from typing import Any

from shoal.apps.activity.models import Event, HiddenEvent

HIDDEN = "Hidden by an admin."
# Their values are Shoal's own words.
_KEPT = ("state", "verdict", "fault", "origin", "claim", "confirmation")


def as_shown(events: Iterable[Event]) -> list[Event]:
    """One query, however many there are. Only these copies change: an event refuses to be saved again."""
    events = list(events)
    hidden = set(HiddenEvent.objects.filter(event__in=[event.id for event in events]).values_list("event", flat=True))
    for event in events:
        if event.id in hidden:
            event.summary = HIDDEN
            event.data = {key: value if key in _KEPT else _emptied(value) for key, value in event.data.items()}
    return events


def _emptied(value: Any) -> Any:
    return type(value)() if isinstance(value, str | list | dict) else value
