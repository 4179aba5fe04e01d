"""What someone who has just arrived needs to know, so as to repeat nobody's work."""

from dataclasses import dataclass
from itertools import chain, islice

from django.db.models import F, Max, Q
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity import feed
from shoal.apps.adoptions.models import PullRequest, PullRequestComment
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.confirmations.models import Answer
from shoal.apps.issues.models import Issue, IssueComment
from shoal.apps.jobs.queue import Quota, quota
from shoal.board import confirmations, standings
from shoal.board.lead import Leading, leading
from shoal.board.models import Standing
from shoal.board.ranking import ranking_of
from verifiers.ranking import MAIN
from verifiers.text import clipped, joined

_BEST, _LATEST, _ISSUES, _NOTE_CHARACTERS = 10, 30, 30, 600
_TOLD = (
    "route__issue__number",
    "route__started_from__number",
    "job__message",
    "head_check__document",
    "confirmation_note",
)


@dataclass(frozen=True)
class Attempt:
    standing: Standing
    notes: str
    rank: int | None
    tied: bool | None

    @property
    def uploaded(self) -> bool:
        return bool(self.standing.head_check and self.standing.head_check.uploaded)

    @property
    def problem(self) -> str:
        """Why it did not pass or was not confirmed, if so."""
        job, check = self.standing.job, self.standing.head_check
        if self.standing.route.disqualified:
            return f"Disqualified: {self.standing.route.disqualified}"
        if check is None:
            return job.message if job else ""
        if self.standing.confirmation == Answer.NOT_CONFIRMED:
            return self.standing.confirmation_note
        if check.passed:
            return ""
        unmet = [each.name for each in check.result.criteria if each.role == "required" and not each.met]
        return " ".join(check.result.problems[:3]) or (f"Not met: {joined(unmet)}." if unmet else "")


@dataclass(frozen=True)
class Briefing:
    cursor: int
    main: Standing
    lead: Leading | None
    sealing: str
    free_issues: list[Issue]
    best: list[Attempt]
    latest: list[Attempt]
    quota: Quota | None


def briefing(benchmark: Benchmark, reader: Account | None) -> Briefing:
    # Read first, so that following the feed from here misses nothing.
    cursor = feed.newest_id_in(benchmark.id)
    # The two lists overlap, and one wide query costs far less than three.
    ranking = ranking_of(benchmark)
    leaders = list(islice((each for each in ranking.entries if each.route != MAIN), _BEST))
    pushed = standings.of_routes(benchmark).order_by("-pushed_at").values_list("route__number", flat=True)[:_LATEST]
    numbers = [[each.route for each in leaders], list(pushed), [MAIN]]
    wanted = standings.listed(benchmark, *_TOLD).filter(
        route__benchmark=benchmark, route__number__in={*chain(*numbers)}
    )
    rows = {row.route.number: row for row in wanted}
    best, latest, (main,) = ([rows[number] for number in each] for each in numbers)
    ties = ranking.ties(each for each in ranking.entries if each.route in rows)
    notes = _notes([*best, *latest])

    def attempt(row: Standing) -> Attempt:
        return Attempt(row, notes[row.route_id], ranking.places.get(row.route.number), ties.get(row.route.number))

    unclaimed = Q(claimed_until=None) | Q(claimed_until__lte=timezone.now())
    free = benchmark.issues.filter(unclaimed, state=Issue.State.OPEN)
    return Briefing(
        cursor=cursor,
        main=main,
        lead=leading(benchmark),
        sealing=confirmations.rule(benchmark),
        free_issues=list(free.only("benchmark", "number", "title").order_by("number")[:_ISSUES]),
        best=list(map(attempt, best)),
        latest=list(map(attempt, latest)),
        quota=quota(reader.person_id, benchmark.id) if reader else None,
    )


def _notes(rows: list[Standing]) -> dict[int, str]:
    """By route: its head's subject, its pull request, and its author's last word there and on its issue."""
    routes, ids = [row.route for row in rows], {row.route_id for row in rows}
    requests = PullRequest.objects.filter(route__in=ids).values_list("route", "body", "withdrawn_at")
    proposals = {route: "Its pull request was withdrawn." if gone else body for route, body, gone in requests}
    own = PullRequestComment.objects.filter(pull_request__route__in=ids, author=F("pull_request__route__author"))
    last = own.filter(withdrawn_at=None).values("pull_request").annotate(last=Max("id")).values("last")
    last_remarks = PullRequestComment.objects.filter(id__in=last).values_list("pull_request__route", "body")
    remarks = dict(last_remarks) if proposals else {}
    on_issues = IssueComment.objects.filter(
        issue__in={route.issue_id for route in routes},
        author__in={route.author_id for route in routes},
        withdrawn_at=None,
    )
    latest = IssueComment.objects.filter(
        id__in=on_issues.values("issue", "author").annotate(last=Max("id")).values("last")
    )
    said: dict[tuple[int | None, int | None], str] = {(each.issue_id, each.author_id): each.body for each in latest}
    notes = {}
    for route in routes:
        parts = (
            route.head.subject,
            proposals.get(route.id),
            remarks.get(route.id),
            said.get((route.issue_id, route.author_id)),
        )
        notes[route.id] = "\n\n".join(clipped(part, _NOTE_CHARACTERS) for part in parts if part)
    return notes
