import secrets
from collections.abc import Collection
from typing import Any

from django.db.models import F, Q, QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change, record
from shoal.apps.benchmarks.services import may_change
from shoal.apps.challenges import privacy
from shoal.apps.jobs import images, quotas
from shoal.apps.jobs.models import ASIDE, Fault, Job, JobLink, Origin, Output, Priority
from shoal.apps.routes.models import Commit, Route
from shoal.apps.runners.models import Machine
from shoal.apps.search import services as search
from shoal.apps.search.models import Kind
from shoal.apps.workers import services as workers
from shoal.celery import Queue, wake
from shoal.core.errors import NotAllowed
from shoal.database.prepared import Prepared
from shoal.recovery.leases import LIVE, MAX_LOSSES, Setback, State
from shoal.runner.errors import BadConfig
from shoal.runner.job_config import JobConfig
from shoal.runner.protocol import Result
from shoal.runner.versions import versions


def job_of(route: Route, commit: Commit) -> Job | None:
    """The job that stands for this commit of the route, on today's data: a run that succeeded, or else the latest."""
    jobs = _linked(route.id, commit.id, route.benchmark.verifier.job_digest)
    own = sorted((job for job in jobs if job.origin not in ASIDE and not job.discredited), key=lambda job: job.id)
    # A failure is outdated by the job that was asked for in its place, even if that is then cancelled.
    standing = [job for job in own if job.state != State.CANCELLED and (job.state != State.FAILED or job is own[-1])]
    return max(
        standing, key=lambda job: ((job.origin, job.state) == (Origin.RUN, State.SUCCEEDED), job.id), default=None
    )


@Prepared
def _linked(route: int, commit: int, digest: str) -> QuerySet[Job]:
    return Job.objects.filter(links__route=route, links__commit=commit, digest=digest)


@Prepared
def _wanted_by(route: int) -> QuerySet[JobLink, tuple[int, int]]:
    return JobLink.objects.filter(route=route, wanted=True).values_list("commit", "job")


@Prepared
def _any_of_tree(benchmark: int, tree: str) -> QuerySet[Job, int]:
    return Job.objects.filter(benchmark=benchmark, tree=tree).values_list("id", flat=True)[:1]


@change(savepoint=False)
def ensure_job(*, route: Route, commit: Commit, priority: Priority, again: bool = False) -> Job:
    """The job for a commit: the one it has, or one that ran the same tree, or a new one.

    With `again`, neither a job that failed nor uploaded outputs count.
    """
    job = job_of(route, commit)
    if job is None or (again and (job.state == State.FAILED or (job.origin == Origin.UPLOADED and not job.is_live))):
        job = _same_tree(route, commit, again=again)
        if job is None:
            job = _queue(route, commit, priority)
        elif not route.is_main:
            _take_over_if_held_back(job, route, commit)
            summary = f"{route.branch} has the tree of job {job.id}, which is not run again"
            record(EventType.JOB_REUSED, job, summary, job=job.id, route=route.number, commit=commit.sha)
    elif (commit.id, job.id) in _wanted_by(route.id):
        return job
    link, key = JobLink(route=route, commit=commit, job=job), ["route", "commit", "job"]
    JobLink.objects.bulk_create([link], update_conflicts=True, unique_fields=key, update_fields=["wanted"])
    return job


def _take_over_if_held_back(job: Job, route: Route, commit: Commit) -> None:
    """A route that joins a queued job must not wait for someone else's quota."""
    if job.state == State.QUEUED and job.counted and job.owner_id and route.author:
        owner, agent = route.author.person_id, quotas.as_agent(route.author)
        held_back = quotas.used_up_until(job.owner_id, job.agent_id, job.benchmark_id)
        if held_back and not quotas.used_up_until(owner, agent, job.benchmark_id):
            # Its new owner's runner would get the job's whole commit, which must not be another team's.
            own = {"route": route, "commit": commit} if route.benchmark.routes_are_private else {}
            Job.objects.filter(id=job.id).update(owner=owner, agent=agent, **own)
            wake(Queue.JOBS)


def _same_tree(route: Route, commit: Commit, *, again: bool) -> Job | None:
    if not _any_of_tree(route.benchmark_id, commit.tree):
        return None
    jobs = route.benchmark.jobs.filter(tree=commit.tree, digest=route.benchmark.verifier.job_digest, discredited=False)
    config = commit.config
    if route.author and (config.assets or config.image) and route.benchmark.routes_are_private:
        # What came of another team's assets, or of its lack of them, is not this one's result.
        own = privacy.routes_in(privacy.circle_for(route.benchmark, route.author), "route")
        jobs = jobs.filter(own | Q(state__in=LIVE)) if own else jobs
    runs = [run for run in jobs.filter(origin=Origin.RUN).order_by("id") if run.is_live or _would_be_alike(run)]
    job = next((run for run in runs if run.state == State.SUCCEEDED), None)
    if job is None and route.is_main and not again and route.benchmark.spec.adopt_uploaded:
        # Main takes over the outputs of the route that it adopted, as it may be unable to compute them here.
        adopted = jobs.filter(route__state=Route.State.ADOPTED)
        job = (
            adopted.filter(origin=Origin.UPLOADED, state=State.SUCCEEDED, commit=F("route__head")).order_by("id").last()
        )
    job = job or next((run for run in runs if run.is_live), None)
    failed = [run for run in runs[-1:] if run.state == State.FAILED and run.fault != Fault.SERVER]
    return job or (failed[0] if failed and not again else None)


def _would_be_alike(run: Job) -> bool:
    """A result stays with the routes that have it, but is lent to no other once libraries or sandbox have changed."""
    if run.runner_id is None:
        return workers.would_run_as(run.versions, sandboxed=run.sandboxed)
    # Runners may differ from each other, and a result would never be lent if all had to be alike.
    theirs = [machine.offer.versions for machine in Machine.objects.filter(runner=run.runner_id)]
    return not theirs or any(run.versions.items() <= each.items() for each in theirs)


def _queue(route: Route, commit: Commit, priority: Priority) -> Job:
    is_own = commit.id == route.head_id or route.is_main
    of_merge = not (is_own or route.benchmark.picks.filter(route=route, commit=commit).exists())
    owner = None if of_merge or route.author is None else route.author.person_id
    # A commit that is run again only because the data changed is no new attempt.
    counted = owner is not None and (priority == Priority.FRESH or not _was_tried(route, commit))
    agent = quotas.as_agent(route.author) if owner else None
    job = new_job(route, commit, priority=priority, of_merge=of_merge, counted=counted, owner_id=owner, agent_id=agent)
    announce(job)
    return job


def _was_tried(route: Route, commit: Commit) -> bool:
    return route.job_links.filter(commit=commit, job__counted=True, job__started_at__isnull=False).exists()


def new_job(
    route: Route, commit: Commit, *, priority: Priority = Priority.FRESH, seeds: list[int] | None = None, **fields: Any
) -> Job:
    """Without `seeds`, it gets as many fresh ones as the benchmark or the commit asks for."""
    verifier, config = route.benchmark.verifier, commit.config
    try:
        config.resources(verifier.spec.job)
    except BadConfig:
        config = JobConfig()  # Any worker can tell its author so.
    return Job.objects.create(
        benchmark=route.benchmark,
        tree=commit.tree,
        digest=verifier.job_digest,
        verifier=verifier,
        route=route,
        commit=commit,
        priority=priority,
        needs_memory_mb=config.memory_mb or 0,
        needs_cores=config.cores or 0,
        needs_gpus=config.gpus or 0,
        needs_images=images.is_needed(config.image, verifier),
        needs_labels=sorted(set(config.labels)),
        seeds=fresh_seeds(config.resources(verifier.spec.job).seeds) if seeds is None else seeds,
        **fields,
    )


def hurry(route: Route) -> None:
    """Its queued jobs no longer let every push go first."""
    later = Job.objects.filter(links__route=route, links__wanted=True, state=State.QUEUED, priority__gt=Priority.FRESH)
    if later.exists():
        later.update(priority=Priority.FRESH)


def fresh_seeds(count: int) -> list[int]:
    """Nobody can foresee them, and every library takes them."""
    return secrets.SystemRandom().sample(range(2**31), count)


def announce(job: Job) -> None:
    _record(EventType.JOB_QUEUED, job, "is queued")
    wake(Queue.JOBS)


@change(savepoint=False)
def let_go(*, route: Route, keep: Collection[Job]) -> bool:
    """Cancel the route's other jobs if they have not started, or are on old data, and no other route wants them.

    Return whether it had any that were live.
    """
    kept = {job.id for job in keep}
    dropped = {job for _, job in _wanted_by(route.id) if job not in kept}
    if not dropped:
        return False
    jobs = list(Job.objects.filter(id__in=dropped, state__in=LIVE))
    route.job_links.filter(job__in=dropped).update(wanted=False)
    for job in jobs:
        outdated = job.digest != route.benchmark.verifier.job_digest
        if (outdated or job.state == State.QUEUED) and not job.links.filter(wanted=True).exists():
            reason = "The public data or [job] changed." if outdated else _why_unwanted(route)
            Job.objects.filter(id=job.id).update(counted=False)  # If it had started, that was no doing of its owner's.
            cancel(job, message=reason)
    return bool(jobs)


def _why_unwanted(route: Route) -> str:
    if route.author and route.author.is_suspended:
        return "Its account was suspended."
    closed = route.state == Route.State.CLOSED
    return f"Its {'branch was deleted' if closed else 'route moved on'} before it started."


@change(savepoint=False)
def cancel(job: Job, *, message: str) -> None:
    """A worker that is running the job learns of this when it next renews its lease."""
    if job.cancel(message=message):
        record_end(job)


def has_a_say(actor: Account | None, job: Job) -> bool:
    """A job and its checks belong to every route that shares it."""
    authors = [link.route.author for link in job.links.select_related("route__author")]
    return any(may_change(actor, author, job.benchmark) for author in dict.fromkeys(authors or [None]))


def require_a_say(actor: Account, job: Job) -> None:
    if not has_a_say(actor, job):
        raise NotAllowed(
            "Only maintainers and the authors of the routes that share this job may stop it or try it again."
        )


@change(savepoint=False)
def start(job: Job, machine: Machine | None = None) -> bool:
    """On a runner's `machine`, or else here."""
    runner = machine.runner if machine else None
    where: dict[str, Any] = {"runner": runner, "machine": machine.name if machine else "", "token": ""}
    where |= {
        "hardware": machine.offer.hardware.with_gpus(job.needs_gpus).model_dump() if machine else {},
        "versions": machine.offer.versions if machine else {},
    }
    # Outputs from a participant's own machine are worth what an upload is, and are lent to no other route.
    if not job.claim(
        **where, origin=Origin.UPLOADED if runner and runner.owner_id and job.origin == Origin.RUN else job.origin
    ):
        return False
    deed = f"started on the runner {runner.name}" if runner else "started"
    _record(EventType.JOB_STARTED, job, deed, attempt=job.attempt, runner=runner and runner.name)
    return True


@change(savepoint=False)
def finish(job: Job, result: Result, last_line: str = "") -> bool:
    """Record how an attempt ended. Return False if its lease had passed to another worker."""
    # What main holds was put there by the benchmark's maintainers.
    owner = Fault.BENCHMARK if job.route.is_main else Fault.ROUTE
    if not job.end(
        State.FAILED if result.problem else State.SUCCEEDED,
        fault=owner if result.problem else "",
        message=result.problem,
        log=result.log,
        last_line=last_line,
        seconds=result.seconds,
        peak_memory_mb=result.peak_memory_mb,
        sandboxed=result.sandboxed,
        packages=result.packages,
        versions=_versions_of(job),
        hardware=result.hardware.model_dump() if result.hardware else job.hardware,
    ):
        return False
    Output.objects.bulk_create(Output(job=job, name=name, **vars(blob)) for name, blob in result.outputs.items())
    job.log_chunks.all().delete()
    if result.problem and job.origin != Origin.RESEEDED:
        index_failure(job, f"jobs/{job.id}/", last_line, result.problem)
    record_end(job)
    return True


def index_failure(job: Job, path: str, *parts: str) -> None:
    about = {"author": job.route.author_id, "route": job.route.number}
    search.put(search.passage(job.benchmark_id, Kind.FAILURE, path, *parts, **about))


def _versions_of(job: Job) -> dict[str, str]:
    """A job in an image had none of the machine's libraries."""
    found = job.versions if job.runner_id else versions()
    return {name: found[name] for name in found if name in ("shoal", "platform") or not job.image_digest}


@change(savepoint=False)
def abandon(job: Job, setback: Setback) -> bool:
    """Give up an attempt. The job is queued again, unless the server has lost it too often."""
    if setback.is_loss and job.is_last_try:
        lost = f"The server lost this job {MAX_LOSSES} times, in the end as {setback.cause}."
        message = f"{lost} That is not held against the route; run it again."
        if ended := job.end(State.FAILED, fault=Fault.SERVER, message=message):
            record_end(job)
        return ended
    if job.origin == Origin.UPLOADED and not _is_a_run_again(job):
        return True
    if released := job.release(setback):
        _record(EventType.JOB_QUEUED, job, f"is queued again, as {setback.cause}")
        wake(Queue.JOBS)
    return released


def _is_a_run_again(job: Job) -> bool:
    """Any machine may take what a participant's own has given up, unless the tree has another job by now."""
    if Job.objects.filter(
        benchmark=job.benchmark_id, tree=job.tree, digest=job.digest, origin=Origin.RUN, state__in=LIVE
    ).exists():
        if job.end(State.CANCELLED, counted=False, message="Its runner gave it up, and another job has the same tree."):
            record_end(job)
        return False
    if Job.objects.filter(id=job.id, attempt=job.attempt, state=State.RUNNING).update(origin=Origin.RUN):
        job.origin = Origin.RUN
    return True


def record_end(job: Job) -> None:
    deed = f"{job.state}: {job.message}" if job.message else job.state
    data = {"state": job.state, "fault": job.fault or None, "message": job.message, "seconds": job.seconds}
    _record(EventType.JOB_FINISHED, job, deed, **data)


def _record(kind: EventType, job: Job, deed: str, **data: Any) -> None:
    route = job.route
    data |= {
        "route": route.number,
        "branch": route.branch,
        "commit": job.commit.sha,
        "method": job.commit.method,
        "of_merge": job.of_merge,
        "origin": job.origin,
    }
    record(kind, job, f"Job {job.id} on {job.subject} {deed}", job=job.id, **data)
