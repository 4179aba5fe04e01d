"""Events and comments, in the order in which they happened."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from shoal.activity.hiding import as_shown
from shoal.activity.models import Event, EventType
from shoal.issues.models import Comment
from shoal.web.paging import Page, page_of

_ICONS = {"issue": "issue", "route": "branch", "job": "job", "merge": "merge", "pull_request": "merge", "main": "merge"}
_OUTCOMES = {"passed": "good", "failed": "bad", "invalid": "bad", "error": "bad"}


@dataclass(frozen=True)
class Entry:
    event: Event
    comment: Comment | None = None

    @property
    def tone(self) -> str:
        if self.event.type == EventType.MERGE_REFUSED:
            return "bad"
        if self.event.type == EventType.ROUTE_ADOPTED:
            return "good"
        return _OUTCOMES.get(self.event.data.get("verdict") or self.event.data.get("state"), "muted")

    @property
    def icon(self) -> str:
        if self.event.type == EventType.ROUTE_ADOPTED:
            return "merge"
        if self.event.type.endswith(".commented"):
            return "comment"
        return {"good": "check", "bad": "cross"}.get(self.tone) or _ICONS.get(self.event.type.split(".")[0], "pulse")


def entries(events: Iterable[Event], comments: QuerySet[Any] | None = None) -> list[Entry]:
    """With `comments`, each comment stands in the place of its event."""
    events = as_shown(events)
    ids = [event.data["comment"] for event in events if "comment" in event.data]
    found = {} if comments is None else comments.select_related("author").in_bulk(ids)
    return [Entry(event, found.get(event.data.get("comment"))) for event in events]


def latest(request: HttpRequest, events: QuerySet[Event], comments: QuerySet[Any]) -> Page[Entry]:
    """The first page has the newest entries, and each page reads from old to new."""
    page = page_of(request, lambda start, stop: entries(events.order_by("-id")[start:stop], comments), size=100)
    return replace(page, items=page.items[::-1])
