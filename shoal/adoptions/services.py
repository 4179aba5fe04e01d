from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from shoal.accounts.models import Account
from shoal.activity.models import EventType
from shoal.activity.services import change, record
from shoal.adoptions.models import Adoption, Merge, PullRequest, PullRequestComment
from shoal.benchmarks.services import lock, require_author, require_maintainer
from shoal.checks.services import passing_check
from shoal.errors import Conflict
from shoal.issues.services import mark_closed
from shoal.jobs.services import job_of
from shoal.limits import TITLE_CHARACTERS, clean_body, clean_comment, clean_title
from shoal.routes.models import Commit, Route
from shoal.routes.services import mark_adopted, set_head


def pending_merges() -> QuerySet[Merge]:
    return Merge.objects.filter(state=Merge.State.PENDING).order_by("id")


@change()
def open_pull_request(*, actor: Account, route: Route, title: str, body: str) -> PullRequest:
    require_author(actor, route.author, lock(route.benchmark_id), "open this route's pull request")
    route.refresh_from_db(fields=["state"])
    if not route.is_open:
        raise Conflict(f"The route {route.branch} is {route.state}.", code=route.state)
    if PullRequest.objects.filter(route=route).exists():
        raise Conflict(f"The route {route.branch} already has a pull request.", code="exists")
    request = PullRequest.objects.create(route=route, title=clean_title(title), body=clean_body(body), author=actor)
    summary = f"{actor.name} proposed {route.branch} for main: {request.title}"
    _record(EventType.PULL_REQUEST_OPENED, route, summary, actor, title=request.title)
    return request


@change()
def comment(*, actor: Account, route: Route, body: str) -> PullRequestComment:
    request = PullRequest.objects.filter(route=route).first()
    if request is None:
        raise Conflict(f"The route {route.branch} has no pull request to comment on.", code="no_pull_request")
    added = request.comments.create(author=actor, body=clean_comment(body))
    summary = f"{actor.name} commented on the pull request of {route.branch}"
    _record(EventType.PULL_REQUEST_COMMENTED, route, summary, actor, comment=added.id)
    return added


@change()
def request_merge(*, actor: Account | None, route: Route, reason: str) -> Merge:
    """With no actor, it is the server's own request."""
    if actor:
        require_maintainer(actor, route.benchmark, "adopt routes")
    if actor and not PullRequest.objects.filter(route=route).exists():
        title = route.head.subject[:TITLE_CHARACTERS].strip() or route.branch
        open_pull_request(actor=actor, route=route, title=title, body="")
    merge = Merge.objects.create(
        benchmark=route.benchmark, route=route, head=route.head, maintainer=actor, reason=clean_body(reason, "reason")
    )
    summary = f"{actor or 'The server'} asked to adopt {route.branch} at {route.head.short}"
    _record(EventType.MERGE_REQUESTED, route, summary, actor, head=route.head.sha)
    return merge


def give_reason(*, actor: Account, merge: Merge, reason: str) -> None:
    """Whoever gives the reason answers for the adoption."""
    require_maintainer(actor, merge.benchmark, "adopt routes")
    merge.maintainer, merge.reason = actor, clean_body(reason, "reason")
    merge.save(update_fields=["maintainer", "reason"])


def set_result(*, merge: Merge, base: Commit, commit: Commit) -> None:
    merge.base, merge.commit = base, commit
    merge.save(update_fields=["base", "commit"])


def refuse(*, merge: Merge, message: str) -> None:
    _give_up(merge, Merge.State.REFUSED, EventType.MERGE_REFUSED, message)


def cancel_pending(*, route: Route, message: str) -> None:
    for merge in pending_merges().filter(route=route):
        _give_up(merge, Merge.State.CANCELLED, EventType.MERGE_CANCELLED, message)


@change()
def _give_up(merge: Merge, state: Merge.State, kind: EventType, message: str) -> None:
    if pending_merges().filter(id=merge.id).update(state=state, message=message):
        summary = f"The adoption of {merge.route.branch} was {state}. {message}"
        _record(kind, merge.route, summary, None, head=merge.head.sha, message=message)


@change()
def record_move(
    *, main: Route, commit: Commit, routes: Sequence[Route], actor: Account | None, reason: str, automatic: bool = False
) -> None:
    """Write down that main is now at `commit`, and so holds `routes`."""
    evidence = passing_check(main.benchmark, commit.tree, uploads=[job_of(each, each.head) for each in routes])
    facts = {"base": main.head, "commit": commit, "evidence": evidence, "maintainer": actor, "reason": reason}
    data = {"commit": commit.sha, "base": main.head.sha, "verified": evidence is not None}
    who, caveat = actor or ("The server" if automatic else "The operator"), "" if evidence else " (unverified)"
    if evidence and evidence.uploaded:
        caveat = " (uploaded, not reproduced)"
    set_head(route=main, head=commit)
    for route in routes:
        Adoption.objects.create(benchmark=main.benchmark, route=route, automatic=automatic, **facts)
        pending_merges().filter(route=route).update(state=Merge.State.MERGED)
        mark_adopted(route)
        score = evidence.score if evidence else None
        summary = f"{who} adopted {route.branch}{caveat}{route.credit}"
        if same_as := route.standing.same_as:
            summary += f", with the outputs that route {same_as} had first"
        _record(EventType.ROUTE_ADOPTED, route, summary, actor, score=score, reason=reason, **data)
        if route.issue:
            mark_closed(actor=actor, issue=route.issue, by_route=route.number)
    if not routes:
        Adoption.objects.create(benchmark=main.benchmark, **facts)
        _record(EventType.MAIN_PUSHED, main, f"{who} pushed {commit.short} to main{caveat}", actor, **data)


def _record(kind: EventType, route: Route, summary: str, actor: Account | None, **data: Any) -> None:
    record(kind, route, summary, actor=actor, route=route.number, branch=route.branch, **data)
