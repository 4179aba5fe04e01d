"""An entrant is a team, or a person in none. Their entry is the result that they picked, or their best open one."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, Q

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import teams
from shoal.apps.challenges.models import Pick, Seat, Team
from shoal.apps.checks import provenance
from shoal.apps.checks.models import Verdict
from shoal.apps.jobs.models import JobLink
from shoal.apps.routes.models import Route
from verifiers.ranking import sort_key

_AT_ONCE = 2000


class Result(NamedTuple):
    person: int
    route: int
    branch: str
    commit: str
    check: int
    job: int
    score: float | None
    verdict: str
    uploaded: bool
    since: datetime
    pushed_at: datetime
    # Another entrant's route that had these outputs first.
    same_as: int | None = None
    # It could have been taken from that route, and so gets no rank.
    is_copy: bool = False


@dataclass
class Entrant:
    team: Team | None
    people: list[Account] = field(default_factory=list)
    # Taken or not.
    seats: list[Seat] = field(default_factory=list)
    pick: Pick | None = None
    result: Result | None = None

    @property
    def name(self) -> str:
        return self.team.name if self.team else self.people[0].name if self.people else ""

    @property
    def basis(self) -> str:
        """Why that result counts."""
        if self.result is None:
            return "no result"
        if not (self.pick and self.pick.commit):
            return "best open"
        return "picked" if self.pick.commit.sha == self.result.commit else "best open, as the pick has no result"


def entrants(benchmark: Benchmark, person: int | None = None) -> list[Entrant]:
    """All who take part and have a seat or a result, or just the one that `person` is in."""
    people = benchmark.team_of(person) if person else None
    results, found = _results(benchmark, people), dict[object, Entrant]()
    seats = benchmark.seats.filter(Q(on_roster=True) | Q(person__isnull=False)).exclude(person__is_hidden=True)
    seats = seats.filter(person__in=people) if people else seats
    for seat in seats.select_related("team", "person").order_by("id"):
        entrant = found.setdefault(seat.team or seat, Entrant(seat.team))
        entrant.seats.append(seat)
        entrant.people += [seat.person] if seat.person else []
    seated = {each.id for entrant in found.values() for each in entrant.people}
    may_enter = rule_without_a_seat(benchmark)
    for account in Account.objects.filter(id__in={*results, *(people or ())} - seated).order_by("id"):
        if person or may_enter(account):
            found[account] = Entrant(None, [account])
    picks = {each.person_id: each for each in benchmark.picks.select_related("commit", "route").order_by("id")}
    better, firsts = benchmark.spec.verifier.better, _first_routes({r.job for own in results.values() for r in own})
    for entrant in found.values():
        ids = [each.id for each in entrant.people]
        own = [_traced(benchmark, result, firsts.get(result.job), ids) for each in ids for result in results[each]]
        pick = max((picks[each.id] for each in entrant.people if each.id in picks), key=lambda p: p.id, default=None)
        picked = [each for each in own if pick and pick.commit and each.commit == pick.commit.sha]
        entrant.pick = pick
        entrant.result = min(picked or own, key=lambda each: _order(each, better), default=None)
    return list(found.values())


def rule_without_a_seat(benchmark: Benchmark) -> Callable[[Account], bool]:
    """Whether someone who has no seat is in the results. A challenge's maintainers hold its key, and are not."""
    if teams.has_roster(benchmark):
        return lambda account: False
    maintainers = set(benchmark.maintainers.values_list("id", flat=True))
    return lambda account: not (benchmark.is_challenge and (account.is_admin or account.id in maintainers))


def _first_routes(jobs: set[int]) -> dict[int, Route]:
    ids = sorted(jobs)
    batches = (provenance.firsts(ids[start : start + _AT_ONCE]) for start in range(0, len(ids), _AT_ONCE))
    return {job: first.route for batch in batches for job, first in batch.items()}


def _traced(benchmark: Benchmark, result: Result, first: Route | None, people: list[int]) -> Result:
    if not (first and first.author) or first.author.person_id in people:
        return result
    # Where routes were private, equal outputs are two teams' own work.
    could_copy = not benchmark.spec.private_routes or benchmark.is_after_reveal(result.pushed_at)
    return result._replace(same_as=first.number, is_copy=could_copy)


def _order(result: Result, better: str) -> tuple[bool, bool, float, bool, datetime]:
    """Whoever starts from a better route of someone else's must not lose their own result by it."""
    key = sort_key(result.score, better)
    return result.is_copy, key is None, key or 0, result.verdict != Verdict.PASSED, result.since


def _results(benchmark: Benchmark, people: set[int] | None) -> defaultdict[int, list[Result]]:
    """By person: every head that their routes have had, unless the route was withdrawn or disqualified."""
    links = JobLink.objects.filter(
        Q(commit__first_route__isnull=False) | Q(commit=F("route__head")),
        Q(route__author__in=people) | Q(route__author__owner__in=people) if people else Q(route__author__isnull=False),
        route__benchmark=benchmark,
        route__disqualified="",
        route__is_hidden=False,
        job__discredited=False,
        job__checks__verifier=benchmark.current_id,
        job__checks__verdict__in=(Verdict.PASSED, Verdict.FAILED),
    ).exclude(route__state=Route.State.CLOSED)
    if revealed_at := benchmark.revealed_at:
        links = links.filter(route__created_at__lte=revealed_at, job__provenance__since__lte=revealed_at)
    fields = "route__number", "route__branch", "commit__sha", "job__checks", "job"
    figures = "job__checks__score", "job__checks__verdict", "job__checks__uploaded", "job__provenance__since"
    found = defaultdict(list)
    for owner, author, *rest in links.values_list(
        "route__author__owner", "route__author", *fields, *figures, "route__pushed_at"
    ):
        found[owner or author].append(Result(owner or author, *rest))
    return found
