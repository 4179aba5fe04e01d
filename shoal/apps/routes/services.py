import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change, record
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import require_maintainer
from shoal.apps.issues.models import Issue
from shoal.apps.routes.models import Commit, Route, route_on
from shoal.core import limits
from shoal.core.errors import Refusal
from shoal.database.prepared import Prepared
from shoal.git.repository import MAIN
from verifiers import ranking
from verifiers.text import clipped, some

_LISTED_CONFLICTS = 100


def start_main(*, benchmark: Benchmark, head: Commit) -> Route:
    return Route.objects.create(benchmark=benchmark, number=ranking.MAIN, branch=MAIN, head=head)


def set_head(*, route: Route, head: Commit) -> None:
    route.head, route.pushed_at, route.wants_job, route.tried_against = head, timezone.now(), True, None
    route.save(update_fields=["head", "pushed_at", "wants_job", "tried_against"])


def set_wants_job(*, route: Route, wanted: bool) -> None:
    route.wants_job = wanted
    route.save(update_fields=["wants_job"])


@change(savepoint=False)
def record_conflicts(*, base: Commit, files: Mapping[Route, Sequence[str]]) -> None:
    """Only the start of a conflict is news. A route that has moved since it was tried will be tried again.

    The caller holds the benchmark's lock.
    """
    still_open = Route.objects.filter(id__in=[route.id for route in files], state=Route.State.OPEN)
    now = {number: (head, had) for number, head, had in still_open.values_list("id", "head", "conflicts")}
    alike = defaultdict(list)
    for route, found in files.items():
        head, had = now.get(route.id, (None, []))
        if head == route.head_id:
            alike[tuple(listed := list(found[:_LISTED_CONFLICTS]))].append(route.id)
            if listed and not had:
                summary = f"{route.branch} now conflicts with main in {some(listed)}"
                record_on(EventType.ROUTE_CONFLICTED, route, summary, None, base=base.sha, files=listed)
    for names, numbers in alike.items():
        Route.objects.filter(id__in=numbers).update(conflicts=list(names), tried_against=base)


@change()
def set_disqualified(*, actor: Account, route: Route, reason: str | None, stands_as: Route | None = None) -> None:
    """With no reason, the route is reinstated."""
    require_maintainer(actor, route.benchmark, "disqualify or reinstate routes")
    if reason is not None and not (reason := limits.clean_body(reason, "reason").strip()):
        raise Refusal("Give the reason. It is public.")
    row = Route.objects.filter(id=route.id)
    if reason:
        row.update(repeats=None, stands_as=stands_as, disqualified_at=timezone.now(), judged=route.head_id)
    else:
        row.update(stands_as=None, disqualified_at=None, judged=None)
    _set_reason(actor, route, reason or "")


@change(savepoint=False)
def set_repeats(*, route: Route, source: Route | None) -> None:
    route.repeats = source
    route.save(update_fields=["repeats"])
    _set_reason(None, route, f"It repeats the work of route {source.number}, which is disqualified." if source else "")


def _set_reason(actor: Account | None, route: Route, reason: str) -> None:
    route.disqualified = reason
    if not Route.objects.filter(id=route.id).exclude(disqualified=reason).update(disqualified=reason):
        return
    who = actor or "The server"
    if reason:
        summary = f"{who} disqualified {route.branch}: {clipped(reason, 200)}"
        record_on(EventType.ROUTE_DISQUALIFIED, route, summary, actor, reason=reason)
    else:
        record_on(EventType.ROUTE_REINSTATED, route, f"{who} reinstated {route.branch}", actor)


def mark_adopted(route: Route) -> None:
    route.state, route.conflicts = Route.State.ADOPTED, []
    route.save(update_fields=["state", "conflicts"])


@change(savepoint=False)
def record_push(
    *, actor: Account | None, benchmark: Benchmark, branch: str, head: Commit, origin: Route | None = None
) -> Route:
    """Move the branch's route to `head`, or open one. An adopted route stays as it was, and its branch starts anew."""
    route = route_on(benchmark, branch)
    if route is None:
        route = _open(actor, benchmark, branch, head, author=actor, origin=origin)
    elif route.is_open:
        if route.issue_id is None:  # The issue may have been opened after the branch.
            route.issue = _issue_named_by(benchmark, branch)
            route.save(update_fields=["issue"] if route.issue else [])
        set_head(route=route, head=head)
    else:
        _give_up_branch(route)
        route = _open(actor, benchmark, branch, head, author=route.author, origin=origin)
    _record_head(route, actor)
    return route


def _record_head(route: Route, actor: Account | None) -> None:
    head = route.head
    if not _first_routes(route.benchmark_id, head.sha):
        Commit.objects.filter(id=head.id).update(first_route=route)
    summary = f"pushed {head.short} to {route.branch}: {head.subject}"
    _record(EventType.ROUTE_PUSHED, route, actor, summary, commit=head.sha, method=head.method)


@Prepared
def _first_routes(benchmark: int, sha: str) -> QuerySet[Commit, int]:
    had = Commit.objects.filter(benchmark=benchmark, sha=sha, first_route__isnull=False)
    return had.values_list("first_route", flat=True)


@change()
def record_copy(*, benchmark: Benchmark, source: Route, head: Commit) -> Route:
    """Move the copy of another benchmark's route to `head`, or open one. Main has a copy for each method."""
    copies = benchmark.routes.filter(copy_of=source, state=Route.State.OPEN)
    if route := (copies.filter(head__method=head.method) if source.is_main else copies).first():
        set_head(route=route, head=head)
    else:
        name = f"{source.benchmark.slug}/{source.branch}" + (
            f"/{head.method}" if source.is_main and head.method else ""
        )
        route = _open(
            source.author, benchmark, name[: limits.BRANCH_CHARACTERS], head, author=source.author, copy_of=source
        )
    _record_head(route, source.author)
    return route


@change()
def close_copy(route: Route) -> None:
    route.state = Route.State.CLOSED
    route.save(update_fields=["state"])
    record_on(EventType.ROUTE_CLOSED, route, f"{route.branch} is closed, as what it was a copy of is gone", None)


@change()
def record_deletion(*, actor: Account | None, route: Route) -> None:
    if route.is_open:
        route.state = Route.State.CLOSED
        _record(EventType.ROUTE_CLOSED, route, actor, f"closed {route.branch} by deleting its branch")
    _give_up_branch(route)


def _give_up_branch(route: Route) -> None:
    route.has_branch = False
    route.save(update_fields=["has_branch", "state"])


def _open(
    actor: Account | None,
    benchmark: Benchmark,
    branch: str,
    head: Commit,
    *,
    author: Account | None,
    origin: Route | None = None,
    copy_of: Route | None = None,
) -> Route:
    route = Route.objects.create(
        benchmark=benchmark,
        number=_last_number.get(benchmark.id) + 1,
        branch=branch,
        head=head,
        author=author,
        started_from=origin,
        issue=None if copy_of else _issue_named_by(benchmark, branch),
        copy_of=copy_of,
        has_branch=copy_of is None,
    )
    deed = f"opened the route {branch}{route.credit}"
    _record(EventType.ROUTE_OPENED, route, actor, deed, issue=route.issue_number, started_from=route.origin_number)
    return route


@Prepared
def _last_number(benchmark: int) -> QuerySet[Route, int]:
    return Route.objects.filter(benchmark=benchmark).order_by("-number").values_list("number", flat=True)[:1]


def _issue_named_by(benchmark: Benchmark, branch: str) -> Issue | None:
    named = re.match(r"([0-9]{1,9})-", branch)
    return benchmark.issues.filter(number=int(named[1])).first() if named else None


def record_on(kind: EventType, route: Route, summary: str, actor: Account | None, **data: Any) -> None:
    """Record an event on the route's timeline."""
    record(kind, route, summary, actor=actor, **{"route": route.number, "branch": route.branch, **data})


def _record(kind: EventType, route: Route, actor: Account | None, deed: str, **data: Any) -> None:
    record_on(kind, route, f"{actor or 'The operator'} {deed}", actor, **data)
