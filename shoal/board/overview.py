"""Every benchmark at a glance."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, OuterRef, QuerySet, Subquery

from shoal.apps.activity.models import Event
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check
from shoal.apps.routes.models import Route
from shoal.board import now
from shoal.board.leaderboard import Row, best_reference
from shoal.board.models import Standing
from shoal.board.ranking import boards_of
from verifiers.ranking import Entry


@dataclass(frozen=True)
class Glance:
    benchmark: Benchmark
    leader: Entry | None
    best_is_uploaded: bool
    reference: Row | None
    agents: int
    routes: int
    passing: int
    active_at: datetime


def glances(benchmarks: QuerySet[Benchmark]) -> list[Glance]:
    """The most recently active first."""
    passing = Standing.objects.filter(benchmark=OuterRef("id"), passing=True, is_main=False)
    rows = list(
        benchmarks.select_related("current")
        .defer("statement", "card")
        .annotate(
            last=Subquery(Route.objects.filter(benchmark=OuterRef("id")).order_by("-number").values("number")[:1]),
            passing=Subquery(passing.values("benchmark").annotate(count=Count("*")).values("count")),
            active_at=Subquery(Event.objects.filter(benchmark_id=OuterRef("id")).order_by("-id").values("at")[:1]),
        )
        .order_by("-active_at")
    )
    at_work = now.accounts_at_work([row.id for row in rows])
    leaders = {board.benchmark.id: board.ranking().leader for board in boards_of(rows)}
    checks = [each.check for each in leaders.values() if each]
    uploaded = set(Check.objects.filter(id__in=checks, uploaded=True).values_list("id", flat=True))
    return [
        Glance(
            row,
            leader := leaders[row.id],
            bool(leader and leader.check in uploaded),
            best_reference(row),
            sum(at_work[row.id].values()),
            row.last,
            row.passing or 0,
            row.active_at,
        )
        for row in rows
    ]
