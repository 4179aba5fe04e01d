"""Events and comments, in the order in which they happened."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from shoal.apps.activity.hiding import as_shown
from shoal.apps.activity.models import Event, EventType
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy
from shoal.apps.issues.models import Comment
from shoal.web.pages import viewer
from shoal.web.paging import Page, page_of

_ICONS = {
    "note": "comment",
    "issue": "issue",
    "route": "branch",
    "job": "job",
    "merge": "merge",
    "pull_request": "merge",
    "main": "merge",
}
_OUTCOMES = {"passed": "good", "failed": "bad", "invalid": "bad", "error": "bad"}
_MARKED_ON_THE_COMMENT = (
    EventType.ISSUE_COMMENT_EDITED,
    EventType.ISSUE_COMMENT_WITHDRAWN,
    EventType.PULL_REQUEST_COMMENT_EDITED,
    EventType.PULL_REQUEST_COMMENT_WITHDRAWN,
)


@dataclass(frozen=True)
class Entry:
    event: Event
    comment: Comment | None = None
    may_edit: bool = False
    may_withdraw: bool = False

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
        if "comment" in self.event.data:
            return "comment"
        return {"good": "check", "bad": "cross"}.get(self.tone) or _ICONS.get(self.event.type.split(".")[0], "pulse")


def entries(events: Iterable[Event], comments: QuerySet[Any] | None = None) -> list[Entry]:
    """With `comments`, each comment stands in the place of its event."""
    events = as_shown(events, reader.id if (reader := privacy.reader()) else None)
    ids = {event.id: event.data["comment"] for event in events if event.type.endswith(".commented")}
    found = {} if comments is None else comments.select_related("author", "withdrawn_by").in_bulk(ids.values())
    return [Entry(event, found.get(ids.get(event.id))) for event in events]


def latest(request: HttpRequest, benchmark: Benchmark, events: QuerySet[Event], comments: QuerySet[Any]) -> Page[Entry]:
    """The first page has the newest entries, and each page reads from old to new."""
    account, shown = viewer(request), events.exclude(type__in=_MARKED_ON_THE_COMMENT).order_by("-id")
    page = page_of(request, lambda start, stop: entries(shown[start:stop], comments), size=100)
    is_maintainer = bool(account and benchmark.is_maintained_by(account))

    def with_buttons(entry: Entry) -> Entry:
        comment = entry.comment
        if account is None or comment is None or comment.withdrawn_at or comment.author.is_hidden:
            return entry
        is_own = account.speaks_for(comment.author)
        return replace(entry, may_edit=is_own, may_withdraw=is_own or is_maintainer)

    return replace(page, items=[with_buttons(each) for each in page.items[::-1]])
