"""Whose work a digest is about, and since when."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from django.db.models import Q, QuerySet
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy
from shoal.apps.challenges.privacy import Circle
from shoal.apps.routes.models import Route
from shoal.board import search
from shoal.board.against_main import Yardstick
from shoal.board.models import Standing
from shoal.core import durations
from shoal.core.errors import Refusal
from shoal.database.prepared import Prepared

SHOWN = 10

Row = TypeVar("Row")


@dataclass(frozen=True)
class Window:
    benchmark: Benchmark
    since: datetime
    owner: str = ""

    def by(self, field: str) -> Q:
        return privacy.seen_authors(self.benchmark.id, field) & (search.by(field, self.owner) if self.owner else Q())

    @property
    def scope(self) -> "Scope":
        return Scope(
            self.benchmark.id, self.benchmark.verifier.id, self.since, self.by, privacy.circle_in(self.benchmark.id)
        )

    @cached_property
    def yardstick(self) -> Yardstick:
        return Yardstick(self.benchmark)


class Scope(NamedTuple):
    """A window as a query needs it."""

    benchmark: int
    verifier: int
    since: datetime
    by: Callable[[str], Q]
    circle: Circle

    def routes(self) -> QuerySet[Standing]:
        seen = privacy.routes_in(self.circle, "route") & self.by("route__author")
        return Standing.objects.filter(seen, benchmark=self.benchmark, is_main=False, is_hidden=False)


class InWindow(Generic[Row]):
    """Decorates a function that makes a query. For everyone's work, with nothing private, that is compiled once."""

    def __init__(self, build: Callable[[Scope], QuerySet[Any, Row]]) -> None:
        def of_everyone(benchmark: int, verifier: int, since: datetime) -> QuerySet[Any, Row]:
            return build(Scope(benchmark, verifier, since, lambda field: Q(), None))

        self._build, self._of_everyone = build, Prepared(of_everyone)

    def __call__(self, window: Window) -> list[Row]:
        if (scope := window.scope).circle is None and not window.owner:
            return self._of_everyone(scope.benchmark, scope.verifier, scope.since)
        return list(self._build(scope))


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
