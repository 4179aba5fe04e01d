from collections.abc import Sequence

from django.db.models import QuerySet
from django.utils import timezone

from shoal.apps.accounts.models import Account, Withheld
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change
from shoal.apps.adoptions.models import Adoption, Merge, PullRequest, PullRequestComment
from shoal.apps.benchmarks.services import lock, require_author, require_maintainer
from shoal.apps.checks.models import Check
from shoal.apps.checks.services import passing_check
from shoal.apps.issues import corrections
from shoal.apps.issues.services import mark_closed
from shoal.apps.jobs.services import job_of
from shoal.apps.routes.models import Commit, Route
from shoal.apps.routes.services import mark_adopted, record_on, set_head
from shoal.apps.search import services as search
from shoal.apps.search.models import Kind
from shoal.core.errors import Conflict
from shoal.core.limits import TITLE_CHARACTERS, clean_body, clean_comment, clean_title
from shoal.database.prepared import Prepared


def pending_merges() -> QuerySet[Merge]:
    return Merge.objects.filter(state=Merge.State.PENDING).order_by("id")


@Prepared
def pending_of(route: int) -> QuerySet[Merge]:
    return pending_merges().filter(route=route)


@change()
def open_pull_request(*, actor: Account, route: Route, title: str, body: str) -> PullRequest:
    """One that was withdrawn opens again with this wording, and keeps its comments."""
    require_author(actor, route.author, lock(route.benchmark_id), "open this route's pull request")
    route.refresh_from_db(fields=["state"])
    if not route.is_open:
        raise Conflict(f"The route {route.branch} is {route.state}.", code=route.state)
    request = PullRequest.objects.filter(route=route).first() or PullRequest(route=route)
    if request.id and not request.withdrawn_at:
        raise Conflict(f"The route {route.branch} already has a pull request.", code="exists")
    wording = clean_title(title), clean_body(body)
    if request.id and wording != (request.title, request.body):
        request.edited_at = timezone.now()
    # If its last author is hidden, unhiding them must not put their words under this one's name.
    Withheld.objects.filter(table=PullRequest._meta.label, row=request.id).delete()
    (request.title, request.body), request.author, request.withdrawn_at = wording, actor, None
    request.save()
    _index(request)
    summary = f"{actor.name} proposed {route.branch} for main: {request.title}"
    record_on(EventType.PULL_REQUEST_OPENED, route, summary, actor, title=request.title)
    return request


def require_editable(actor: Account, request: PullRequest) -> None:
    corrections.require_own_words(actor, request.author, "pull request")


@change()
def edit_pull_request(
    *,
    actor: Account,
    request: PullRequest,
    title: str | None = None,
    body: str | None = None,
    revision: str | None = None,
) -> None:
    lock(request.route.benchmark_id)
    request.refresh_from_db()
    require_editable(actor, request)
    wording = clean_title(request.title if title is None else title), clean_body(request.body if body is None else body)
    if wording != (request.title, request.body):
        corrections.require_revision(request.revision, revision, "pull request")
        (request.title, request.body), request.edited_at = wording, timezone.now()
        request.save()
        _index(request)
        summary = f"{actor.name} edited the pull request of {request.route.branch}: {request.title}"
        record_on(EventType.PULL_REQUEST_EDITED, request.route, summary, actor, title=request.title)


def require_withdrawable(actor: Account, route: Route) -> None:
    require_author(actor, route.author, route.benchmark, "withdraw this route's pull request")
    if not route.is_open:
        raise Conflict(f"The route {route.branch} is {route.state}.", code=route.state)
    if pending_merges().filter(route=route).exists():
        raise Conflict("Its adoption is pending. A maintainer must withdraw that first.", code="merging")


@change()
def withdraw_pull_request(*, actor: Account, route: Route) -> None:
    """Its text and comments stay, and the route keeps its result."""
    lock(route.benchmark_id)
    route.refresh_from_db(fields=["state"])
    require_withdrawable(actor, route)
    if not (requests := PullRequest.objects.filter(route=route)).exists():
        raise Conflict(f"The route {route.branch} has no pull request to withdraw.", code="no_pull_request")
    if requests.filter(withdrawn_at=None).update(withdrawn_at=timezone.now()):
        summary = f"{actor.name} withdrew the pull request of {route.branch}"
        record_on(EventType.PULL_REQUEST_WITHDRAWN, route, summary, actor)


@change()
def comment(*, actor: Account, route: Route, body: str) -> PullRequestComment:
    request = PullRequest.objects.filter(route=route).first()
    if request is None:
        raise Conflict(f"The route {route.branch} has no pull request to comment on.", code="no_pull_request")
    added = request.comments.create(author=actor, body=clean_comment(body))
    _index_comment(added)
    summary = f"{actor.name} commented on the pull request of {route.branch}"
    record_on(EventType.PULL_REQUEST_COMMENTED, route, summary, actor, comment=added.id)
    return added


@change()
def edit_comment(*, actor: Account, comment: PullRequestComment, body: str, revision: str | None = None) -> None:
    lock((route := comment.pull_request.route).benchmark_id)
    if corrections.correct(actor=actor, comment=comment, body=body, revision=revision):
        _index_comment(comment)
        summary = f"{actor.name} edited a comment on the pull request of {route.branch}"
        record_on(EventType.PULL_REQUEST_COMMENT_EDITED, route, summary, actor, comment=comment.id)


@change()
def withdraw_comment(*, actor: Account, comment: PullRequestComment) -> None:
    route = comment.pull_request.route
    if corrections.withdraw(actor=actor, comment=comment, benchmark=lock(route.benchmark_id)):
        _index_comment(comment)
        summary = f"{actor.name} withdrew a comment on the pull request of {route.branch}"
        record_on(EventType.PULL_REQUEST_COMMENT_WITHDRAWN, route, summary, actor, comment=comment.id)


def _index(request: PullRequest) -> None:
    route = request.route
    place = route.benchmark_id, Kind.PULL_REQUEST, f"routes/{route.number}/"
    search.put(search.passage(*place, request.title, request.body, author=request.author_id, route=route.number))


def _index_comment(comment: PullRequestComment) -> None:
    route = comment.pull_request.route
    place = route.benchmark_id, Kind.COMMENT, f"routes/{route.number}/#comment-{comment.id}"
    search.put(search.passage(*place, comment.body, author=comment.author_id, route=route.number))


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
    record_on(EventType.MERGE_REQUESTED, route, summary, actor, head=route.head.sha)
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
    for merge in pending_of(route.id):
        _give_up(merge, Merge.State.CANCELLED, EventType.MERGE_CANCELLED, message)


@change()
def _give_up(merge: Merge, state: Merge.State, kind: EventType, message: str) -> None:
    if pending_merges().filter(id=merge.id).update(state=state, message=message):
        summary = f"The adoption of {merge.route.branch} was {state}. {message}"
        record_on(kind, merge.route, summary, None, head=merge.head.sha, message=message)


@change()
def record_move(
    *, main: Route, commit: Commit, routes: Sequence[Route], actor: Account | None, reason: str, automatic: bool = False
) -> None:
    """Write down that main is now at `commit`, and so holds `routes`."""
    evidence = _evidence(main, commit, routes)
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
        record_on(EventType.ROUTE_ADOPTED, route, summary, actor, score=score, reason=reason, **data)
        if route.issue:
            mark_closed(actor=actor, issue=route.issue, by_route=route.number)
    if not routes:
        Adoption.objects.create(benchmark=main.benchmark, **facts)
        record_on(EventType.MAIN_PUSHED, main, f"{who} pushed {commit.short} to main{caveat}", actor, **data)


def _evidence(main: Route, commit: Commit, routes: Sequence[Route]) -> Check | None:
    """The attempted method's pass, if each other that changes has passed too, or had not passed on main either."""
    uploads = [job_of(each, each.head) for each in routes]

    def passing(tree: str | None) -> Check | None:
        return passing_check(main.benchmark, tree, uploads=uploads) if tree else None

    before, after = main.head.trees, commit.trees
    changed = [name for name in sorted(after) if after[name] != before.get(name)]
    attempted = [each.head.method for each in routes] or changed[:1] or [min(after)]
    others = (name for name in changed if name not in attempted and (name not in before or passing(before[name])))
    checks = [passing(after.get(name)) for name in (*dict.fromkeys(attempted), *others)]
    return checks[0] if all(checks) else None
