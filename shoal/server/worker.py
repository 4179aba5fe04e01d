"""One Celery worker: `python -m shoal.server.worker QUEUE`."""

import logging
import sys
import threading
import warnings
from contextlib import suppress

from celery.exceptions import SecurityWarning
from celery.signals import setup_logging, worker_ready, worker_shutting_down

from shoal.core.garbage_collection import collect_seldom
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
    from shoal.tasks import slots

    queue = Queue(name)
    make_room_for_slots(settings.DATABASES["default"], settings.JOB_SLOTS)
    # Celery warns of running as root, but nothing that users wrote runs in this process.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    setup_logging.connect(lambda **_: None, weak=False)  # Keeps Django's logging as it is.
    worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    # A message that was sent before it listened is gone.
    worker_ready.connect(lambda **_: slots[queue].wake(), weak=False)
    stop_with_parent()
    pulse = threading.Thread(target=_keep_looking, args=(name,))
    pulse.start()
    if queue == Queue.JOBS:
        threading.Thread(target=keep_pruned, args=(stopping,), daemon=True).start()
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
    try:
        app.Worker(queues=[name], hostname=name, pool="solo", **options).start()
    finally:
        stopping.set()
        pulse.join()
        slots[queue].wait()
        spares.close()
        with suppress(DatabaseError):
            leave()


def _keep_looking(name: str) -> None:
    """Report for duty, and look for work unasked. So a lost message, or a broker that is down, only delays it."""
    from django.conf import settings
    from django.db import connection

    from shoal.apps.benchmarks.models import Benchmark
    from shoal.apps.checks.process import spares
    from shoal.apps.workers.services import report
    from shoal.celery import Queue
    from shoal.files.cache import clear_abandoned_scratch
    from shoal.flow.work import stopping
    from shoal.tasks import slots

    queue, prepared = Queue(name), name != Queue.CHECKS
    while not stopping.is_set():
        try:
            report(queue=queue, busy=slots[queue].busy)
            clear_abandoned_scratch()
            for kind in () if prepared else {each.spec.verifier.kind for each in Benchmark.objects.all()}:
                spares.replenish(kind)
            prepared = True
            for _ in range(settings.JOB_SLOTS - slots[queue].busy):
                slots[queue].wake()
        except Exception as error:
            logger.warning("The %s worker cannot look for work: %r", name, error)
        finally:
            connection.close()
        stopping.wait(settings.LEASE_SECONDS / 6)


if __name__ == "__main__":
    main(sys.argv[1])
