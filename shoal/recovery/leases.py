"""Work that one worker holds at a time: claimed by a conditional UPDATE, kept by renewing, lost by silence."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any, Self

from django.conf import settings
from django.db import Error, connection, models
from django.utils import timezone

from shoal.core.threads import in_background

logger = logging.getLogger(__name__)

MAX_LOSSES = 3
_MOST_DOUBLINGS = 6


class Setback(Enum):
    """Why an attempt came to nothing."""

    STOPPED = auto()  # Its worker was asked to stop.
    OUTAGE = auto()
    FAILED = auto()  # The server raised an error.
    SILENCE = auto()  # Its lease ran out.
    NO_ROOM = auto()  # The disk has room again now that its files are gone.
    NO_MEMORY = auto()
    KILLED = auto()
    NO_IMAGE = auto()
    PREEMPTED = auto()
    NO_ALLOCATION = auto()
    NO_TIME = auto()
    RUNNER_STOPPED = auto()
    RUNNER_SILENT = auto()
    RUNNER_NO_ROOM = auto()
    RUNNER_FAILED = auto()

    @property
    def is_loss(self) -> bool:
        return self not in (Setback.STOPPED, Setback.OUTAGE, Setback.PREEMPTED, Setback.RUNNER_STOPPED)

    @property
    def cause(self) -> str:
        return {
            Setback.OUTAGE: "the server had an outage",
            Setback.FAILED: "the server met an error, which is in its log",
            Setback.NO_ROOM: "the server's disk is nearly full, and had no room for its files",
            Setback.NO_MEMORY: "its worker's machine, container or service ran out of memory",
            Setback.KILLED: "it was killed by a signal that Shoal did not send",
            Setback.NO_IMAGE: "the server could not fetch its image from the registry",
            Setback.PREEMPTED: "its cluster took the allocation back",
            Setback.NO_ALLOCATION: "its cluster refused the allocation that it needs",
            Setback.NO_TIME: "it takes longer than its cluster allows",
            Setback.RUNNER_STOPPED: "its runner was stopped",
            Setback.RUNNER_SILENT: "its runner was no longer heard from",
            Setback.RUNNER_NO_ROOM: "its runner's disk had no room for its files",
            Setback.RUNNER_FAILED: "its runner met an error, which is in that machine's log",
        }.get(self, "its worker stopped")


def rested(now: datetime | None = None) -> models.Q:
    """For queued rows: those that are not pausing after a setback."""
    return models.Q(lease_until=None) | models.Q(lease_until__lte=now or timezone.now())


def _deadline() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE = (State.QUEUED, State.RUNNING)


class Leased(models.Model):
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempt = models.PositiveIntegerField(default=0)
    # Attempts that the server lost. Work that kills its worker every time must come to an end.
    losses = models.PositiveIntegerField(default=0)
    # No other attempt starts before this: the end of the lease while it runs, and of the pause while it is queued.
    lease_until = models.DateTimeField(null=True)
    queued_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def is_last_try(self) -> bool:
        return self.losses + 1 >= MAX_LOSSES

    @classmethod
    def expired(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(state=State.RUNNING, lease_until__lt=timezone.now())

    def claim(self, **fields: Any) -> bool:
        """Take this queued row. Return False if another worker was quicker."""
        return self._change(
            State.QUEUED,
            state=State.RUNNING,
            attempt=self.attempt + 1,
            lease_until=_deadline(),
            started_at=timezone.now(),
            **fields,
        )

    def renew(self) -> bool:
        return self._change(State.RUNNING, lease_until=_deadline())

    def release(self, setback: Setback) -> bool:
        """Put this attempt's row back in the queue. What has just gone wrong is given ever longer to pass."""
        until = None
        if setback not in (Setback.STOPPED, Setback.SILENCE, Setback.RUNNER_STOPPED, Setback.RUNNER_SILENT):
            pause = settings.LEASE_SECONDS / 6 * 2 ** min(self.attempt - 1, _MOST_DOUBLINGS)
            until = timezone.now() + timedelta(seconds=pause)
        losses = self.losses + setback.is_loss
        return self._change(State.RUNNING, state=State.QUEUED, losses=losses, started_at=None, lease_until=until)

    def end(self, state: State, **fields: Any) -> bool:
        """Record how this attempt ended. Return False if its lease had passed to another worker."""
        return self._change(State.RUNNING, state=state, finished_at=timezone.now(), **fields)

    def cancel(self, **fields: Any) -> bool:
        return self.is_live and self._change(self.state, state=State.CANCELLED, finished_at=timezone.now(), **fields)

    def _change(self, expected: str, /, **fields: Any) -> bool:
        # A stalled worker can wake after its work was handed on; the attempt number keeps it from overwriting.
        ours = type(self)._default_manager.filter(pk=self.pk, attempt=self.attempt, state=expected)
        if not ours.update(**fields):
            return False
        for name, value in fields.items():
            setattr(self, name, value)
        return True


@contextmanager
def held(work: Leased) -> Iterator[threading.Event]:
    """Renew the lease in the background. The event is set once the work is no longer ours."""
    gone = threading.Event()

    def keep_renewing(done: threading.Event) -> None:
        while not done.wait(settings.LEASE_SECONDS / 6):
            try:
                if not work.renew():
                    gone.set()
                    return
            except Error as error:
                logger.warning("Could not renew the lease of %r: %r", work, error)
            finally:
                connection.close()

    with in_background([keep_renewing]):
        yield gone
