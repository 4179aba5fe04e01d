"""The one function that decides what a route still lacks."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

from django.db.models import Q, QuerySet

from shoal.apps.activity.services import change
from shoal.apps.adoptions.services import pending_of
from shoal.apps.benchmarks.models import Benchmark, Verifier
from shoal.apps.benchmarks.services import lock
from shoal.apps.checks import provenance
from shoal.apps.checks import services as checks
from shoal.apps.checks.models import Provenance
from shoal.apps.jobs import services as jobs
from shoal.apps.jobs.models import Job, JobLink, Priority
from shoal.apps.routes.models import Route
from shoal.board import standings
from shoal.board.models import Standing
from shoal.database.prepared import Prepared
from shoal.flow import repeats
from verifiers.ranking import MAIN

_ROUTES_AT_ONCE = 50
_LATER = Priority.MAIN_AGAIN


@contextmanager
def step(benchmark_id: int) -> Iterator[Benchmark]:
    """One transaction on one benchmark, given as it now is. Nothing inside may reach git, storage or a sandbox."""
    with change():
        yield lock(benchmark_id)


def advance(route: Route, locked: Benchmark | None = None) -> None:
    """Create whatever is missing for the route's head and its merge result, and write its standing.

    It is idempotent and touches only the database. So every step calls it inside its own transaction, and whoever
    sees the step's event also sees what follows from it. A step that leaves the benchmark as it is may pass it on.
    """
    _advance(route.benchmark_id, partial(_by_id, route.id), locked)


def advance_users_of(job: Job, locked: Benchmark | None = None) -> None:
    _advance(job.benchmark_id, partial(_users_of, job.id), locked)


def advance_after_check(job: Job, locked: Benchmark) -> None:
    """Also others' routes, if outputs that they seemed to have first had been asked for earlier, by this job."""
    first = provenance.firsts([job.id]).get(job.id)
    if first and first.job_id == job.id:
        _advance(locked.id, partial(_with_outputs, first.fingerprint, locked.id), locked)
    else:
        advance_users_of(job, locked)


def advance_with_outputs(fingerprint: str, locked: Benchmark) -> None:
    jobs = Provenance.objects.filter(benchmark=locked, fingerprint=fingerprint).values("job")
    _advance(locked.id, lambda: _whole().filter(standing__job__in=jobs, benchmark=locked), locked)


def advance_alike(route: Route) -> None:
    """After the route was disqualified, hidden or put back."""
    which = repeats.alike(route) | Q(number=MAIN)
    _advance(route.benchmark_id, lambda: _whole().filter(which, benchmark=route.benchmark_id), None)


def _whole() -> QuerySet[Route]:
    return Route.objects.select_related("head", "author", "standing").order_by("id")


@Prepared
def _by_id(route: int) -> QuerySet[Route]:
    return _whole().filter(id=route)


@Prepared
def _users_of(job: int) -> QuerySet[Route]:
    return _whole().filter(id__in=JobLink.objects.filter(job=job).values("route"))


@Prepared
def _with_outputs(fingerprint: str, benchmark: int) -> QuerySet[Route]:
    jobs = Provenance.objects.filter(benchmark=benchmark, fingerprint=fingerprint).values("job")
    return _whole().filter(id__in=JobLink.objects.filter(job__in=jobs).values("route"))


def _advance(benchmark_id: int, which: Callable[[], Iterable[Route]], locked: Benchmark | None) -> None:
    with nullcontext(locked) if locked else step(benchmark_id) as benchmark:
        for route in which():
            route.benchmark = benchmark
            _complete(route, benchmark.verifier)


def _complete(route: Route, verifier: Verifier) -> None:
    priority = _priority(route)
    heads = route.head.as_each_method() if route.is_main else [route.head]
    # Outputs that it has are still checked by each new verifier, but its code is not run.
    rests = route.state == Route.State.CLOSED or not route.wants_job or (route.author and route.author.is_suspended)
    # Main's other methods, such as its baselines, must not hold up anyone's push.
    own = [
        jobs.job_of(route, head)
        if rests
        else jobs.ensure_job(route=route, commit=head, priority=priority if head == heads[0] else _LATER)
        for head in heads
    ]
    wanted = [job for job in own if job and not rests]
    wanted += _of_the_pick(route, priority)
    for merge in pending_of(route.id):
        for commit in merge.to_run():
            if commit.id != route.head_id:
                wanted.append(jobs.ensure_job(route=route, commit=commit, priority=Priority.FRESH))
    if jobs.let_go(route=route, keep=wanted):
        own = [jobs.job_of(route, head) for head in heads]  # Letting go may have changed or cancelled them.
    for each in {*wanted, *own}:
        if each:
            checks.ensure_scoring(job=each, verifier=verifier, priority=priority)
    results = [
        (head, job, checks.check_of(job, verifier) if job and not job.is_live else None)
        for head, job in zip(heads, own, strict=True)
    ]
    head, job, check = results[0]
    if route.is_main and (held := standings.write_held(route, results if head.methods else [])):
        head, job, check = held.commit, held.job, held.head_check
    first = provenance.firsts([job.id]).get(job.id) if job and not job.is_live else None
    repeats.follow(route, first)
    standings.write(route, head.method, job, check, first)


def _of_the_pick(route: Route, priority: Priority) -> list[Job]:
    """A final entry keeps its job when its route moves on, and gets another when the data changes."""
    benchmark, author = route.benchmark, route.author
    if not (benchmark.is_challenge and author) or author.is_suspended or route.state == Route.State.CLOSED:
        return []
    pick = benchmark.picks.filter(person__in=benchmark.team_of(author.person_id)).order_by("id").last()
    if not pick or pick.route_id != route.id or pick.commit_id == route.head_id or not pick.commit:
        return []
    if not route.job_links.filter(commit=pick.commit, job__digest=benchmark.verifier.job_digest).exists():
        return [jobs.ensure_job(route=route, commit=pick.commit, priority=priority)]
    return [job] if (job := jobs.job_of(route, pick.commit)) else []


def advance_outdated() -> bool:
    """Bring some routes up to their benchmark's current verifier, main first. Return whether more may be left."""
    outdated = Standing.objects.filter(verifier=None).select_related("route").order_by("-is_main", "-pushed_at")
    batch = list(outdated[:_ROUTES_AT_ONCE])
    # One transaction each, so that others get their turn.
    for standing in batch:
        advance(standing.route)
    return len(batch) == _ROUTES_AT_ONCE


def _priority(route: Route) -> Priority:
    if not hasattr(route, "standing") or route.standing.verifier_id:
        return Priority.FRESH
    return Priority.MAIN_AGAIN if route.is_main else Priority.ROUTE_AGAIN
