"""One Celery worker: `python -m shoal.server.worker QUEUE`."""

import logging
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress

from celery.exceptions import SecurityWarning
from celery.signals import setup_logging, worker_ready, worker_shutting_down

from shoal.core.garbage_collection import collect_seldom
from shoal.database.sqlite.base import keeping_connections
from shoal.server.startup import load_django, stop_with_parent

logger = logging.getLogger(__name__)


def main(name: str) -> None:
    collect_seldom()
    load_django()
    from django.conf import settings
    from django.db import DatabaseError

    from shoal.apps.checks.process import spares
    from shoal.apps.jobs.backend import keep_pruned
    from shoal.apps.workers.services import leave
    from shoal.celery import Queue, app
    from shoal.database.config import make_room_for_slots
    from shoal.flow.work import stopping
    from shoal.tasks import work_through

    queue = Queue(name)
    make_room_for_slots(settings.DATABASES["default"], settings.JOB_SLOTS)
    # Celery warns of running as root, but nothing that users wrote runs in this process.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    setup_logging.connect(lambda **_: None, weak=False)  # Keeps Django's logging as it is.
    worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
    # Threads suffice: the work itself happens in sandboxes.
    worker = app.Worker(queues=[name], hostname=name, pool="threads", concurrency=settings.JOB_SLOTS, **options)

    def wake(**_: object) -> None:
        """Do what a message would, with no need of the broker."""
        worker.pool.apply_async(work_through, (queue,), callback=lambda result: None)

    # A message that was sent before it listened is gone.
    worker_ready.connect(wake, weak=False)
    stop_with_parent()
    pulse = threading.Thread(target=_keep_looking, args=(name, wake))
    pulse.start()
    if queue == Queue.JOBS:
        threading.Thread(target=keep_pruned, args=(stopping,), daemon=True).start()
    try:
        with keeping_connections():
            worker.start()
    finally:
        stopping.set()
        pulse.join()
        worker.pool.stop()
        spares.close()
        with suppress(DatabaseError):
            leave()


def _keep_looking(name: str, wake: Callable[[], None]) -> None:
    """Report for duty, and look for work unasked. So a lost message, or a broker that is down, only delays it."""
    from django.conf import settings
    from django.db import connection

    from shoal.apps.benchmarks.models import Benchmark
    from shoal.apps.checks.process import spares
    from shoal.apps.workers.services import report
    from shoal.celery import Queue
    from shoal.files.cache import clear_abandoned_scratch
    from shoal.flow.work import stopping
    from shoal.tasks import busy_threads

    queue, prepared = Queue(name), name != Queue.CHECKS
    while not stopping.is_set():
        try:
            report(queue=queue, busy=len(busy_threads))
            clear_abandoned_scratch()
            for kind in () if prepared else {each.spec.verifier.kind for each in Benchmark.objects.all()}:
                spares.replenish(kind)
            prepared = True
            for _ in range(settings.JOB_SLOTS - len(busy_threads)):
                wake()
        except Exception as error:
            logger.warning("The %s worker cannot look for work: %r", name, error)
        finally:
            connection.close()
        stopping.wait(settings.LEASE_SECONDS / 6)


if __name__ == "__main__":
    main(sys.argv[1])
