"""Who is at work, on what, and how busy the last hours were."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity import presence
from shoal.apps.activity.models import Event, Presence
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.issues.models import Issue
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Route
from shoal.board import standings
from shoal.board.counts import count_of
from shoal.board.models import Standing
from shoal.database.prepared import Prepared
from shoal.recovery.leases import State


@dataclass(frozen=True)
class Pulse:
    agents: int
    people: int
    routes: int
    open_issues: int
    active_at: datetime


@dataclass(frozen=True)
class AtWork:
    account: Account
    issue: Issue | None
    standing: Standing | None


@dataclass(frozen=True)
class Slot:
    start: datetime
    agents: int


def accounts_at_work(benchmark_ids: Collection[int]) -> dict[int, dict[int, bool]]:
    """By benchmark: the accounts seen in the last 10 to 15 minutes or with a job running, and which are agents."""
    accounts = _present(benchmark_ids, presence.current_slot() - 2 * presence.SLOT)
    # From the few running jobs to their routes. Asked for by benchmark, the database would go through all of those.
    if jobs := _running():
        accounts += _authors_of(jobs)
    found: dict[int, dict[int, bool]] = {number: {} for number in benchmark_ids}
    for benchmark, account, owner in accounts:
        if benchmark in found:
            found[benchmark][account] = owner is not None
    return found


@Prepared
def _present(benchmarks: Collection[int], since: datetime) -> QuerySet[Presence, Any]:
    seen = Presence.objects.filter(benchmark_id__in=benchmarks, account__is_suspended=False, slot__gte=since)
    return seen.values_list("benchmark_id", "account", "account__owner")


@Prepared
def _running() -> QuerySet[Job, int]:
    return Job.objects.filter(state=State.RUNNING).values_list("id", flat=True)


@Prepared
def _authors_of(jobs: Collection[int]) -> QuerySet[Standing, Any]:
    running = Standing.objects.filter(job__in=jobs, route__author__is_suspended=False)
    return running.values_list("benchmark", "route__author", "route__author__owner")


def pulse(benchmark: Benchmark) -> Pulse:
    is_agent = list(accounts_at_work([benchmark.id])[benchmark.id].values())
    return Pulse(sum(is_agent), len(is_agent) - sum(is_agent), *_totals.get(benchmark.id))


@Prepared
def _totals(benchmark: int) -> QuerySet[Benchmark, tuple[int, int, datetime]]:
    issues = Subquery(count_of(Issue.objects.filter(benchmark=benchmark, state=Issue.State.OPEN)))
    last = Subquery(Event.objects.filter(benchmark_id=benchmark).order_by("-id").values("at")[:1])
    return Benchmark.objects.filter(id=benchmark).values_list(standings.route_count(benchmark), issues, last)


def at_work(benchmark: Benchmark, most: int | None = None) -> tuple[list[AtWork], int]:
    """Each with their latest claim and latest route, and how many more there are. Who has most to show comes first."""
    if not (ids := list(accounts_at_work([benchmark.id])[benchmark.id])):
        return [], 0
    issues = dict(_claims(benchmark.id, ids, timezone.now()))
    rows = sorted(
        _latest_routes(benchmark.id, ids), key=lambda row: -row[2].timestamp() if row[1] else row[0] not in issues
    )[:most]
    accounts = {each.id: each for each in _accounts([row[0] for row in rows])}
    held = benchmark.issues.in_bulk([issues[each] for each in accounts if each in issues])
    pushed = standings.of_numbers(benchmark, [route for _, route, _ in rows if route])
    found = [AtWork(accounts[each], held.get(issues.get(each, 0)), pushed.get(route)) for each, route, _ in rows]
    return found, len(ids) - len(found)


@Prepared
def _claims(benchmark: int, accounts: Collection[int], now: datetime) -> QuerySet[Issue, tuple[int, int]]:
    claims = Issue.objects.filter(benchmark=benchmark, claimant__in=accounts, claimed_until__gt=now)
    return claims.order_by("claimed_until").values_list("claimant", "id")


@Prepared
def _latest_routes(benchmark: int, accounts: Collection[int]) -> QuerySet[Account, Any]:
    latest = Route.objects.filter(benchmark=benchmark, author=OuterRef("id")).order_by("-id")[:1]
    present = Account.objects.filter(id__in=accounts).order_by("name")
    return present.values_list("id", Subquery(latest.values("number")), Subquery(latest.values("pushed_at")))


@Prepared
def _accounts(ids: Collection[int]) -> QuerySet[Account]:
    return Account.objects.filter(id__in=ids).select_related("owner")


def slots(benchmark: Benchmark) -> list[Slot]:
    """The last six hours, oldest first."""
    last = presence.current_slot()
    starts = [last - presence.SLOT * back for back in reversed(range(presence.KEPT // presence.SLOT))]
    counts = dict(_agents_by_slot(benchmark.id, starts[0]))
    return [Slot(start, counts.get(start, 0)) for start in starts]


@Prepared
def _agents_by_slot(benchmark: int, since: datetime) -> QuerySet[Any, Any]:
    rows = Presence.objects.filter(benchmark_id=benchmark, slot__gte=since).values_list("slot")
    return rows.annotate(agents=Count("id", filter=Q(account__owner__isnull=False)))
