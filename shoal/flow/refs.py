"""Bringing rows into line with git's refs. A push, an adoption and the recovery from a crash all end here."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from shoal.apps.accounts.models import Account
from shoal.apps.adoptions import services as adoptions
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.routes import services as routes
from shoal.apps.routes.commits import stored_attempt, stored_whole
from shoal.apps.routes.models import Push, Route, main_of, route_on
from shoal.apps.routes.pushes import push_behind
from shoal.core.errors import Conflict
from shoal.database.connections import spare_connection, take_connection_back
from shoal.flow import adoptable, repeats, tracing
from shoal.flow.advancing import advance, step
from shoal.git import squashes
from shoal.git.repository import MAIN, Repository
from verifiers.text import some


class OutOfDate(Conflict):
    pass


@contextmanager
def turn_at(repository: Repository, branch: str | None = None) -> Iterator[None]:
    """Hold the repository's lock. Were those who wait for it to keep their connections, its holder might get none."""
    spare_connection()
    with repository.locked(branch):
        take_connection_back()
        yield


def require_up_to_date(benchmark: Benchmark) -> None:
    """What an old copy of a repository says of its branches must not be believed."""
    if not benchmark.repository.path.is_dir():
        raise OutOfDate(f"The repository of {benchmark.slug} is missing.")
    if lacking := benchmark.repository.lacking(benchmark.routes.values_list("head__sha", flat=True)):
        raise OutOfDate(f"The repository of {benchmark.slug} is out of date: it lacks {some(lacking, 2)}.")


def record_branches(benchmark: Benchmark, names: Collection[str] | None = None) -> None:
    """Record where main and the named branches really are; by default, all. The caller holds the repository's lock."""
    names = None if names is None else {MAIN, *names}
    real = benchmark.repository.branches(names)
    if names is None:
        recorded = dict(benchmark.routes.filter(has_branch=True).values_list("branch", "head__sha"))
    else:
        recorded = {name: route.head.sha for name in names if (route := route_on(benchmark, name))}
    changed = [branch for branch in {*real, *recorded} if real.get(branch) != recorded.get(branch)]
    pushes = {branch: push_behind(benchmark, branch, real.get(branch)) for branch in changed}
    if unasked := [branch for branch, push in pushes.items() if not push]:
        require_up_to_date(benchmark)
        real |= _put_back(benchmark.repository, real, {name: recorded[name] for name in unasked if name in recorded})
    # Main goes first, so that a merge which landed just before a crash is recorded before a push can cancel it.
    if MAIN in real and real[MAIN] != recorded[MAIN]:
        _record_merge(benchmark, real[MAIN])
    # Deletions come next. Rows that held both `a` and `a/b`, however briefly, could make a backup that git refuses.
    for branch in sorted({*changed} - {MAIN}, key=lambda name: (name in real, name)):
        if real.get(branch) != recorded.get(branch):
            _record_route(benchmark, branch, real.get(branch), pushes[branch])
    # A maintainer may push a route and its merge at once, so that is looked at last.
    if MAIN in real and real[MAIN] != recorded[MAIN] and real[MAIN] != main_of(benchmark).head.sha:
        _record_main_push(benchmark, real[MAIN])


def record_alone(push: Push) -> bool:
    """Record the usual push, of one branch, beside others like it. Return False if it takes `record_branches`."""
    benchmark, (branch, sha) = push.benchmark, next(iter(push.wanted.items()))
    if len(push.wanted) > 1 or sha is None or branch == MAIN:
        return False
    with turn_at(benchmark.repository, branch):
        if benchmark.repository.branches([MAIN, branch]) != {MAIN: main_of(benchmark).head.sha, branch: sha}:
            return False
        before = route_on(benchmark, branch)
        if before is None or before.head.sha != sha:
            _record_route(benchmark, branch, sha, push_behind(benchmark, branch, sha))
    return True


def _put_back(repository: Repository, real: dict[str, str], recorded: dict[str, str]) -> dict[str, str]:
    """A branch that is gone or has gone back, though no push asked for that, was lost. Return those restored."""
    lost = {name: sha for name, sha in recorded.items() if name not in real or repository.is_ancestor(real[name], sha)}
    return {name: sha for name, sha in lost.items() if repository.move(name, old=real.get(name, ""), new=sha)}


def _record_route(benchmark: Benchmark, branch: str, sha: str | None, push: Push | None) -> None:
    actor = push.account if push else None
    main, before = main_of(benchmark), route_on(benchmark, branch)
    head = stored_attempt(benchmark, sha, main.head.sha) if sha else None
    trace = tracing.trace(benchmark, sha, main, before if before and before.is_open else None) if sha else None
    # Open pages are drawn again after the push's event, and upkeep's next look would come too late for that.
    is_free = bool(trace and trace.holds_main)
    if sha and before and before.conflicts and not is_free:
        is_free = not benchmark.repository.conflicts(main.head.sha, [sha])[sha]
    barred = repeats.continued_by(benchmark, sha) if sha else None
    with step(benchmark.id) as benchmark:
        if head and trace:
            route = routes.record_push(actor=actor, benchmark=benchmark, branch=branch, head=head, origin=trace.origin)
            trace.save(route)
            if is_free:
                Route.objects.filter(id=route.id).update(conflicts=[], tried_against=main.head)
            if route.continues_id or barred:
                Route.objects.filter(id=route.id).update(continues=barred)
            if push and not push.wants_jobs:
                routes.set_wants_job(route=route, wanted=False)
        else:
            route = benchmark.routes.get(branch=branch, has_branch=True)
            routes.record_deletion(actor=actor, route=route)
        adoptions.cancel_pending(route=route, message="The branch changed after it was reviewed.")
        advance(route, benchmark)


def _record_merge(benchmark: Benchmark, sha: str) -> None:
    """Record the pending merge that main now holds, if there is one."""
    repository, main = benchmark.repository, main_of(benchmark)
    merge = adoptions.pending_merges().filter(benchmark=benchmark, base=main.head).first()
    if merge and merge.commit and (sha == merge.commit.sha or repository.is_ancestor(merge.commit.sha, sha)):
        _move_main(
            benchmark, merge.commit.sha, [merge.route], merge.maintainer, merge.reason, automatic=not merge.maintainer
        )


def _record_main_push(benchmark: Benchmark, sha: str) -> None:
    merged = _routes_brought_in(benchmark, main_of(benchmark).head.sha, sha)
    push = push_behind(benchmark, MAIN, sha)
    _move_main(benchmark, sha, merged, push.account if push else None, "")


def _routes_brought_in(benchmark: Benchmark, old: str, new: str) -> list[Route]:
    """The open routes that were merged, squashed or rebased; no copies, nor those that merely sit on their way."""
    repository = benchmark.repository
    arrived = repository.parents_between(old, new)
    open_routes = benchmark.routes.attempts().filter(state=Route.State.OPEN).select_related("head")
    # Where routes share a head, the one that had it first.
    by_head = {route.head.sha: route for route in open_routes.order_by("-pushed_at")}
    merged = [head for head in by_head if head in arrived]
    named = {parent for parents in arrived.values() for parent in parents[1:]} | repository.independent(merged)
    # With the merged ones among them, so that a copy of one, or a part of it, is not taken for a squash.
    eligible = [head for head, route in by_head.items() if head in arrived or _may_be_squashed(route)]
    oldest_first = sorted(eligible, key=lambda head: (head not in arrived, by_head[head].head_id))
    squashed = set(squashes.taken_in(repository, old, new, oldest_first)) - arrived.keys()
    return sorted((by_head[head] for head in {*merged} & named | squashed), key=lambda route: route.number)


def _may_be_squashed(route: Route) -> bool:
    """A maintainer's fix may equal an entrant's by chance, and adoption would show all of a private route."""
    return not (route.disqualified or adoptable.is_private(route))


def _move_main(
    benchmark: Benchmark,
    sha: str,
    merged: list[Route],
    actor: Account | None,
    reason: str,
    *,
    automatic: bool = False,
) -> None:
    commit = stored_whole(benchmark, sha)
    with step(benchmark.id) as benchmark:
        main = main_of(benchmark)
        adoptions.record_move(main=main, commit=commit, routes=merged, actor=actor, reason=reason, automatic=automatic)
        for route in (main, *merged):
            advance(route)
