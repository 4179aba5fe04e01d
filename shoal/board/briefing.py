"""What someone who has just arrived needs to know, so as to repeat nobody's work."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import chain, islice
from typing import Any

from django.db.models import F, Max, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity import feed
from shoal.apps.adoptions.models import PullRequest, PullRequestComment
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges.privacy import Circle, routes_in
from shoal.apps.checks.models import Provenance
from shoal.apps.confirmations.models import Answer
from shoal.apps.issues.models import Issue, IssueComment
from shoal.apps.jobs import quotas
from shoal.apps.jobs.models import JobLink
from shoal.apps.jobs.quotas import Quota
from shoal.apps.notes import services as notes
from shoal.apps.notes.models import Note, Outcome
from shoal.board import confirmations, history, lineage, methods, results, standings
from shoal.board.against_main import Yardstick
from shoal.board.challenge.rules import rules
from shoal.board.for_the_viewer import ForTheViewer
from shoal.board.lead import Leading, leading
from shoal.board.methods import Held
from shoal.board.models import Standing
from shoal.board.ranking import ranking_of
from shoal.database.prepared import Prepared
from verifiers.ranking import MAIN, sort_key
from verifiers.results.check import within
from verifiers.results.compare import Comparison
from verifiers.text import clipped, joined

_BEST, _LATEST, _ISSUES, _NOTE_CHARACTERS = 10, 30, 30, 600
_BETTER_BEFORE, _SCORES, _NOTES, _GROUPS = 5, 8, 15, 12
_TOLD = (
    "route__has_branch",
    "route__head__methods",
    "job__last_line",
    "head_check__created_at",
    "route__issue__number",
    "route__started_from__number",
    "job__message",
    "confirmation_note",
)
_OF_A_NOTE = ("benchmark", "body", "outcome", "holdout", "created_at", "withdrawn_at", "author__name", "route__number")


@dataclass(frozen=True)
class Try:
    commit: str
    subject: str
    score: float


@dataclass(frozen=True)
class Strength:
    group: str
    route: int
    branch: str
    score: float
    main_score: float | None


@dataclass(frozen=True)
class Attempt:
    standing: Standing
    notes: str
    rank: int | None
    tied: bool | None
    best_attempt: Try | None
    # Its last few, oldest first.
    scores: list[float]
    versus_main: Comparison | None
    children: int

    @property
    def last_line(self) -> str:
        return self.standing.job.last_line if self.standing.job else ""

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
    methods: list[Held]
    lead: Leading | None
    sealing: str
    rules: list[str]
    free_issues: list[Issue]
    best: list[Attempt]
    latest: list[Attempt]
    # Routes that are not among the best, though an earlier head was.
    better_before: list[Attempt]
    strengths: list[Strength]
    dead_ends: list[Note]
    notes: list[Note]
    quota: Quota | None
    share: Quota | None
    better: str
    confirms_gains: bool
    adopts_by_itself: bool


def briefing(benchmark: Benchmark, reader: Account | None) -> Briefing:
    # Read first, so that following the feed from here misses nothing.
    cursor = feed.newest_id_in(benchmark.id)
    # The lists overlap, and one wide query costs far less than four.
    ranking = ranking_of(benchmark)
    seen = standings.seen_among(benchmark, ranking)
    leaders = [each.route for each in islice((each for each in seen if each.route != MAIN), _BEST)]
    numbers = [leaders, _last_pushed(benchmark.id), _once_among_the_best(benchmark, leaders), [MAIN]]
    rows = standings.of_numbers(benchmark, {*chain(*numbers)}, *_TOLD)
    results.filled(rows.values())
    best, latest, earlier, (main,) = ([rows[number] for number in each] for each in numbers)
    ties = ranking.ties(ranking.among(rows))
    listed = [row for row in rows.values() if not row.is_main]
    said, tries = _notes(listed), _tries(benchmark, listed)
    yardstick = Yardstick(benchmark, main)
    gains = yardstick.versus_each([row.head_check for row in listed if row.head_check])
    children, better = lineage.children_of([row.route_id for row in listed]), benchmark.spec.verifier.better

    def attempt(row: Standing) -> Attempt:
        own, number = tries[row.route_id], row.route.number
        return Attempt(
            row,
            said[row.route_id],
            ranking.place_of(number),
            ties.get(number),
            best_attempt=min(reversed(own), key=lambda each: sort_key(each.score, better) or 0, default=None),
            scores=[each.score for each in own[-_SCORES:]],
            versus_main=gains.get(row.head_check_id or 0),
            children=children.get(row.route_id, 0),
        )

    others = (note for outcome in ("", Outcome.WORKED) for note in _newest_notes(benchmark.id, outcome))
    return Briefing(
        cursor=cursor,
        main=main,
        methods=methods.on_main(benchmark) if main.route.head.methods else [],
        lead=leading(benchmark, ranking),
        sealing=confirmations.rule(benchmark),
        rules=list(rules(benchmark)),
        free_issues=_free_issues(benchmark.id, timezone.now()),
        best=list(map(attempt, best)),
        latest=list(map(attempt, latest)),
        better_before=[
            each for each in map(attempt, earlier) if each.best_attempt and each.best_attempt.score != _score(each)
        ],
        strengths=_strengths(benchmark, best, main),
        dead_ends=_shortened(_newest_notes(benchmark.id, Outcome.FAILED)),
        notes=_shortened(sorted(others, key=lambda note: -note.id)[:_NOTES]),
        quota=quotas.quota(reader.person_id, benchmark.id) if reader else None,
        share=quotas.share(quotas.as_agent(reader), benchmark.id),
        better=better,
        confirms_gains=benchmark.verifier.confirms_gains,
        adopts_by_itself=benchmark.spec.adopt_automatically and benchmark.verifier.confirms_gains,
    )


@ForTheViewer
def _last_pushed(circle: Circle, benchmark: int) -> QuerySet[Standing, int]:
    rows = Standing.objects.filter(routes_in(circle, "route"), benchmark=benchmark, is_main=False, is_hidden=False)
    return rows.order_by("-pushed_at").values_list("route__number", flat=True)[:_LATEST]


@Prepared
def _free_issues(benchmark: int, now: datetime) -> QuerySet[Issue]:
    unclaimed = Q(claimed_until=None) | Q(claimed_until__lte=now)
    free = Issue.objects.filter(unclaimed, benchmark=benchmark, state=Issue.State.OPEN)
    return free.only("benchmark", "number", "title").order_by("number")[:_ISSUES]


@ForTheViewer
def _newest_notes(circle: Circle, benchmark: int, outcome: str) -> QuerySet[Note]:
    rows = Note.objects.filter(notes.readable_in(circle), benchmark=benchmark, outcome=outcome)
    return rows.select_related("author", "route").only(*_OF_A_NOTE).order_by("-id")[:_NOTES]


def _score(attempt: Attempt) -> float | None:
    return attempt.standing.head_check.score if attempt.standing.head_check else None


def _shortened(found: Iterable[Note]) -> list[Note]:
    """Only these copies change."""
    found = list(found)
    for note in found:
        note.body = clipped(note.body, _NOTE_CHARACTERS)
    return found


def _once_among_the_best(benchmark: Benchmark, leaders: list[int]) -> list[int]:
    if not benchmark.spec.verifier.score:
        return []
    routes = _makers_of_the_best(history.best_first(benchmark))(benchmark.id, benchmark.verifier.id)
    return [number for number in dict.fromkeys(routes) if number not in (*leaders, MAIN)][:_BETTER_BEFORE]


@cache
def _makers_of_the_best(order: str) -> Callable[[int, int], list[int]]:
    def numbers(circle: Circle, benchmark: int, verifier: int) -> QuerySet[Any, int]:
        top = history.best_checks(verifier, order, circle).filter(score__isnull=False)
        made = Provenance.objects.filter(job=OuterRef("job")).values("route__number")
        return top.values_list(Subquery(made), flat=True)[:_BEST]

    return ForTheViewer(numbers)


def _tries(benchmark: Benchmark, rows: list[Standing]) -> dict[int, list[Try]]:
    """By route, oldest first: the scores of its heads, under the current verifier."""
    routes, tries = [row.route_id for row in rows if not row.route.disqualified], defaultdict(list)
    for route, sha, subject, score in _heads(routes, benchmark.verifier.id):
        if score is not None:
            tries[route].append(Try(sha, subject, score))
    return tries


@Prepared
def _heads(routes: Collection[int], verifier: int) -> QuerySet[JobLink, Any]:
    links = JobLink.objects.filter(route__in=routes, commit__first_route__isnull=False, job__checks__verifier=verifier)
    return links.order_by("id").values_list("route", "commit__sha", "commit__subject", "job__checks__score")


def _strengths(benchmark: Benchmark, best: list[Standing], main: Standing) -> list[Strength]:
    table = benchmark.spec.verifier
    if not table.score:
        return []
    scored = [(row.route, row.head_check.result) for row in best if row.head_check]
    groups = [(column, name) for column, names in scored[0][1].groups.items() for name in names] if scored else []
    mains, found = main.head_check.result if main.head_check else None, []
    for group in groups[:_GROUPS]:
        scores = [(route, within(each.quantities, each.groups, group).get(table.score)) for route, each in scored]
        if known := [(route, score) for route, score in scores if score is not None]:
            route, score = min(known, key=lambda pair: sort_key(pair[1], table.better) or 0)
            own = within(mains.quantities, mains.groups, group).get(table.score) if mains else None
            found.append(Strength(" = ".join(group), route.number, route.branch, score, own))
    return found


def _notes(rows: list[Standing]) -> dict[int, str]:
    """By route: its head's subject, its pull request, and its author's last word there and on its issue."""
    routes, ids = [row.route for row in rows], {row.route_id for row in rows}
    proposals = {route: "Its pull request was withdrawn." if gone else body for route, body, gone in _proposals(ids)}
    remarks = dict(_last_remarks(ids)) if proposals else {}
    issues = {route.issue_id for route in routes if route.issue_id}
    latest = _last_words(issues, {route.author_id for route in routes if route.author_id}) if issues else []
    said = {(issue, author): body for issue, author, body in latest}
    told = {}
    for route in routes:
        parts = (
            route.head.subject,
            proposals.get(route.id),
            remarks.get(route.id),
            said.get((route.issue_id, route.author_id)),
        )
        told[route.id] = "\n\n".join(clipped(part, _NOTE_CHARACTERS) for part in parts if part)
    return told


@Prepared
def _proposals(routes: Collection[int]) -> QuerySet[PullRequest, Any]:
    return PullRequest.objects.filter(route__in=routes).values_list("route", "body", "withdrawn_at")


@Prepared
def _last_remarks(routes: Collection[int]) -> QuerySet[PullRequestComment, tuple[int, str]]:
    own = PullRequestComment.objects.filter(pull_request__route__in=routes, author=F("pull_request__route__author"))
    last = own.filter(withdrawn_at=None).values("pull_request").annotate(last=Max("id")).values("last")
    return PullRequestComment.objects.filter(id__in=last).values_list("pull_request__route", "body")


@Prepared
def _last_words(issues: Collection[int], authors: Collection[int]) -> QuerySet[IssueComment, Any]:
    comments = IssueComment.objects.filter(issue__in=issues, author__in=authors, withdrawn_at=None)
    last = comments.values("issue", "author").annotate(last=Max("id")).values("last")
    return IssueComment.objects.filter(id__in=last).values_list("issue", "author", "body")
