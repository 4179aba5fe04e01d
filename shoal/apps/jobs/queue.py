"""Whose job is next. Limits are per owning person, so that more agents buy nothing."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from django.conf import settings
from django.db import transaction
from django.db.models import Count, F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.jobs.models import Fault, Job
from shoal.apps.workers import services as workers
from shoal.recovery.leases import State, rested
from verifiers.text import counted, joined

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Quota:
    limit: int
    # When each attempt of the last 24 hours stops counting, soonest first.
    expiries: list[datetime]

    @property
    def used(self) -> int:
        return len(self.expiries)

    @property
    def frees_at(self) -> datetime | None:
        return self.room_for(0)

    def room_for(self, ahead: int) -> datetime | None:
        """The earliest that a job can start with `ahead` others before it, or None if it need not wait."""
        if self.used + ahead < self.limit:
            return None
        # Each start frees one of the last `limit` places a day later.
        places = [*self.expiries, *[timezone.now() + DAY] * max(0, self.limit - self.used)][-self.limit :]
        days, place = divmod(ahead - max(0, self.limit - self.used), self.limit)
        return places[place] + days * DAY


@dataclass(frozen=True)
class Waiting:
    reason: Literal["turn", "quota", "data", "worker"]
    place: int | None = None
    until: datetime | None = None
    needs: str = ""
    hindrance: str = ""
    # Whether its owner has as many jobs running as one person may.
    at_limit: bool = False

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
        if self.reason == "worker":
            return f"It needs {self.needs}, and no worker is that large. Ask for less, or ask the operator."
        if self.until:
            return f"Its owner's daily quota is used up, so it waits until {self.until:%Y-%m-%d %H:%M} UTC."
        return f"It is number {self.place} in the queue{self.needs and f', and needs a worker with {self.needs} free'}."


@dataclass(frozen=True)
class _Entry:
    job: int
    owner: int | None
    until: datetime | None


def runnable() -> QuerySet[Job]:
    """Queued jobs. Those of a benchmark that awaits its data wait too."""
    jobs = Job.objects.filter(
        state=State.QUEUED, benchmark__current__has_data=True, digest=F("benchmark__current__job_digest")
    )
    return jobs.order_by("priority", "id")


def attempts(benchmark_id: int) -> QuerySet[Job]:
    """The jobs that count against their owners. One that the server lost does not."""
    started = Job.objects.filter(benchmark=benchmark_id, counted=True, started_at__isnull=False)
    return started.exclude(fault=Fault.SERVER)


def attempts_by_owner(benchmark_id: int, owners: Collection[int]) -> dict[int, int]:
    return dict(attempts(benchmark_id).filter(owner__in=owners).values_list("owner").annotate(count=Count("*")))


def quota(owner_id: int, benchmark_id: int) -> Quota | None:
    return _quotas({(owner_id, benchmark_id)}).get((owner_id, benchmark_id))


def _quotas(keys: set[tuple[int, int]]) -> dict[tuple[int, int], Quota]:
    """By owner and benchmark, with one query for each benchmark however many wait."""
    if not (settings.RATE_LIMITS and settings.DAILY_CHECKS):
        return {}
    quotas = {key: Quota(settings.DAILY_CHECKS, []) for key in keys}
    for benchmark_id in {benchmark for _, benchmark in keys}:
        owners = [owner for owner, benchmark in keys if benchmark == benchmark_id]
        recent = attempts(benchmark_id).filter(owner__in=owners, started_at__gt=timezone.now() - DAY)
        for owner, start in recent.order_by("started_at").values_list("owner", "started_at"):
            if owner and start:
                quotas[owner, benchmark_id].expiries.append(start + DAY)
    return quotas


def next_job(*, memory_mb: int = 2**31, cores: int = 2**31) -> Job | None:
    """The first in line that may start and needs no more than is given."""
    if not (line := _line(memory_mb, cores)):
        return None
    full = _owners_at_their_limit()
    pausing = set(Job.objects.filter(~rested(), state=State.QUEUED).values_list("id", flat=True))
    ready = (each.job for each in line if each.until is None and each.owner not in full)
    number = next((each for each in ready if each not in pausing), None)
    return None if number is None else Job.objects.select_related("route", "commit").get(id=number)


def is_past_quota(owner_id: int, benchmark_id: int) -> bool:
    allowance = quota(owner_id, benchmark_id)
    return bool(allowance and allowance.frees_at)


@transaction.atomic(savepoint=False)
def may_start(job: Job) -> bool:
    """Asked again inside the transaction that starts the job, as another worker may have been quicker."""
    if job.owner_id is None:
        return True
    # The benchmark's lock does not cover the person's jobs on other benchmarks.
    Account.objects.select_for_update(no_key=True).get(id=job.owner_id)
    held_back = job.counted and is_past_quota(job.owner_id, job.benchmark_id)
    return not held_back and job.owner_id not in _owners_at_their_limit()


def waiting(job: Job) -> Waiting | None:
    if job.state != State.QUEUED:
        return None
    if not job.benchmark.verifier.has_data:
        return Waiting("data")
    if hindrance := workers.hindrance():
        return Waiting("worker", hindrance=hindrance)
    sizes = workers.sizes()
    if not any(job.needs_memory_mb <= memory_mb and job.needs_cores <= cores for memory_mb, cores in sizes):
        return Waiting("worker", needs=_needs(job))
    place = 0
    for entry in _line(*map(max, zip(*sizes, strict=True))):
        place += entry.until is None
        if entry.job == job.id:
            if entry.until:
                return Waiting("quota", until=entry.until)
            return Waiting("turn", place, needs=_needs(job), at_limit=job.owner_id in _owners_at_their_limit())
    return None


def _needs(job: Job) -> str:
    memory = [f"{job.needs_memory_mb:,} MB"] if job.needs_memory_mb else []
    return joined(memory + ([counted(job.needs_cores, "core")] if job.needs_cores else []))


def _line(memory_mb: int, cores: int) -> list[_Entry]:
    """Owners take turns, beginning with the one who has waited longest since their last start."""
    # A job that cannot be taken must not hold one of its owner's places in the quota.
    fitting = runnable().filter(needs_memory_mb__lte=max(0, memory_mb), needs_cores__lte=max(0, cores))
    queued = list(fitting.values_list("id", "priority", "owner", "benchmark", "counted"))
    if not queued:
        return []
    starts = Job.objects.filter(owner=OuterRef("id"), started_at__isnull=False).order_by("-started_at")
    owners = Account.objects.filter(id__in={row[2] for row in queued}).annotate(
        at=Subquery(starts.values("started_at")[:1])
    )
    served = {owner: at.timestamp() for owner, at in owners.values_list("id", "at") if at}
    quotas = _quotas({(row[2], row[3]) for row in queued if row[2] and row[4]})
    turns: Counter[tuple[int, int | None]] = Counter()
    ahead: Counter[tuple[int, int]] = Counter()
    line = []
    for number, priority, owner, benchmark, counts in queued:
        until = None
        if owner and counts and (allowance := quotas.get((owner, benchmark))):
            until = allowance.room_for(ahead[owner, benchmark])
            ahead[owner, benchmark] += 1
        line.append(
            ((priority, turns[priority, owner], served.get(owner or 0, 0.0), number), _Entry(number, owner, until))
        )
        turns[priority, owner] += until is None
    return [entry for _, entry in sorted(line, key=lambda pair: pair[0])]


def _owners_at_their_limit() -> set[int]:
    running = Counter(Job.objects.filter(state=State.RUNNING, owner__isnull=False).values_list("owner", flat=True))
    return {owner for owner, count in running.items() if owner and count >= settings.JOBS_PER_PERSON}
