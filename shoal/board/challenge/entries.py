"""An entrant is a team, or a person in none. Their entry is the result that they picked, or their best open one."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, Q

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges.models import Pick, Seat, Team
from shoal.apps.checks.models import Verdict
from shoal.apps.jobs.models import JobLink
from shoal.apps.routes.models import Route
from verifiers.ranking import sort_key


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
    """All who have a seat or a result, or just the one that `person` is in."""
    people = benchmark.team_of(person) if person else None
    results, found = _results(benchmark, people), dict[object, Entrant]()
    seats = benchmark.seats.filter(Q(on_roster=True) | Q(person__isnull=False)).exclude(person__is_hidden=True)
    seats = seats.filter(person__in=people) if people else seats
    for seat in seats.select_related("team", "person").order_by("id"):
        entrant = found.setdefault(seat.team or seat, Entrant(seat.team))
        entrant.seats.append(seat)
        entrant.people += [seat.person] if seat.person else []
    seated = {each.id for entrant in found.values() for each in entrant.people}
    for account in Account.objects.filter(id__in={*results, *(people or ())} - seated).order_by("id"):
        found[account] = Entrant(None, [account])
    picks = {each.person_id: each for each in benchmark.picks.select_related("commit", "route").order_by("id")}
    better = benchmark.spec.verifier.better
    for entrant in found.values():
        own = [result for each in entrant.people for result in results[each.id]]
        pick = max((picks[each.id] for each in entrant.people if each.id in picks), key=lambda p: p.id, default=None)
        picked = [each for each in own if pick and pick.commit and each.commit == pick.commit.sha]
        entrant.pick = pick
        entrant.result = min(picked or own, key=lambda each: _order(each, better), default=None)
    return list(found.values())


def _order(result: Result, better: str) -> tuple[bool, float, bool, datetime]:
    key = sort_key(result.score, better)
    return key is None, key or 0, result.verdict != Verdict.PASSED, result.since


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
