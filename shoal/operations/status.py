"""The queues and the workers, as of now."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min, Q

from shoal.apps.checks.models import Scoring
from shoal.apps.jobs import queue
from shoal.apps.jobs.models import Job
from shoal.apps.workers import services as workers
from shoal.apps.workers.models import Worker
from shoal.celery import Queue
from shoal.recovery.leases import LIVE, State

_EXPLAINED = 5


@dataclass(frozen=True)
class QueueStatus:
    name: str
    queued: int
    running: int
    oldest_queued_at: datetime | None
    workers: int
    slots: int


@dataclass(frozen=True)
class WorkerStatus:
    queue: str
    slots: int
    busy: int
    memory_mb: int
    cores: int
    started_at: datetime
    seen_at: datetime
    # These would help an attacker, so only admins get them.
    host: str | None
    process: int | None
    versions: dict[str, str] | None


@dataclass(frozen=True)
class Queued:
    job: Job
    why: str


@dataclass(frozen=True)
class Status:
    queues: list[QueueStatus]
    workers: list[WorkerStatus]
    longest_queued: list[Queued]


def status(*, in_full: bool) -> Status:
    alive = list(workers.alive().order_by("-queue", "id"))
    oldest = Job.objects.filter(state=State.QUEUED).select_related("benchmark__current").order_by("id")[:_EXPLAINED]
    queued = [Queued(job, wait.sentence) for job in oldest if (wait := queue.waiting(job))]
    return Status(queues(alive), [_worker(each, in_full) for each in alive], queued)


def queues(alive: list[Worker]) -> list[QueueStatus]:
    return [_queue(Queue.JOBS, Job, alive), _queue(Queue.CHECKS, Scoring, alive)]


def _queue(name: Queue, model: type[Job | Scoring], alive: list[Worker]) -> QueueStatus:
    queued = Q(state=State.QUEUED)
    counts = model.objects.filter(state__in=LIVE).aggregate(
        queued=Count("id", filter=queued),
        running=Count("id", filter=~queued),
        oldest_queued_at=Min("queued_at", filter=queued),
    )
    slots = [worker.slots for worker in alive if worker.queue == name]
    return QueueStatus(name.value, workers=len(slots), slots=sum(slots), **counts)


def _worker(row: Worker, in_full: bool) -> WorkerStatus:
    private = (row.host, row.process, row.versions) if in_full else (None, None, None)
    return WorkerStatus(row.queue, row.slots, row.busy, row.memory_mb, row.cores, row.started_at, row.seen_at, *private)
