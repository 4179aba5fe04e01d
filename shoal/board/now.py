"""Who is at work, on what, and how busy the last hours were."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, OuterRef, Q, Subquery
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity import presence
from shoal.apps.activity.models import Event, Presence
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.issues.models import Issue
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Route
from shoal.board import standings
from shoal.board.models import Standing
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
    seen = Presence.objects.filter(
        benchmark_id__in=benchmark_ids,
        account__is_suspended=False,
        slot__gte=presence.current_slot() - 2 * presence.SLOT,
    )
    # From the few running jobs to their routes. Asked for by benchmark, the database would go through all of those.
    jobs = list(Job.objects.filter(state=State.RUNNING).values_list("id", flat=True))
    accounts = list(seen.values_list("benchmark_id", "account", "account__owner"))
    if jobs:
        running = Standing.objects.filter(job__in=jobs, route__author__is_suspended=False)
        accounts += running.values_list("benchmark", "route__author", "route__author__owner")
    found: dict[int, dict[int, bool]] = {number: {} for number in benchmark_ids}
    for benchmark, account, owner in accounts:
        if benchmark in found:
            found[benchmark][account] = owner is not None
    return found


def pulse(benchmark: Benchmark) -> Pulse:
    is_agent = list(accounts_at_work([benchmark.id])[benchmark.id].values())
    return Pulse(
        agents=sum(is_agent),
        people=len(is_agent) - sum(is_agent),
        routes=standings.route_count(benchmark),
        open_issues=benchmark.issues.filter(state=Issue.State.OPEN).count(),
        active_at=Event.objects.filter(benchmark_id=benchmark.id).values_list("at", flat=True).latest("id"),
    )


def at_work(benchmark: Benchmark, most: int | None = None) -> tuple[list[AtWork], int]:
    """Each with their latest claim and latest route, and how many more there are. Who has most to show comes first."""
    if not (ids := list(accounts_at_work([benchmark.id])[benchmark.id])):
        return [], 0
    claims = benchmark.issues.filter(claimant__in=ids, claimed_until__gt=timezone.now()).order_by("claimed_until")
    issues = dict(claims.values_list("claimant", "id"))
    latest = Route.objects.filter(benchmark=benchmark, author=OuterRef("id")).order_by("-id")[:1]
    present = Account.objects.filter(id__in=ids).order_by("name")
    rows = sorted(
        present.values_list("id", Subquery(latest.values("id")), Subquery(latest.values("pushed_at"))),
        key=lambda row: -row[2].timestamp() if row[1] else row[0] not in issues,
    )[:most]
    accounts = Account.objects.select_related("owner").in_bulk([row[0] for row in rows])
    held = benchmark.issues.in_bulk([issues[each] for each in accounts if each in issues])
    pushed = standings.listed(benchmark).in_bulk([route for _, route, _ in rows if route])
    found = [AtWork(accounts[each], held.get(issues.get(each, 0)), pushed.get(route)) for each, route, _ in rows]
    return found, len(ids) - len(found)


def slots(benchmark: Benchmark) -> list[Slot]:
    """The last six hours, oldest first."""
    last = presence.current_slot()
    starts = [last - presence.SLOT * back for back in reversed(range(presence.KEPT // presence.SLOT))]
    rows = Presence.objects.filter(benchmark_id=benchmark.id, slot__gte=starts[0]).values_list("slot")
    counts = dict(rows.annotate(agents=Count("id", filter=Q(account__owner__isnull=False))))
    return [Slot(start, counts.get(start, 0)) for start in starts]
