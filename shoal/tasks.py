"""Celery's tasks. Each only sets a free slot to work, until its queue in the database is empty."""

import logging
import threading
from collections.abc import Callable

from django.conf import settings
from django.db import connection

from shoal.celery import Queue, app
from shoal.composition import services as composition
from shoal.flow import work
from shoal.recovery import outages

logger = logging.getLogger(__name__)


class Slots:
    """Threads suffice: the work itself happens in sandboxes."""

    def __init__(self, run_next: Callable[[], bool]) -> None:
        self._run_next, self._changed = run_next, threading.Condition()
        self.busy, self._woken = 0, False

    def wake(self) -> None:
        with self._changed:
            # With every slot taken, one of them may just have found the queue empty, and must look again.
            self._woken = self.busy >= settings.JOB_SLOTS
            if not self._woken and not work.stopping.is_set():
                self.busy += 1
                threading.Thread(target=self._drain).start()

    def wait(self) -> None:
        """Until none is at work."""
        with self._changed:
            self._changed.wait_for(lambda: not self.busy)

    def _drain(self) -> None:
        try:
            while self._run_next():
                pass
        except Exception as error:
            if not outages.behind(error):  # The worker's pulse reports those.
                logger.exception("A worker's turn failed")
        finally:
            connection.close()
            with self._changed:
                self.busy -= 1
                self._changed.notify_all()
                if self._woken:
                    self.wake()


def _score_or_compose() -> bool:
    """Curves are made only while no check is waiting."""
    return work.run_next_scoring() or (not work.stopping.is_set() and composition.run_next())


slots = {Queue.JOBS: Slots(work.run_next_job), Queue.CHECKS: Slots(_score_or_compose)}


@app.task(name=Queue.JOBS.value)  # type: ignore[untyped-decorator]
def run_jobs() -> None:
    slots[Queue.JOBS].wake()


@app.task(name=Queue.CHECKS.value)  # type: ignore[untyped-decorator]
def run_scorings() -> None:
    slots[Queue.CHECKS].wake()
