"""Celery's tasks. Each works through its queue in the database until that is empty, on one of the worker's threads."""

import logging
import threading

from django.db import connection

from shoal.celery import Queue, app
from shoal.composition import services as composition
from shoal.flow import rush, work
from shoal.recovery import outages

logger = logging.getLogger(__name__)

busy_threads: set[int] = set()


def _score_or_compose() -> bool:
    """Curves are made only while no check is waiting."""
    return work.run_next_scoring() or (not work.stopping.is_set() and composition.run_next())


def work_through(queue: Queue) -> None:
    run_next = work.run_next_job if queue == Queue.JOBS else _score_or_compose
    busy_threads.add(threading.get_ident())
    try:
        while True:
            rush.wait_out(work.stopping)
            if work.stopping.is_set() or not run_next():
                break
    except Exception as error:
        if not outages.behind(error):  # The worker's pulse reports those.
            logger.exception("A worker's turn failed")
    finally:
        busy_threads.remove(threading.get_ident())
        connection.close()


@app.task(name=Queue.JOBS.value)  # type: ignore[untyped-decorator]
def run_jobs() -> None:
    work_through(Queue.JOBS)


@app.task(name=Queue.CHECKS.value)  # type: ignore[untyped-decorator]
def run_scorings() -> None:
    work_through(Queue.CHECKS)
