"""Whose work a reader may see while a benchmark's routes are private: their team's, and what main holds.

A request is answered for one viewer. Work that no request asked for has none, and sees everything.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from django.db.models import Q, QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.database.prepared import Prepared
from verifiers.ranking import MAIN

# The ids of the accounts whose work may be seen. None stands for all.
Circle = frozenset[int] | None


@dataclass
class Viewer:
    account: Callable[[], Account | None]
    benchmarks: dict[int, Benchmark] = field(default_factory=dict)
    circles: dict[int, Circle] = field(default_factory=dict)

    @property
    def is_personal(self) -> bool:
        """Whether the answer may depend on who asks."""
        return any(each.routes_are_private or each.document.get("terms") for each in self.benchmarks.values())


_viewer: ContextVar[Viewer | None] = ContextVar("viewer", default=None)


@contextmanager
def viewing(account: Callable[[], Account | None]) -> Iterator[Viewer]:
    reset = _viewer.set(viewer := Viewer(account))
    try:
        yield viewer
    finally:
        _viewer.reset(reset)


def reader() -> Account | None:
    return viewer.account() if (viewer := _viewer.get()) else None


def noted(benchmark: Benchmark) -> Benchmark:
    """So that it need not be read again."""
    if viewer := _viewer.get():
        viewer.benchmarks[benchmark.id] = benchmark
    return benchmark


def private_benchmarks() -> QuerySet[Benchmark]:
    return Benchmark.objects.filter(is_closed=False, document__has_key="private_routes")


@Prepared
def if_private(benchmark_id: int) -> QuerySet[Benchmark]:
    return private_benchmarks().filter(id=benchmark_id)


def circle_for(benchmark: Benchmark, account: Account | None) -> Circle:
    if not benchmark.routes_are_private or (account and benchmark.is_maintained_by(account)):
        return None
    return accounts_of(benchmark.team_of(account.person_id)) if account else frozenset()


def accounts_of(people: set[int]) -> frozenset[int]:
    return frozenset({*people, *Account.objects.filter(owner__in=people).values_list("id", flat=True)})


def people_of(circle: frozenset[int]) -> set[int]:
    return set(Account.objects.filter(id__in=circle, owner=None).values_list("id", flat=True))


def circle_in(benchmark_id: int) -> Circle:
    """The present viewer's."""
    if (viewer := _viewer.get()) is None:
        return None
    if benchmark_id not in viewer.circles:
        benchmark = viewer.benchmarks.get(benchmark_id) or noted(Benchmark.objects.get(id=benchmark_id))
        viewer.circles[benchmark_id] = circle_for(benchmark, viewer.account()) if benchmark.routes_are_private else None
    return viewer.circles[benchmark_id]


def routes_in(circle: Circle, path: str = "") -> Q:
    """For rows whose route is at `path`, or for routes."""
    if circle is None:
        return Q()
    at = f"{path}__" if path else ""
    return Q(**{f"{at}author__in": circle}) | Q(**{f"{at}number": MAIN}) | Q(**{f"{at}state": "adopted"})


def seen_routes(benchmark_id: int, path: str = "") -> Q:
    return routes_in(circle_in(benchmark_id), path)


def seen_authors(benchmark_id: int, path: str) -> Q:
    """For rows whose account is at `path`."""
    return Q() if (circle := circle_in(benchmark_id)) is None else Q(**{f"{path}__in": circle})


def assets_in(benchmark: Benchmark, circle: Circle) -> Q:
    """Those that maintainers add are everyone's."""
    if circle is None:
        return Q()
    return Q(added_by__in=circle) | Q(added_by__is_admin=True) | Q(added_by__in=benchmark.maintainers.all())
