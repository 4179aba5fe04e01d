"""One Celery worker: `python -m shoal.server.worker QUEUE`. It stops when its standard input closes."""

import os
import signal
import sys
import threading
import warnings

from celery.exceptions import SecurityWarning
from celery.signals import setup_logging, worker_shutting_down

from shoal.server.startup import load_django


def main(queue: str) -> None:
    load_django()
    from django.conf import settings

    from shoal.benchmarks.models import Benchmark
    from shoal.celery import Queue, app, wake
    from shoal.checks.process import spares
    from shoal.flow.work import stopping

    # Celery warns of running as root, but nothing that users wrote runs in this process.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    setup_logging.connect(lambda **_: None, weak=False)  # Keeps Django's logging as it is.
    worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    if queue == Queue.CHECKS:
        for kind in {benchmark.spec.verifier.kind for benchmark in Benchmark.objects.all()}:
            spares.replenish(kind)
    wake(Queue(queue))
    # Threads suffice: the work itself happens in sandboxes.
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
    try:
        app.Worker(queues=[queue], hostname=queue, pool="threads", concurrency=settings.JOB_SLOTS, **options).start()
    finally:
        spares.close()


def _stop_with_parent() -> None:
    """The pipe closes however the parent ends, `kill -9` included."""
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main(sys.argv[1])
