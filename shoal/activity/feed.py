"""Reading the log by cursor."""

from dataclasses import dataclass
from typing import Any

from shoal.activity.models import Counter, Event

PAGE_SIZE = 100


@dataclass(frozen=True)
class Query:
    """What a reader asked for. Readers with equal queries can share one answer."""

    benchmark_id: int
    after: int | None
    site_url: str
    limit: int = PAGE_SIZE


def read(query: Query) -> dict[str, Any]:
    """One page of the feed, oldest first: what follows the cursor, or else the newest events."""
    events = Event.objects.filter(benchmark_id=query.benchmark_id).select_related("actor")
    if query.after is None:
        page = list(events.order_by("-id")[: query.limit])[::-1]
    else:
        page = list(events.filter(id__gt=query.after).order_by("id")[: query.limit])
    return {
        "events": [_as_json(event, query.site_url) for event in page],
        "cursor": page[-1].id if page else query.after or 0,
    }


def newest_id() -> int:
    return Counter.objects.values_list("value", flat=True).first() or 0


def newest_id_in(benchmark_id: int) -> int:
    return Event.objects.filter(benchmark_id=benchmark_id).values_list("id", flat=True).last() or 0


def _as_json(event: Event, site_url: str) -> dict[str, Any]:
    return {
        "id": event.id,
        "type": event.type,
        "at": event.at.isoformat(timespec="microseconds").replace("+00:00", "Z"),
        "actor": event.actor.name if event.actor else None,
        "url": site_url + event.path,
        "summary": event.summary,
        "data": event.data,
    }
