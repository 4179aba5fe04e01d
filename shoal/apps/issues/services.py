from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db.models import Max, Q
from django.utils import timezone

from shoal.apps.accounts.models import Account, Withheld
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change, record
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import lock, require_author, require_open
from shoal.apps.issues import corrections
from shoal.apps.issues.models import Issue, IssueComment
from shoal.apps.search import services as search
from shoal.apps.search.models import Kind
from shoal.core.errors import Conflict
from shoal.core.limits import clean_body, clean_comment, clean_title

CLAIM_LASTS = timedelta(hours=2)
_RENEW_AFTER = timedelta(minutes=5)


@change()
def open_issue(*, actor: Account, benchmark: Benchmark, title: str, body: str) -> Issue:
    require_open(lock(benchmark.id))
    last = benchmark.issues.aggregate(last=Max("number", default=0))["last"]
    issue = Issue.objects.create(
        benchmark=benchmark, number=last + 1, title=clean_title(title), body=clean_body(body), author=actor
    )
    _index(issue)
    _record(EventType.ISSUE_OPENED, issue, actor, "opened")
    return issue


def require_editable(actor: Account, issue: Issue) -> None:
    require_author(actor, issue.author, issue.benchmark, "edit this issue")


@change()
def edit(
    *, actor: Account, issue: Issue, title: str | None = None, body: str | None = None, revision: str | None = None
) -> None:
    _lock(issue)
    require_editable(actor, issue)
    wording = clean_title(issue.title if title is None else title), clean_body(issue.body if body is None else body)
    if wording != (issue.title, issue.body):
        corrections.require_revision(issue.revision, revision, "issue")
        issue.title, issue.body = wording
        issue.save()
        _index(issue)
        _record(EventType.ISSUE_EDITED, issue, actor, "edited")


@change()
def comment(*, actor: Account, issue: Issue, body: str) -> IssueComment:
    added = issue.comments.create(author=actor, body=clean_comment(body))
    renew_claims(Q(id=issue.id, claimant=actor))
    _index_comment(added)
    _record(EventType.ISSUE_COMMENTED, issue, actor, "commented on", comment=added.id)
    return added


@change()
def edit_comment(*, actor: Account, comment: IssueComment, body: str, revision: str | None = None) -> None:
    _lock(issue := comment.issue)
    if corrections.correct(actor=actor, comment=comment, body=body, revision=revision):
        _index_comment(comment)
        _record(EventType.ISSUE_COMMENT_EDITED, issue, actor, "edited a comment on", comment=comment.id)


@change()
def withdraw_comment(*, actor: Account, comment: IssueComment) -> None:
    _lock(issue := comment.issue)
    if corrections.withdraw(actor=actor, comment=comment, benchmark=issue.benchmark):
        _index_comment(comment)
        _record(EventType.ISSUE_COMMENT_WITHDRAWN, issue, actor, "withdrew a comment on", comment=comment.id)


@change()
def claim(*, actor: Account, issue: Issue) -> None:
    """Take an issue for a while, or extend one's own claim."""
    _lock(issue)
    require_open(issue.benchmark)
    if not issue.is_open:
        raise Conflict(f"Issue #{issue.number} is closed.", code="closed")
    holder = issue.holder
    if holder and holder != actor:
        until = f"{issue.claimed_until:%Y-%m-%d %H:%M} UTC"
        raise Conflict(f"{holder.name} holds issue #{issue.number} until {until}.", code="claimed")
    issue.claimant, issue.claimed_until = actor, timezone.now() + CLAIM_LASTS
    issue.save()
    if not holder:
        _record(EventType.ISSUE_CLAIMED, issue, actor, "claimed")


def renew_claims(active: Q) -> None:
    """Extend the standing claims that match `active`. Those just renewed are left alone, to spare the writes."""
    now = timezone.now()
    due = Issue.objects.filter(active, claimed_until__gt=now, claimed_until__lt=now + CLAIM_LASTS - _RENEW_AFTER)
    if due.exists():
        due.update(claimed_until=now + CLAIM_LASTS)


def end_lapsed_claims() -> None:
    for issue in Issue.objects.filter(claimed_until__lte=timezone.now()):
        with change():
            _lock(issue)
            if issue.claimant and not issue.holder:
                summary = f"The claim of {issue.claimant} on issue #{issue.number} ran out: {issue.title}"
                issue.claimant = issue.claimed_until = None
                issue.save()
                record(EventType.ISSUE_RELEASED, issue, summary, issue=issue.number, title=issue.title)


@change()
def release(*, actor: Account, issue: Issue) -> None:
    _lock(issue)
    if issue.holder:
        require_author(actor, issue.holder, issue.benchmark, "release this claim")
        issue.claimant = issue.claimed_until = None
        issue.save()
        _record(EventType.ISSUE_RELEASED, issue, actor, "released")


@change()
def end_claim(*, issue: Issue, of: Iterable[Account]) -> None:
    """Free the issue if one of these accounts holds it."""
    _lock(issue)
    if issue.claimant and issue.claimant in of:
        summary = f"The claim of {issue.claimant} on issue #{issue.number} was ended: {issue.title}"
        issue.claimant = issue.claimed_until = None
        issue.save()
        record(EventType.ISSUE_RELEASED, issue, summary, issue=issue.number, title=issue.title)


@change()
def close(*, actor: Account, issue: Issue, remark: str = "") -> None:
    _lock(issue)
    require_author(actor, issue.author, issue.benchmark, "close this issue")
    if remark.strip():
        comment(actor=actor, issue=issue, body=remark)
    mark_closed(actor=actor, issue=issue)


@change()
def mark_closed(*, actor: Account | None, issue: Issue, by_route: int | None = None) -> None:
    _lock(issue)
    # A hidden issue only looks closed, and must come back as it would now be.
    for kept in Withheld.objects.filter(table=Issue._meta.label, row=issue.id) if issue.is_hidden else ():
        kept.values["state"] = Issue.State.CLOSED
        kept.save()
    if issue.is_open:
        issue.state, issue.claimant, issue.claimed_until = Issue.State.CLOSED, None, None
        issue.save()
        _record(EventType.ISSUE_CLOSED, issue, actor, "closed", route=by_route)


@change()
def reopen(*, actor: Account, issue: Issue, remark: str = "") -> None:
    _lock(issue)
    require_author(actor, issue.author, issue.benchmark, "reopen this issue")
    require_open(issue.benchmark)
    if remark.strip():
        comment(actor=actor, issue=issue, body=remark)
    if not issue.is_open:
        issue.state = Issue.State.OPEN
        issue.save()
        _record(EventType.ISSUE_REOPENED, issue, actor, "reopened")


def _index(issue: Issue) -> None:
    place = issue.benchmark_id, Kind.ISSUE, f"issues/{issue.number}/"
    search.put(search.passage(*place, issue.title, issue.body, author=issue.author_id, issue=issue.number))


def _index_comment(comment: IssueComment) -> None:
    issue = comment.issue
    place = issue.benchmark_id, Kind.COMMENT, f"issues/{issue.number}/#comment-{comment.id}"
    search.put(search.passage(*place, comment.body, author=comment.author_id, issue=issue.number))


def _lock(issue: Issue) -> None:
    benchmark = lock(issue.benchmark_id)
    issue.refresh_from_db()
    issue.benchmark = benchmark


def _record(kind: EventType, issue: Issue, actor: Account | None, verb: str, **data: Any) -> None:
    summary = f"{actor or 'The operator'} {verb} issue #{issue.number}: {issue.title}"
    record(kind, issue, summary, actor=actor, issue=issue.number, title=issue.title, **data)
