"""Keeping people out of each other's way: claims that follow their holders, and news of conflicts with main."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from shoal.apps.activity import presence
from shoal.apps.activity.models import Event, Presence
from shoal.apps.benchmarks.models import Benchmark, repository_of
from shoal.apps.issues import services as issues
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Commit, Route
from shoal.apps.routes.services import record_conflicts
from shoal.database.prepared import Prepared
from shoal.flow.advancing import step
from shoal.git.repository import Repository
from shoal.recovery.leases import State
from verifiers.ranking import MAIN

_ROUTES_AT_ONCE = 200


def tend_claims() -> None:
    """Renew the claims of accounts that are active or have a live job, and end those that have run out."""
    seen = Presence.objects.filter(
        benchmark_id=OuterRef("benchmark"),
        account=OuterRef("claimant"),
        slot__gte=presence.current_slot() - presence.SLOT,
    )
    # A job that no worker can take would otherwise hold its author's claims for ever.
    live = Q(state=State.RUNNING) | Q(state=State.QUEUED, queued_at__gt=timezone.now() - timedelta(days=1))
    computing = Job.objects.filter(live, benchmark=OuterRef("benchmark"), route__author=OuterRef("claimant"))
    # What is done on the pages takes no token, and so leaves only its events.
    latest = Event.objects.filter(benchmark_id=OuterRef("benchmark"), actor=OuterRef("claimant")).order_by("-id")
    acted = Q(GreaterThan(Subquery(latest.values("at")[:1]), timezone.now() - 2 * presence.SLOT))
    issues.renew_claims(acted | Exists(seen) | Exists(computing))
    issues.end_lapsed_claims()


def look_for_conflicts() -> bool:
    """Try some open routes against a main that they have not met, newest first. Return whether more may be left."""
    more = False
    for benchmark, slug, main in _mains():
        if batch := _untried(benchmark, main):
            _try_against(Commit.objects.get(id=main), repository_of(slug), batch)
        more = more or len(batch) == _ROUTES_AT_ONCE
    return more


@Prepared
def _mains() -> QuerySet[Route, tuple[int, str, int]]:
    mains = Route.objects.filter(benchmark__in=Benchmark.objects.all(), number=MAIN)
    return mains.values_list("benchmark", "benchmark__slug", "head")


@Prepared
def _untried(benchmark: int, main: int) -> QuerySet[Route]:
    # Three ranges of an index, where "not equal" would read every route.
    others = (Q(tried_against=None), Q(tried_against__lt=main), Q(tried_against__gt=main))
    untried = Q(*(Q(benchmark=benchmark, state=Route.State.OPEN) & each for each in others), _connector=Q.OR)
    routes = Route.objects.attempts().filter(untried, is_hidden=False).select_related("head")
    return routes.order_by("-pushed_at")[:_ROUTES_AT_ONCE]


def _try_against(base: Commit, repository: Repository, routes: list[Route]) -> None:
    found = repository.conflicts(base.sha, [route.head.sha for route in routes])
    with step(base.benchmark_id):
        record_conflicts(base=base, files={route: found[route.head.sha] for route in routes})
