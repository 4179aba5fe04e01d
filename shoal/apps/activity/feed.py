"""Reading the log by cursor."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from shoal.apps.activity.hiding import as_shown
from shoal.apps.activity.models import Counter, Event
from shoal.core.errors import Conflict
from shoal.database.prepared import Prepared

PAGE_SIZE = 100


class CursorAhead(Conflict):
    code = "cursor_ahead"


@dataclass(frozen=True)
class Query:
    """What a reader asked for. Readers with equal queries can share one answer."""

    # None is the whole site.
    benchmark_id: int | None
    after: int | None
    site_url: str
    limit: int = PAGE_SIZE
    types: tuple[str, ...] = ()
    actor: str = ""
    # An account's id, where some routes are private.
    reader: int | None = None


@dataclass(frozen=True)
class Page:
    events: list[Event]
    query: Query

    @property
    def body(self) -> bytes:
        cursor = self.events[-1].id if self.events else self.query.after or 0
        events = [_as_json(event, self.query.site_url) for event in self.events]
        return json.dumps({"events": events, "cursor": cursor}).encode()

    @property
    def etag(self) -> str:
        """Events never change, but one may come to be hidden."""
        identity = repr((self.query, [(event.id, event.summary) for event in self.events]))
        return f'"{hashlib.sha256(identity.encode()).hexdigest()[:32]}"'


def read(query: Query) -> Page:
    """Oldest first: what follows the cursor, or else the newest events."""
    if query.after is None:
        return Page(as_shown(_matching(query).order_by("-id")[: query.limit], query.reader)[::-1], query)
    # Most readers are up to date, and the counter is cheaper to ask than the log.
    newest = newest_id()
    if query.after > newest:
        # Were it handed back, its reader would miss every event until the ids had caught up with it.
        raise CursorAhead(
            f"The cursor {query.after} is past this site's newest event, {newest}. The site may have been restored "
            "from a backup, or the cursor may be another site's. Start again from after=0."
        )
    later = _matching(query).filter(id__gt=query.after).order_by("id")[: query.limit] if query.after < newest else ()
    return Page(as_shown(later, query.reader), query)


def _matching(query: Query) -> QuerySet[Event]:
    events = Event.objects.select_related("actor")
    if query.benchmark_id is not None:
        events = events.filter(benchmark_id=query.benchmark_id)
    if query.types:
        events = events.filter(type__in=query.types)
    if query.actor:
        events = events.filter(actor__name__iexact=query.actor)
    return events


def newest_id() -> int:
    return _counted.first() or 0


@Prepared
def _counted() -> QuerySet[Counter, int]:
    return Counter.objects.values_list("value", flat=True)


def types_after(cursor: int) -> set[str]:
    return set(_types_after(cursor))


@Prepared
def _types_after(cursor: int) -> QuerySet[Event, str]:
    return Event.objects.filter(id__gt=cursor).values_list("type", flat=True)


def newest_id_in(benchmark_id: int) -> int:
    return _newest_in.first(benchmark_id) or 0


@Prepared
def _newest_in(benchmark_id: int) -> QuerySet[Event, int]:
    return Event.objects.filter(benchmark_id=benchmark_id).order_by("-id").values_list("id", flat=True)[:1]


def _as_json(event: Event, site_url: str) -> dict[str, Any]:
    return {
        "id": event.id,
        "type": event.type,
        "at": event.at.isoformat(timespec="microseconds").replace("+00:00", "Z"),
        "actor": event.actor.name if event.actor else None,
        "url": site_url + event.path,
        "summary": event.summary,
        "data": event.data,
        "benchmark": event.slug,
    }
