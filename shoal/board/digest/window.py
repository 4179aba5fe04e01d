"""Whose work a digest is about, and since when."""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.db.models import Q
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy
from shoal.apps.routes.models import Route
from shoal.board import search
from shoal.core import durations
from shoal.core.errors import Refusal

SHOWN = 10


@dataclass(frozen=True)
class Window:
    benchmark: Benchmark
    since: datetime
    owner: str = ""

    def by(self, field: str) -> Q:
        return privacy.seen_authors(self.benchmark.id, field) & (search.by(field, self.owner) if self.owner else Q())


@dataclass(frozen=True)
class Item:
    """`sentence` is Shoal's own. `words` are a user's, or their code's."""

    sentence: str
    path: str
    author: Account | None = None
    words: str = ""


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    count: int
    items: list[Item]


def start_of(typed: str) -> datetime:
    """From a length of time, or a moment. One with no offset is in UTC."""
    try:
        return timezone.now() - durations.parse(typed)
    except (ValueError, OverflowError):
        pass
    try:
        moment = datetime.fromisoformat(typed.strip())
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Refusal("`since` is a length of time, such as 12h, or a moment, such as 2027-01-31T18:00Z.") from None


def named(route: Route) -> str:
    """Without its branch, which is a user's text."""
    return "Main" if route.is_main else f"Route {route.number} by {route.author or 'the operator'}"
