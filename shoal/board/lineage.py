"""Which route came from which, and who gained what along the way."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Count, QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.jobs.models import JobLink
from shoal.apps.routes.models import Parent, Route, main_of
from shoal.board.models import Standing
from shoal.database.prepared import Prepared

MOST_STEPS = 100
_ANCESTORS = """
    WITH RECURSIVE found (id) AS (
        SELECT id FROM routes_route WHERE id IN ({})
        UNION SELECT parent_id FROM routes_parent JOIN found ON route_id = found.id
    ) SELECT id FROM found LIMIT %s
"""


@dataclass(frozen=True)
class Node:
    standing: Standing
    # By number. Main is 0.
    parents: list[int]
    children: int


@dataclass(frozen=True)
class Step:
    """A route as it was at `commit`. Its `gain` is over the step before, in public figures."""

    route: Route
    commit: str
    score: float | None
    gain: float | None
    also_from: list[int]


@dataclass(frozen=True)
class Credit:
    author: Account | None
    gain: float
    steps: int


@dataclass(frozen=True)
class Line:
    # Oldest first.
    steps: list[Step]
    credit: list[Credit]
    is_cut: bool


class _Place(NamedTuple):
    route: int
    commit: int


def nodes(rows: Sequence[Standing]) -> list[Node]:
    ids, parents = [row.route_id for row in rows], defaultdict(list)
    edges = Parent.objects.filter(route__in=ids, parent__is_hidden=False).order_by("id")
    for route, parent in edges.values_list("route", "parent__number"):
        parents[route].append(parent)
    # The only parent that is known of a route from a site of format 1.
    origins = Route.objects.filter(id__in=ids, started_from__is_hidden=False).values_list("id", "started_from__number")
    for route, parent in origins:
        parents[route].append(parent)
    counts = children_of(ids)
    return [Node(row, list(dict.fromkeys(parents[row.route_id])), counts.get(row.route_id, 0)) for row in rows]


def children_of(routes: Collection[int]) -> dict[int, int]:
    return dict(_children(routes))


@Prepared
def _children(routes: Collection[int]) -> QuerySet[Any, Any]:
    return Parent.objects.filter(parent__in=routes).values_list("parent").annotate(count=Count("route", distinct=True))


def line_to(route: Route) -> Line:
    """From each step it goes back to the best of what that was made from, so the gains add up to the whole."""
    benchmark = route.benchmark
    ancestry = _Ancestry(benchmark)
    start = ancestry.on_main(route.head_id) if route.is_main else _Place(route.id, route.head_id)
    places = ancestry.gather(start)
    scores = _scores(benchmark, places)
    sign = -1 if benchmark.spec.verifier.better == "lower" else 1
    path, others = [start], []
    while earlier := [each for each in ancestry.before(path[-1]) if each not in path]:
        if len(path) == MOST_STEPS:
            break
        best = max(earlier, key=lambda each: (each.commit in scores, sign * scores.get(each.commit, 0), each.commit))
        others.append({each.route for each in earlier} - {best.route})
        path.append(best)
    wanted = {each.route for each in path}.union(*others)
    routes = benchmark.routes.select_related("author__owner").in_bulk(wanted)
    shas = dict(benchmark.commits.filter(id__in=[each.commit for each in path]).values_list("id", "sha"))
    steps: list[Step] = []
    last = None
    for place, also in reversed(list(zip(path, [*others, set()], strict=True))):
        if (found := routes[place.route]).is_hidden or not found.is_visible:
            continue
        score = None if found.disqualified else scores.get(place.commit)
        gain = None if score is None or last is None else sign * (score - last)
        last = last if score is None else score
        behind = {step.route.id for step in steps}
        numbers = sorted(routes[each].number for each in also - behind if not routes[each].is_hidden)
        steps.append(Step(found, shas[place.commit], score, gain, numbers))
    return Line(steps, _credit(steps), bool(earlier))


class _Ancestry:
    def __init__(self, benchmark: Benchmark) -> None:
        self._main = main_of(benchmark).id
        moves = benchmark.adoptions.order_by("-id").values_list("commit", "route", "base")[: 2 * MOST_STEPS]
        # By each commit that main has moved to: the routes that it took in, and where it was before.
        self._moves: dict[int, tuple[list[int], int]] = {}
        for commit, route, base in moves:
            self._moves.setdefault(commit, ([], base))[0].append(route or self._main)
        self._edges: dict[int, list[tuple[int, _Place]]] = {}

    def on_main(self, commit: int) -> _Place:
        return _Place(self._moves[commit][0][0] if commit in self._moves else self._main, commit)

    def before(self, place: _Place) -> list[_Place]:
        """What its route had taken in by that commit. An adoption also holds the main that it was merged with."""
        found = [parent for head, parent in self._edges.get(place.route, ()) if head <= place.commit]
        routes, base = self._moves.get(place.commit, ((), 0))
        return [*found, self.on_main(base)] if place.route in routes else found

    def gather(self, start: _Place) -> set[_Place]:
        """Most lines run through main, so its routes are all read at the start."""
        places, fresh = {start}, {start}
        unread = {route for routes, _ in self._moves.values() for route in routes}
        for _ in range(MOST_STEPS):
            self._read((unread | {each.route for each in fresh}) - self._edges.keys())
            if not (fresh := {parent for each in fresh for parent in self.before(each)} - places):
                break
            places |= fresh
        return places

    def _read(self, routes: set[int]) -> None:
        """Those routes, and ahead of need their nearest ancestors, or each generation would take a query."""
        if not routes:
            return
        with connection.cursor() as cursor:
            cursor.execute(_ANCESTORS.format(", ".join(["%s"] * len(routes))), [*routes, len(routes) + 2 * MOST_STEPS])
            routes = routes.union(route for (route,) in cursor.fetchall()) - self._edges.keys()
        self._edges |= {route: [] for route in routes}
        for route, head, *parent in Parent.objects.filter(route__in=routes).values_list(
            "route", "head", "parent", "commit"
        ):
            self._edges[route].append((head, _Place(*parent)))


def _scores(benchmark: Benchmark, places: Iterable[_Place]) -> dict[int, float]:
    """By commit, under the current verifier."""
    commits = {each.commit for each in places}
    links = JobLink.objects.filter(commit__in=commits, job__checks__verifier=benchmark.current_id)
    # An adoption names its commit as the method at the top, and counts here as the one that was attempted.
    named = benchmark.adoptions.filter(
        commit__in=commits, evidence__method__gt="", evidence__job__checks__verifier=benchmark.current_id
    )
    rows = (
        *links.order_by("job").values_list("commit", "job__checks__score"),
        *named.values_list("commit", "evidence__job__checks__score"),
    )
    return {commit: score for commit, score in rows if score is not None}


def _credit(steps: Sequence[Step]) -> list[Credit]:
    gains = defaultdict(list)
    for step in steps:
        if step.gain is not None:
            gains[step.route.author].append(step.gain)
    return sorted((Credit(author, sum(each), len(each)) for author, each in gains.items()), key=lambda each: -each.gain)
