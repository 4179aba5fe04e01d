"""The one function that decides what a route still lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from shoal.activity.services import change
from shoal.adoptions.services import pending_merges
from shoal.benchmarks.models import Benchmark
from shoal.benchmarks.services import lock
from shoal.board import standings
from shoal.board.models import Standing
from shoal.checks import services as checks
from shoal.jobs import services as jobs
from shoal.jobs.models import Job, Priority
from shoal.routes.models import Route

_ROUTES_AT_ONCE = 50


@contextmanager
def step(benchmark_id: int) -> Iterator[Benchmark]:
    """One transaction on one benchmark, given as it now is. Nothing inside may reach git, storage or a sandbox."""
    with change():
        yield lock(benchmark_id)


def advance(route: Route) -> None:
    """Create whatever is missing for the route's head and its merge result, and write its standing.

    It is idempotent and touches only the database. So every step calls it inside its own transaction, and whoever
    sees the step's event also sees what follows from it.
    """
    with step(route.benchmark_id) as benchmark:
        route = benchmark.routes.select_related("head", "author").get(id=route.id)
        priority = _priority(route)
        wanted = []
        if route.state == Route.State.CLOSED or not route.wants_job or (route.author and route.author.is_suspended):
            # Outputs that it has are still checked by each new verifier, but its code is not run.
            job = jobs.job_of(route, route.head)
        else:
            job = jobs.ensure_job(route=route, commit=route.head, priority=priority)
            wanted.append(job)
        for merge in pending_merges().filter(route=route).select_related("commit"):
            if merge.commit and merge.commit_id != route.head_id:
                wanted.append(jobs.ensure_job(route=route, commit=merge.commit, priority=Priority.FRESH))
        jobs.let_go(route=route, keep=wanted)
        job = jobs.job_of(route, route.head)  # Letting go may have changed or cancelled it.
        for each in {*wanted, job}:
            if each:
                checks.ensure_scoring(job=each, verifier=benchmark.verifier, priority=priority)
        standings.write(route, job, checks.check_of(job, benchmark.verifier) if job else None)


def advance_users_of(job: Job) -> None:
    for route in Route.objects.filter(job_links__job=job).distinct():
        advance(route)


def advance_outdated() -> bool:
    """Bring some routes up to their benchmark's current verifier, main first. Return whether more may be left."""
    outdated = Standing.objects.filter(verifier=None).select_related("route").order_by("-is_main", "-pushed_at")
    batch = list(outdated[:_ROUTES_AT_ONCE])
    # One transaction each, so that others get their turn.
    for standing in batch:
        advance(standing.route)
    return len(batch) == _ROUTES_AT_ONCE


def _priority(route: Route) -> Priority:
    if not Standing.objects.filter(route=route, verifier=None).exists():
        return Priority.FRESH
    return Priority.MAIN_AGAIN if route.is_main else Priority.ROUTE_AGAIN
