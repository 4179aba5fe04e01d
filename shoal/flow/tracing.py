"""What a push brings beside its head: the work of other routes, and messages to search."""

from dataclasses import dataclass

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.routes.models import Commit, Parent, Route
from shoal.apps.search import services as search
from shoal.apps.search.models import Kind
from shoal.git import history
from shoal.git.history import NewCommit

_PARENTS, _MESSAGES = 8, 50


@dataclass(frozen=True)
class Trace:
    """`taken` has the nearest commits that other routes, or main, had first."""

    own: dict[str, NewCommit]
    taken: list[tuple[Commit, Route]]
    # The nearest route whose work it holds and main does not.
    origin: Route | None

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
    known = {each.sha: each for each in benchmark.commits.filter(sha__in=named).select_related("first_route")}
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
    adoptions = benchmark.adoptions.filter(commit__in=nearest).exclude(route=None).select_related("route")
    adopted = {each.commit_id: each.route for each in adoptions}
    taken = [(commit, adopted.get(commit.id) or commit.first_route or main) for commit in nearest]
    origin = next((commit.first_route for commit in nearest if commit.sha in new), None)
    return Trace(own, taken, None if route else origin)
