"""What people may ask of jobs and checks: run one, stop one, try one again."""

from collections.abc import Mapping

from django.db.models import F, Q

from shoal.apps.accounts.models import Account
from shoal.apps.adoptions.services import cancel_pending, pending_merges
from shoal.apps.benchmarks.services import may_change, require_author, require_open
from shoal.apps.challenges import privacy
from shoal.apps.checks import receipts
from shoal.apps.checks import services as checks
from shoal.apps.checks.models import Check, Reproduction
from shoal.apps.jobs import services as jobs
from shoal.apps.jobs import side_jobs
from shoal.apps.jobs.models import ASIDE, Fault, Job, Origin, Priority
from shoal.apps.routes.models import Route
from shoal.apps.routes.services import set_wants_job
from shoal.core.errors import Conflict
from shoal.flow.advancing import advance, advance_users_of, step
from shoal.flow.team_repositories import shas_in
from shoal.recovery.leases import State
from verifiers.ranking import MAIN


def run_head(*, actor: Account, route: Route) -> Job:
    """Run a head that was saved without a job, or whose job was cancelled or failed."""
    with step(route.benchmark_id) as benchmark:
        route = benchmark.routes.get(id=route.id)
        require_runnable(actor, route)
        set_wants_job(route=route, wanted=True)
        heads = route.head.as_each_method() if route.is_main else [route.head]
        ensured = [jobs.ensure_job(route=route, commit=each, priority=Priority.FRESH, again=True) for each in heads]
        advance(route)
    return max(ensured, key=lambda job: job.id)


def require_runnable(actor: Account, route: Route) -> None:
    require_author(actor, route.author, route.benchmark, "run this route")
    require_open(route.benchmark)
    if route.state == Route.State.CLOSED:
        raise Conflict(f"The route {route.branch} is closed. Push its commit to a branch.", code="closed")
    if route.author and route.author.is_suspended:
        raise Conflict(f"{route.author.name} is suspended, so their routes do not run.", code="suspended")


def explore(*, actor: Account, route: Route, command: str, commit: str | None = None) -> Job:
    """`commit` is any that has been the head of one of the benchmark's routes, or of main."""
    with step(route.benchmark_id) as benchmark:
        route = benchmark.routes.get(id=route.id)
        # As the route's own method, or else as what the commit was an attempt at.
        rows = benchmark.commits.filter(sha=commit).order_by(F("first_route").asc(nulls_last=True), "method")
        if (circle := privacy.circle_in(benchmark.id)) is not None and commit not in shas_in(benchmark, circle):
            rows = rows.none()
        found = (rows.filter(method=route.head.method).first() or rows.first()) if commit else route.head
        if found is None:
            raise Conflict("No branch has been at that commit. Push it, and name its whole id.", code="unknown_commit")
        return side_jobs.explore(actor=actor, route=route, commit=found, command=command)


def upload_outputs(*, actor: Account, route: Route, head: str, digests: Mapping[str, str]) -> Job:
    with step(route.benchmark_id) as benchmark:
        route = benchmark.routes.get(id=route.id)
        job = side_jobs.take_outputs(actor=actor, route=route, head=head, digests=digests)
        if job.id != route.standing.job_id:
            cancel_pending(route=route, message="Other outputs were uploaded after it was reviewed.")
        set_wants_job(route=route, wanted=False)
        advance(route)
    return job


def cancel_job(*, actor: Account, job: Job) -> Job:
    with step(job.benchmark_id) as benchmark:
        job = benchmark.jobs.get(id=job.id)
        for route in require_cancellable(actor, job):
            set_wants_job(route=route, wanted=False)
        jobs.cancel(job, message=f"{actor.name} cancelled it.")
        advance_users_of(job)
    return job


def require_cancellable(actor: Account, job: Job) -> list[Route]:
    """Return the routes that wait for it."""
    jobs.require_a_say(actor, job)
    if not job.is_live:
        raise Conflict(f"Job {job.id} has ended: it is {job.state}.", code="ended")
    links = list(job.links.filter(wanted=True).select_related("route__author"))
    aside = [link for link in links if link.commit_id != link.route.head_id and not link.route.is_main]
    if pending_merges().filter(route__in=[link.route for link in aside]).exists():
        raise Conflict("An adoption waits for this job. Withdraw that first.", code="merging")
    if job.benchmark.is_challenge and job.origin not in ASIDE and not job.benchmark.is_maintained_by(actor):
        # Whoever has seen the sealed scores could otherwise choose which result counts.
        require_open(job.benchmark)
    if not all(may_change(actor, link.route.author, job.benchmark) for link in links):
        raise Conflict("Someone else's route waits for this job too.", code="shared")
    return [link.route for link in links if link not in aside]


def try_check_again(*, actor: Account, check: Check) -> None:
    with step(check.benchmark_id) as benchmark:
        check.benchmark = benchmark
        checks.try_again(actor=actor, check=check)
        advance_users_of(check.job)


def reproduce(*, actor: Account, check: Check) -> Reproduction:
    with step(check.benchmark_id) as benchmark:
        return receipts.reproduce(actor=actor, check=benchmark.checks.get(id=check.id))


def try_job_again(*, actor: Account, job: Job) -> Job:
    """Queue a new job in place of one that failed or was cancelled, for the actor's routes that are still on it."""
    with step(job.benchmark_id) as benchmark:
        job.benchmark = benchmark
        routes = require_repeatable(actor, job)
        if job.origin == Origin.RERUN:
            return reproduce(actor=actor, check=job.reproduction.of).job
        if job.origin == Origin.EXPLORATORY:
            return side_jobs.explore(actor=actor, route=job.route, commit=job.commit, command=job.command)
        if _is_owed(job):
            again = [
                jobs.ensure_job(route=each, commit=each.head, priority=Priority.FRESH, again=True) for each in routes
            ]
            advance_users_of(again[-1])
            return again[-1]
        return [run_head(actor=actor, route=route) for route in routes][-1]


def require_repeatable(actor: Account, job: Job) -> list[Route]:
    """Return the actor's routes whose heads would run."""
    jobs.require_a_say(actor, job)
    if job.origin == Origin.RERUN:
        side_jobs.require_same_data(job.reproduction.of.job)
        return []
    if job.origin == Origin.RESEEDED:
        raise Conflict("The server runs a tree with fresh seeds by itself, when it needs to.", code="not_failed")
    if not _is_owed(job):
        require_open(job.benchmark)
    if job.origin == Origin.EXPLORATORY:
        side_jobs.require_right(actor, job.route, "run commands on this route")
        return []
    on_it = job.links.filter(Q(commit=F("route__head")) | Q(route__number=MAIN, commit__sha=F("route__head__sha")))
    on_it = on_it.exclude(route__state=Route.State.CLOSED)
    routes = [link.route for link in on_it if may_change(actor, link.route.author, job.benchmark)]
    if job.state not in (State.FAILED, State.CANCELLED) or not routes:
        raise Conflict("Only a failed or cancelled job of a route's head can be run again.", code="not_failed")
    for route in () if _is_owed(job) else routes:
        require_runnable(actor, route)
    return routes


def _is_owed(job: Job) -> bool:
    """What was pushed in time and then lost by the server may still run after the close."""
    return job.benchmark.status == "closed" and job.fault == Fault.SERVER and job.origin == Origin.RUN
