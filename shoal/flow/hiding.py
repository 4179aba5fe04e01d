"""Hiding what an account wrote, and bringing it back.

Its words are moved out of their rows, so that no page, search or export has to remember to leave them out. Either
change, if it is cut short, is finished by doing it again.
"""

from collections.abc import Iterable
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Q, QuerySet

from shoal.apps.accounts.models import Account, Withheld
from shoal.apps.accounts.services import require_admin
from shoal.apps.activity.hiding import HIDDEN
from shoal.apps.activity.models import Event, EventType, HiddenEvent
from shoal.apps.adoptions.models import PullRequest, PullRequestComment
from shoal.apps.adoptions.services import cancel_pending
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check
from shoal.apps.issues.models import Issue, IssueComment
from shoal.apps.jobs.models import Fault, Job
from shoal.apps.notes.models import Note
from shoal.apps.routes.models import Commit, Route
from shoal.apps.routes.services import record_on
from shoal.core.errors import Conflict
from shoal.flow.advancing import advance_alike, step
from shoal.flow.refs import record_branches, turn_at
from shoal.flow.suspending import suspend, team_of
from shoal.git.repository import HEADS

_ROUTE = Route._meta.label
# No branch can have a space in its name.
_STAND_IN = "hidden route "


def hide(*, actor: Account | None, account: Account) -> None:
    """It is suspended first, so that it writes nothing more. A person's agents go with them."""
    require_admin(actor, "hide what an account wrote")
    suspend(actor=actor, account=account)
    team_of(account).update(is_hidden=True)
    for member in team_of(account):
        for route in member.routes.exclude(branch__startswith=_STAND_IN):
            _hide_route(actor, member, route)
        for benchmark in Benchmark.objects.values_list("id", flat=True):
            with step(benchmark):
                _hide_words(member, benchmark)
                _hide_events(member, benchmark)


def unhide(*, actor: Account | None, account: Account) -> None:
    """The account stays suspended."""
    require_admin(actor, "unhide what an account wrote")
    account.refresh_from_db()
    if not account.is_hidden:
        raise Conflict(f"{account.name} is not hidden.", code="not_hidden")
    if account.owner and account.owner.is_hidden:
        raise Conflict(f"{account.name} belongs to {account.owner.name}, who is hidden.", code="hidden")
    team = team_of(account)
    for withheld in Withheld.objects.filter(account__in=team, table=_ROUTE).order_by("row"):
        _unhide_route(actor, withheld)
    with transaction.atomic():
        for withheld in Withheld.objects.filter(account__in=team):
            _put_back(withheld)
        HiddenEvent.objects.filter(account__in=team).delete()
        team.update(is_hidden=False)


def _hide_route(actor: Account | None, author: Account, route: Route) -> None:
    """Being disqualified keeps it off every ranking. Its head stays in git, under a ref that clones do not see."""
    repository = route.benchmark.repository
    with turn_at(repository):
        record_branches(route.benchmark, [route.branch])
        route.refresh_from_db()
        row = Route.objects.filter(id=route.id)
        _remember(author, row, ["branch", "has_branch", "state", "disqualified", "is_hidden"])
        if route.has_branch:
            repository.text("update-ref", "-d", HEADS + route.branch)
        with step(route.benchmark_id):
            cancel_pending(route=route, message=HIDDEN)
            name = f"{_STAND_IN}{route.number}"
            row.update(branch=name, has_branch=False, disqualified=HIDDEN, is_hidden=True)
            summary = f"Route {route.number} was hidden"
            record_on(EventType.ROUTE_DISQUALIFIED, route, summary, actor, branch=name, reason=HIDDEN)
            advance_alike(route)


def _unhide_route(actor: Account | None, withheld: Withheld) -> None:
    route, was = Route.objects.get(id=withheld.row), withheld.values
    repository = route.benchmark.repository
    with turn_at(repository):
        record_branches(route.benchmark, [was["branch"]])
        route.refresh_from_db()
        if route.state == Route.State.ADOPTED:  # A maintainer may have pushed its head to main meanwhile.
            was["state"] = route.state
        if was["has_branch"] and not route.has_branch and not _take_branch(route, was["branch"]):
            # Someone has taken the name since, so the route ends as one whose branch was deleted.
            was["has_branch"] = False
            if was["state"] == Route.State.OPEN:
                was["state"] = Route.State.CLOSED
        with step(route.benchmark_id):
            _put_back(withheld)
            if not was["disqualified"]:
                summary = f"{actor or 'The operator'} reinstated {was['branch']}"
                record_on(EventType.ROUTE_REINSTATED, route, summary, actor, branch=was["branch"])
            advance_alike(route)


def _take_branch(route: Route, name: str) -> bool:
    """The row goes first, since after a crash a branch without one would be taken for a new route."""
    parts = name.split("/")
    # git cannot hold both `a` and `a/b`.
    in_the_way = Q(branch__in=["/".join(parts[: n + 1]) for n in range(len(parts))]) | Q(branch__startswith=f"{name}/")
    if route.benchmark.routes.filter(in_the_way, has_branch=True).exists():
        return False
    Route.objects.filter(id=route.id).update(branch=name, has_branch=True)
    return route.benchmark.repository.move(name, old="", new=route.head.sha)


def _hide_words(author: Account, benchmark: int) -> None:
    issues = author.issues.filter(benchmark=benchmark)
    issues.update(claimant=None, claimed_until=None)
    _withhold(author, issues, title=HIDDEN, body="", state=Issue.State.CLOSED, is_hidden=True)
    _withhold(author, IssueComment.objects.filter(author=author, issue__benchmark=benchmark), body=HIDDEN)
    _withhold(author, PullRequest.objects.filter(author=author, route__benchmark=benchmark), title=HIDDEN, body="")
    remarks = PullRequestComment.objects.filter(author=author, pull_request__route__benchmark=benchmark)
    _withhold(author, remarks, body=HIDDEN)
    _withhold(
        author, Job.objects.filter(route__author=author, benchmark=benchmark), message="", command="", last_line=""
    )
    _withhold(author, Note.objects.filter(author=author, benchmark=benchmark), body=HIDDEN, holdout=None, outcome="")
    # A commit that main or another's route stands on is theirs too.
    heads = Route.objects.filter(benchmark=benchmark, is_hidden=False).values("head__sha")
    theirs = Commit.objects.filter(first_route__author=author, benchmark=benchmark).values("sha")
    commits = Commit.objects.filter(benchmark=benchmark, sha__in=theirs).exclude(sha__in=heads)
    _withhold(author, commits, subject=HIDDEN)


def _hide_events(author: Account, benchmark: int) -> None:
    routes, issues = author.routes.filter(benchmark=benchmark), author.issues.filter(benchmark=benchmark)
    offshoots = Route.objects.filter(started_from__in=routes)
    events = Event.objects.filter(
        Q(actor=author)
        | Q(route__in=routes.values("number"))
        | Q(issue__in=issues.values("number"), type__startswith="issue.")
        # These name the route that another's builds on, and the route that a verifier failed on.
        | Q(route__in=offshoots.values("number"), type__in=[EventType.ROUTE_OPENED, EventType.ROUTE_ADOPTED])
        | Q(type=EventType.VERIFIER_FAILED, data__check__in=_checks_of(author, benchmark)),
        benchmark_id=benchmark,
    )
    rows = [HiddenEvent(event_id=number, account=author) for number in events.values_list("id", flat=True)]
    HiddenEvent.objects.bulk_create(rows, ignore_conflicts=True)


def _checks_of(author: Account, benchmark: int) -> list[int]:
    failed = Check.objects.filter(benchmark=benchmark, job__route__author=author, fault=Fault.BENCHMARK)
    return list(failed.values_list("id", flat=True))


def _withhold(account: Account, rows: QuerySet[Any], **stand_ins: object) -> None:
    _remember(account, rows, stand_ins)
    rows.update(**stand_ins)


def _remember(account: Account, rows: QuerySet[Any], fields: Iterable[str]) -> None:
    """A row that is withheld already keeps its first record, which has the real words."""
    table = rows.model._meta.label
    kept = [Withheld(account=account, table=table, row=was.pop("id"), values=was) for was in rows.values("id", *fields)]
    Withheld.objects.bulk_create(kept, ignore_conflicts=True)


def _put_back(withheld: Withheld) -> None:
    apps.get_model(withheld.table).objects.filter(id=withheld.row).update(**withheld.values)
    withheld.delete()
