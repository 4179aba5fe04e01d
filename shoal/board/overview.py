"""Every benchmark at a glance."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, OuterRef, QuerySet, Subquery

from shoal.activity.models import Event
from shoal.benchmarks.models import Benchmark
from shoal.board import now, standings
from shoal.board.leaderboard import Row, best_reference
from shoal.board.models import Standing
from shoal.routes.models import Route


@dataclass(frozen=True)
class Glance:
    benchmark: Benchmark
    best: float | None
    best_is_uploaded: bool
    reference: Row | None
    agents: int
    routes: int
    passing: int
    active_at: datetime


def glances(benchmarks: QuerySet[Benchmark]) -> list[Glance]:
    """The most recently active first."""
    ranked = Standing.objects.filter(benchmark=OuterRef("id"), sort_key__isnull=False).order_by(*standings.ORDER)
    passing = Standing.objects.filter(benchmark=OuterRef("id"), passing=True, is_main=False)
    rows = list(
        benchmarks.select_related("current")
        .defer("statement", "card")
        .annotate(
            best=Subquery(ranked.values("head_check__score")[:1]),
            uploaded=Subquery(ranked.values("head_check__uploaded")[:1]),
            last=Subquery(Route.objects.filter(benchmark=OuterRef("id")).order_by("-number").values("number")[:1]),
            passing=Subquery(passing.values("benchmark").annotate(count=Count("*")).values("count")),
            active_at=Subquery(Event.objects.filter(benchmark_id=OuterRef("id")).order_by("-id").values("at")[:1]),
        )
        .order_by("-active_at")
    )
    at_work = now.accounts_at_work([row.id for row in rows])
    return [
        Glance(
            row,
            row.best,
            bool(row.uploaded),
            best_reference(row),
            sum(at_work[row.id].values()),
            row.last,
            row.passing or 0,
            row.active_at,
        )
        for row in rows
    ]
