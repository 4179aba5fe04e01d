"""Lending a job to a runner: under the same lease as a worker's, with a token that lives as long as that."""

import secrets

from django.conf import settings

from shoal.apps.accounts.services import digest_of
from shoal.apps.jobs import deliveries, fitting, queue
from shoal.apps.jobs import services as jobs
from shoal.apps.jobs.execution import order_of
from shoal.apps.jobs.models import Job, Origin
from shoal.apps.runners import services as runners
from shoal.apps.runners.models import Machine, Runner
from shoal.flow import work
from shoal.flow.advancing import advance, advance_users_of, step
from shoal.recovery.leases import Setback, State
from shoal.runner.protocol import JOB_PREFIX, GivingBack, Lease, Result

_SETBACKS = {
    "stopped": Setback.RUNNER_STOPPED,
    "preempted": Setback.PREEMPTED,
    "no_allocation": Setback.NO_ALLOCATION,
    "no_time": Setback.NO_TIME,
    "no_room": Setback.RUNNER_NO_ROOM,
    "no_memory": Setback.NO_MEMORY,
    "killed": Setback.KILLED,
    "no_image": Setback.NO_IMAGE,
    "failed": Setback.RUNNER_FAILED,
}
# Others may take the first in line again and again. After so often, the machine asks anew.
_TRIES = 5


def take(machine: Machine, holding: list[int]) -> Lease | None:
    running = list(fitting.running_on(machine))
    # The answer that gave it the job never arrived.
    for job in (each for each in running if each.id not in holding):
        job.log_chunks.all().delete()
        if job.renew():
            return _lease(job)
    for _ in range(_TRIES) if (fit := fitting.free_on(machine, running)) else ():
        if not (fit and (next_up := queue.next_job(fit))):
            break
        with step(next_up.benchmark_id):
            is_lent = _start(next_up, machine)
        if is_lent:
            return _lease(next_up)
    return None


def _start(job: Job, machine: Machine) -> bool:
    runner = machine.runner
    # Revoking and pausing may have come in between, and the job may have passed to another person's quota.
    is_allowed = runners.in_good_standing().filter(id=runner.id, is_paused=False).exists()
    if not is_allowed or (runner.owner_id and not Job.objects.filter(id=job.id, owner=runner.owner_id).exists()):
        return False
    if not (queue.may_start(job, own=bool(runner.owner_id)) and jobs.start(job, machine)):
        return False
    if job.origin == Origin.UPLOADED:
        _keep_to_its_owner(job, runner)
    return True


def _keep_to_its_owner(job: Job, runner: Runner) -> None:
    """Other people's routes, main and merges that shared the job get one of their own."""
    kept = []
    for link in job.links.select_related("route__author").order_by("id"):
        route = link.route
        if route.author and route.author.person_id == runner.owner_id and link.commit_id == route.head_id:
            kept.append(link)
        else:
            link.delete()
            advance(route)
    # Another person's route may have asked for it first, and must not answer for what this runner sends.
    if kept and job.route_id not in {link.route_id for link in kept}:
        job.route, job.commit = kept[0].route, kept[0].commit
        job.save(update_fields=["route", "commit"])
    advance_users_of(job)


def _lease(job: Job) -> Lease:
    token = f"{JOB_PREFIX}{job.id}_{secrets.token_hex(32)}"
    Job.objects.filter(id=job.id, attempt=job.attempt).update(token=digest_of(token))
    return Lease(order=order_of(job), token=token, seconds=settings.LEASE_SECONDS)


def job_opened_by(token: str) -> Job | None:
    number = token.removeprefix(JOB_PREFIX).partition("_")[0]
    if not (token.startswith(JOB_PREFIX) and number.isascii() and number.isdecimal() and len(number) < 18):
        return None
    lent = Job.objects.filter(
        id=int(number), token=digest_of(token), state=State.RUNNING, runner__in=runners.in_good_standing()
    )
    return lent.select_related("benchmark", "verifier", "commit", "route").first()


def finish(job: Job, result: Result) -> bool:
    # A closed benchmark takes no upload. A trusted machine may still run the job.
    if job.origin == Origin.UPLOADED and job.benchmark.status == "closed":
        work.abandon_job(job, Setback.RUNNER_STOPPED)
        return False
    return work.finish_job(job, deliveries.accepted(job, result))


def give_back(job: Job, why: GivingBack) -> None:
    work.abandon_job(job, _SETBACKS[why.cause])


def leave(runner: Runner, name: str) -> None:
    runner.machines.filter(name=name).delete()
    for job in runner.jobs.filter(state=State.RUNNING, machine=name):
        work.abandon_job(job, Setback.RUNNER_STOPPED)
