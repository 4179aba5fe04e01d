"""Celery's tasks. Each one works until its queue in the database is empty, so a lost message loses nothing."""

from collections.abc import Callable

from django.db import connection

from shoal.celery import Queue, app
from shoal.flow import work


def _drain(run_next: Callable[[], bool]) -> None:
    try:
        while run_next():
            pass
    finally:
        connection.close()


@app.task(name=Queue.JOBS.value)  # type: ignore[untyped-decorator]
def run_jobs() -> None:
    _drain(work.run_next_job)


@app.task(name=Queue.CHECKS.value)  # type: ignore[untyped-decorator]
def run_scorings() -> None:
    _drain(work.run_next_scoring)
