import os
import socket
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from shoal.apps.workers import isolation
from shoal.apps.workers.models import Worker
from shoal.celery import Queue
from shoal.database.prepared import Prepared
from shoal.recovery import outages
from shoal.runner.versions import versions
from shoal.sandbox import Unavailable


def _this_process() -> dict[str, object]:
    return {"host": socket.gethostname(), "process": os.getpid()}


def report(*, queue: Queue, busy: int) -> None:
    """Say that this process is alive."""
    state = {
        "queue": queue,
        "slots": settings.JOB_SLOTS,
        "busy": busy,
        "memory_mb": settings.WORKER_MEMORY_MB,
        "cores": settings.WORKER_CORES,
        "versions": versions(),
        "sandboxed": isolation.is_wanted(),
        "runs_images": isolation.runs_images(),
        "seen_at": timezone.now(),
    }
    if not Worker.objects.filter(**_this_process()).update(**state):
        Worker.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()
        Worker.objects.create(**_this_process(), **state)


def leave() -> None:
    Worker.objects.filter(**_this_process()).delete()


def alive() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=_silent_since())


def _silent_since() -> datetime:
    return timezone.now() - timedelta(seconds=settings.LEASE_SECONDS)


@Prepared
def _sizes(since: datetime) -> QuerySet[Worker, tuple[int, int, bool]]:
    workers = Worker.objects.filter(seen_at__gt=since, queue=Queue.JOBS)
    return workers.values_list("memory_mb", "cores", "runs_images").distinct()


def sizes() -> list[tuple[int, int, bool]]:
    """The memory and cores of those that run jobs, and whether they run images. With none alive, as one would here."""
    found = _sizes(_silent_since())
    return found or [(settings.WORKER_MEMORY_MB, settings.WORKER_CORES, isolation.runs_images())] * settings.JOBS


def hindrance() -> str:
    """Why no job can start, as far as this machine can tell."""
    if not (settings.WORKERS and settings.JOBS):
        return ""
    try:
        isolation.sandbox()
    except Unavailable:
        return "" if _sizes(_silent_since()) else "No sandbox works on the server."
    is_stuck = outages.disk_is_full() and not alive().filter(queue=Queue.JOBS).exclude(host=socket.gethostname())
    return outages.Outage.DISK.sentence if is_stuck else ""


def would_run_as(ran_with: dict[str, str], *, sandboxed: bool | None) -> bool:
    """Whether every worker that could take a job now has the libraries and the sandbox that an earlier job had.

    `sandboxed` is None for a job that failed before its command started.
    """
    workers = list(alive().filter(queue=Queue.JOBS).values_list("versions", "sandboxed"))
    # Just after a restart, the rows are still those of the workers that were killed.
    if settings.WORKERS or not workers:
        workers.append((versions(), isolation.is_wanted()))
    # No job can import Shoal itself.
    seen = {name: version for name, version in ran_with.items() if name != "shoal"}
    return all(seen.items() <= theirs.items() and sandboxed in (None, isolates) for theirs, isolates in workers)
