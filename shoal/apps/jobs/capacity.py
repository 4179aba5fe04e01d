"""What this worker has free. Only what routes ask for is set aside: a benchmark's default is a limit, not a need."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from shoal.apps.jobs import queue
from shoal.apps.jobs.fitting import Fit
from shoal.apps.jobs.models import Job
from shoal.apps.workers import isolation

_lock = threading.Lock()
_held: list[Job] = []


@contextmanager
def next_that_fits() -> Iterator[Job | None]:
    """Its memory and cores stay set aside until the block ends."""
    with _lock:
        job = queue.next_job(
            Fit(
                memory_mb=settings.WORKER_MEMORY_MB - sum(each.needs_memory_mb for each in _held),
                cores=settings.WORKER_CORES - sum(each.needs_cores for each in _held),
                images=isolation.runs_images(),
            )
        )
        if job:
            _held.append(job)
    try:
        yield job
    finally:
        if job:
            with _lock:
                _held.remove(job)
