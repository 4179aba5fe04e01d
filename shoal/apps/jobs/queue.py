"""Whose job is next. Limits are per owning person, so that more agents buy nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal

from django.conf import settings
from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.jobs import fitting, gpu_hours, quotas
from shoal.apps.jobs.fitting import Fit, Needs
from shoal.apps.jobs.models import Job, Origin
from shoal.apps.runners import services as runners
from shoal.apps.runners.models import Machine
from shoal.apps.workers import services as workers
from shoal.database.prepared import Prepared
from shoal.recovery.leases import State, rested
from verifiers.text import counted


@dataclass(frozen=True)
class Waiting:
    reason: Literal["turn", "quota", "data", "worker"]
    place: int | None = None
    until: datetime | None = None
    needs: str = ""
    hindrance: str = ""
    # Whether its owner has as many jobs running as one person may.
    at_limit: bool = False
    on_a_runner: bool = False
    for_gpus: bool = False
    for_share: bool = False
    # Whether its owner's own runner could take it.
    may_be_own: bool = False

    @property
    def sentence(self) -> str:
        if self.reason == "data":
            return "It waits for the benchmark's data."
        if self.hindrance:
            return f"{self.hindrance} The job starts once the operator has seen to that."
        if self.at_limit:
            return (
                f"Its owner has {counted(settings.JOBS_PER_PERSON, 'job')} running, which is the most for one person."
            )
        if self.reason == "worker" and self.on_a_runner:
            if not self.needs:
                return "This site leaves jobs to runners, and none that may take it is online. It waits for one."
            which = "one, such as your own" if self.may_be_own else "a trusted one"
            return f"It needs {self.needs}, and no runner with that is online. It waits for {which}."
        if self.reason == "worker":
            return f"It needs {self.needs}, and no worker is that large. Ask for less, or ask the operator."
        if self.until and self.for_gpus:
            return (
                f"Its owner's GPU hours are used up, so it waits until {self.until:%Y-%m-%d %H:%M} UTC at the latest."
            )
        if self.until:
            what = "Its agent's share of the daily quota" if self.for_share else "Its owner's daily quota"
            return f"{what} is used up, so it waits until {self.until:%Y-%m-%d %H:%M} UTC."
        where = (
            f", and needs a {'runner' if self.on_a_runner else 'worker'} with {self.needs} free" if self.needs else ""
        )
        return f"It is number {self.place} in the queue{where}."


@dataclass(frozen=True)
class _Entry:
    job: int
    owner: int | None
    until: datetime | None
    for_gpus: bool = False
    for_share: bool = False


def runnable() -> QuerySet[Job]:
    """Queued jobs. Those of a benchmark that awaits its data wait too."""
    jobs = Job.objects.filter(
        state=State.QUEUED, benchmark__current__has_data=True, digest=F("benchmark__current__job_digest")
    )
    return jobs.order_by("priority", "id")


def next_job(fit: Fit = Fit()) -> Job | None:  # noqa: B008 - it is frozen.
    """The first in line that may start and that fits."""
    others = cache(fitting.everywhere)
    if not (
        line := _line(lambda job: fit.takes(job) and not fitting.is_better_left(job, fit, others), own=bool(fit.owner))
    ):
        return None
    full = _owners_at_their_limit()
    pausing = set(_pausing(timezone.now()))
    ready = (each.job for each in line if each.until is None and each.owner not in full)
    number = next((each for each in ready if each not in pausing), None)
    return None if number is None else _to_run.get(number)


@Prepared
def _pausing(now: datetime) -> QuerySet[Job, int]:
    return Job.objects.filter(state=State.QUEUED, lease_until__gt=now).values_list("id", flat=True)


@Prepared
def _to_run(number: int) -> QuerySet[Job]:
    return Job.objects.select_related("route", "commit", "verifier", "benchmark").filter(id=number)


def could_take_one(machines: list[Machine]) -> list[Machine]:
    """Of idle machines, in their order: at most as many as there are jobs that they could start now."""
    if not (queued := Needs.of_all(runnable().filter(rested()))):
        return []
    taking = runners.in_good_standing().in_bulk({machine.runner_id for machine in machines})
    running = defaultdict(list)
    for job in Job.objects.filter(state=State.RUNNING, runner__isnull=False):
        running[job.runner_id, job.machine].append(job)
    # Whether a job may start seldom depends on the machine, so that is asked once for each choice of jobs.
    others, chosen, startable = cache(fitting.everywhere), list[Machine](), dict[object, int]()
    for machine in (each for each in machines if each.runner_id in taking):
        machine.runner = taking[machine.runner_id]
        if fit := fitting.free_on(machine, running[machine.runner_id, machine.name]):
            choice = frozenset(
                job.id for job in queued if fit.takes(job) and not fitting.is_better_left(job, fit, others)
            )
            if (key := (choice, fit.owner)) not in startable:
                startable[key] = len(choice) if choice and next_job(fit) else 0
            if startable[key]:
                startable[key] -= 1
                chosen.append(machine)
    return chosen


@transaction.atomic(savepoint=False)
def may_start(job: Job, *, own: bool = False) -> bool:
    """Asked again inside the transaction that starts the job, as another worker may have been quicker."""
    if job.owner_id is None:
        return True
    # The benchmark's lock does not cover the person's jobs on other benchmarks.
    _lock_account(job.owner_id)
    held_back = job.counted and bool(quotas.used_up_until(job.owner_id, job.agent_id, job.benchmark_id))
    if job.needs_gpus and not own and job.origin != Origin.RESEEDED:
        held_back = held_back or bool(gpu_hours.used_up_until(job.owner_id, job.benchmark_id))
    return not held_back and job.owner_id not in _owners_at_their_limit()


@Prepared
def _lock_account(number: int) -> QuerySet[Account, int]:
    return Account.objects.select_for_update(no_key=True).filter(id=number).values_list("id", flat=True)


def waiting(job: Job) -> Waiting | None:
    if job.state != State.QUEUED:
        return None
    if not job.benchmark.verifier.has_data:
        return Waiting("data")
    needs, fits = Needs.of(job), fitting.everywhere()
    may_be_own = needs.suits_an_own_runner and not job.benchmark.is_closed
    fitted = [fit for fit in fits if fit.takes(needs) and (may_be_own or not fit.owner)]
    if all(fit.runner is None for fit in fitted) and not needs.wants_a_runner and (hindrance := workers.hindrance()):
        return Waiting("worker", hindrance=hindrance)
    if not fitted:
        lacks_tools = needs.needs_images and not any(fit.images for fit in fits)
        on_a_runner = needs.wants_a_runner or lacks_tools or not workers.sizes()
        return Waiting("worker", needs=needs.words, on_a_runner=on_a_runner, may_be_own=may_be_own)
    place, own = 0, all(fit.owner for fit in fitted)
    for entry in _line(lambda other: any(fit.takes(other) for fit in fitted), own=own):
        place += entry.until is None
        if entry.job == job.id:
            if entry.until:
                return Waiting("quota", until=entry.until, for_gpus=entry.for_gpus, for_share=entry.for_share)
            on_a_runner = all(fit.runner for fit in fitted)
            return Waiting(
                "turn",
                place,
                needs=needs.words,
                on_a_runner=on_a_runner,
                at_limit=job.owner_id in _owners_at_their_limit(),
            )
    return None


def _line(fits: Callable[[Needs], bool], *, own: bool) -> list[_Entry]:
    """Owners take turns, beginning with the one who has waited longest since their last start.

    On a participant's `own` runner, GPUs have no quota, and a closed benchmark has no jobs, as it takes no uploads.
    """
    # A job that cannot be taken must not hold one of its owner's places in the quota.
    queued = [job for *row, closed in _queued() if not (own and closed) and fits(job := Needs(*row))]
    if not queued:
        return []
    served = {owner: at.timestamp() for owner, at in _last_starts() if at}
    allowances = quotas.of_owners({(job.owner_id, job.benchmark_id) for job in queued if job.owner_id and job.counted})
    shares = quotas.of_agents({(job.agent_id, job.benchmark_id) for job in queued if job.agent_id and job.counted})
    gpus_until = cache(gpu_hours.used_up_until)
    turns: Counter[tuple[int, int | None]] = Counter()
    ahead: Counter[tuple[int, int]] = Counter()
    line = []
    for job in queued:
        entry, owner, benchmark = _Entry(job.id, job.owner_id, None), job.owner_id, job.benchmark_id
        if owner and job.needs_gpus and not own and job.origin != Origin.RESEEDED and gpus_until(owner, benchmark):
            entry = _Entry(job.id, owner, gpus_until(owner, benchmark), for_gpus=True)
        elif owner and job.counted and (allowance := allowances.get((owner, benchmark))):
            agent = job.agent_id or 0, benchmark
            # A job that waits for its agent's share must not hold a place in its owner's quota.
            if agent in shares and (until := shares[agent].room_for(ahead[agent])):
                entry = _Entry(job.id, owner, until, for_share=True)
            else:
                entry = _Entry(job.id, owner, allowance.room_for(ahead[owner, benchmark]))
                ahead[owner, benchmark] += 1
            ahead[agent] += 1
        line.append(((job.priority, turns[job.priority, owner], served.get(owner or 0, 0.0), job.id), entry))
        turns[job.priority, owner] += entry.until is None
    return [entry for _, entry in sorted(line, key=lambda pair: pair[0])]


@Prepared
def _queued() -> QuerySet[Job, Any]:
    return runnable().values_list(*Needs._fields, "benchmark__is_closed")


@Prepared
def _last_starts() -> QuerySet[Account, Any]:
    """Of those who have a job queued."""
    starts = Job.objects.filter(owner=OuterRef("id"), started_at__isnull=False).order_by("-started_at")
    owners = Account.objects.filter(id__in=Job.objects.filter(state=State.QUEUED).values("owner"))
    return owners.values_list("id", Subquery(starts.values("started_at")[:1]))


@Prepared
def _running_for() -> QuerySet[Job, int | None]:
    return Job.objects.filter(state=State.RUNNING, owner__isnull=False).values_list("owner", flat=True)


def _owners_at_their_limit() -> set[int]:
    running = Counter(_running_for())
    return {owner for owner, count in running.items() if owner and count >= settings.JOBS_PER_PERSON}
