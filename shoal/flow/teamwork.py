"""Keeping people out of each other's way: claims that follow their holders, and news of conflicts with main."""

from contextlib import nullcontext
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, Subquery
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from shoal.apps.activity import presence
from shoal.apps.activity.models import Event, Presence
from shoal.apps.benchmarks.models import Benchmark, repository_of
from shoal.apps.issues import services as issues
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Commit, Route
from shoal.apps.routes.services import record_conflicts
from shoal.flow.advancing import step
from shoal.git.repository import MergeConflict, Repository, UnrelatedHistories
from shoal.recovery.leases import State
from verifiers.ranking import MAIN

_ROUTES_AT_ONCE = 20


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
    mains = Route.objects.filter(benchmark__in=Benchmark.objects.all(), number=MAIN)
    more = False
    for benchmark, slug, main in mains.values_list("benchmark", "benchmark__slug", "head"):
        # Three ranges of an index, where "not equal" would read every route.
        others = (Q(tried_against=None), Q(tried_against__lt=main), Q(tried_against__gt=main))
        untried = Q(*(Q(benchmark=benchmark, state=Route.State.OPEN) & each for each in others), _connector=Q.OR)
        routes = Route.objects.attempts().filter(untried, is_hidden=False).select_related("head")
        if batch := list(routes.order_by("-pushed_at")[:_ROUTES_AT_ONCE]):
            _try_against(Commit.objects.get(id=main), repository_of(slug), batch)
        more = more or len(batch) == _ROUTES_AT_ONCE
    return more


def conflicts_between(repository: Repository, main: str, head: str) -> list[str]:
    try:
        repository.merge_tree(main, head)
    except MergeConflict as conflict:
        return conflict.files
    except UnrelatedHistories:
        pass  # Merging main into it would not help, and adoption says what would.
    return []


def _try_against(base: Commit, repository: Repository, routes: list[Route]) -> None:
    for route in routes:
        files = conflicts_between(repository, base.sha, route.head.sha)
        with step(route.benchmark_id) if files else nullcontext():  # Only a conflict writes an event.
            record_conflicts(route=route, base=base, files=files)
