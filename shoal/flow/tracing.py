"""What a push brings beside its head: the work of other routes, and messages to search."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from shoal.apps.adoptions.models import Adoption
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.jobs.models import JobLink
from shoal.apps.routes.models import Commit, Parent, Route
from shoal.apps.search import services as search
from shoal.apps.search.models import Kind
from shoal.database.prepared import Prepared
from shoal.git import history
from shoal.git.history import NewCommit
from shoal.methods.layout import TOP

_PARENTS, _MESSAGES = 8, 50


@dataclass(frozen=True)
class Trace:
    """`taken` has the nearest commits that other routes, or main, had first."""

    own: dict[str, NewCommit]
    taken: list[tuple[Commit, Route]]
    # The nearest route whose work it holds and main does not.
    origin: Route | None
    # Then it cannot conflict with main.
    holds_main: bool

    def save(self, route: Route) -> None:
        edges = [
            Parent(route=route, head=route.head, parent=parent, commit=commit)
            for commit, parent in self.taken
            if parent.id != route.id
        ]
        Parent.objects.bulk_create(edges[:_PARENTS], ignore_conflicts=True)
        about = {"author": route.author_id, "route": route.number}
        messages = [
            search.passage(route.benchmark_id, Kind.COMMIT, f"commit/{sha}/", commit.message, **about)
            for sha, commit in list(self.own.items())[:_MESSAGES]
        ]
        search.put_if_new(messages[::-1])


def trace(benchmark: Benchmark, sha: str, main: Route, route: Route | None) -> Trace:
    """`route` is the open one that is to move to `sha`. This reaches git, so it stays outside transactions."""
    new = history.added(benchmark.repository, sha, main.head.sha)
    named = {sha, *new, *(parent for commit in new.values() for parent in commit.parents)}
    # Of a commit's rows, the one that a route had as its head, or else its top's.
    known = {each.sha: each for each in _rows_of(benchmark.id, named)}
    own, nearest, reached = {}, [], {sha}
    for each in [*new, *sorted(named - new.keys())]:
        if each not in reached:
            continue
        commit = known.get(each)
        if commit and (commit.first_route_id or each not in new):
            nearest.append(commit)
        elif each in new:
            own[each] = new[each]
            reached.update(new[each].parents)
    adoptions = _adoptions_at(benchmark.id, [each.sha for each in nearest])
    adopted = {each.commit.sha: each.route for each in adoptions}
    # A branch that was merely pushed at a commit of main's did not make it, and may be another team's.
    were_mains = set(_run_as(main.id, named))
    were_mains |= named - new.keys() if benchmark.routes_are_private else set()
    makers = {each.sha: each.first_route for each in nearest if each.sha not in were_mains}
    taken = [(commit, adopted.get(commit.sha) or makers.get(commit.sha) or main) for commit in nearest]
    origin = next((commit.first_route for commit in nearest if commit.sha in new), None)
    return Trace(own, taken, None if route else origin, main.head.sha in named)


@Prepared
def _rows_of(benchmark: int, shas: Collection[str]) -> QuerySet[Commit]:
    rows = Commit.objects.filter(Q(method=TOP) | Q(first_route__isnull=False), benchmark=benchmark, sha__in=shas)
    return rows.select_related("first_route").order_by("method")


@Prepared
def _adoptions_at(benchmark: int, shas: Collection[str]) -> QuerySet[Adoption]:
    adoptions = Adoption.objects.filter(benchmark=benchmark, commit__sha__in=shas)
    return adoptions.exclude(route=None).select_related("route", "commit")


@Prepared
def _run_as(route: int, shas: Collection[str]) -> QuerySet[JobLink, str]:
    return JobLink.objects.filter(route=route, commit__sha__in=shas).values_list("commit__sha", flat=True)
