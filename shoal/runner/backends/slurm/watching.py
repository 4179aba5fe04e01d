"""One thread asks squeue about all of a runner's allocations, and cancels those that nobody wants."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from shoal.runner.backends.base import NoAllocation
from shoal.runner.backends.slurm import commands
from shoal.runner.backends.slurm.commands import ControllerAway, Row
from shoal.runner.backends.slurm.exchange import Exchange
from shoal.sandbox import Interrupted

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    # Between two calls of squeue, and the least when an allocation has just been submitted or has just ended.
    usual: float = 30
    hurried: float = 3
    # Between two looks at the shared folder.
    files: float = 0.25
    # For a file to show, or for a sign of the runner. NFS may cache a folder for a minute.
    patience: float = 120


@dataclass(frozen=True)
class Listing:
    asked_at: float
    rows: list[Row]


class Watcher:
    def __init__(self, name: str, pace: Pace) -> None:
        self._name, self._pace = name, pace
        self._followed: set[Path] = set()
        self._unwanted: set[str] = set()
        self._hurry = threading.Event()
        self._listing: Listing | None = None
        self._asked_at, self.is_answered = 0.0, True

    @contextmanager
    def following(self, folder: Path) -> Iterator[None]:
        self._followed.add(folder)
        try:
            yield
        finally:
            self._followed.remove(folder)

    def hurry(self) -> None:
        self._hurry.set()

    def rows_of(self, folder: Path, since: float) -> list[Row] | None:
        """None unless Slurm was asked after `since`, and has answered."""
        if (listing := self._listing) is None or listing.asked_at < since:
            return None
        return [row for row in listing.rows if row.folder == folder]

    def keep_watching(self, done: threading.Event) -> None:
        """The first look finds what an earlier runner left. With nothing in the queue, Slurm is left alone."""
        with suppress(Interrupted):
            self._look(done)
            while not done.wait(self._pace.hurried):
                listing = self._listing
                is_busy = self._followed or not listing or not all(row.has_ended for row in listing.rows)
                if self._hurry.is_set() or (is_busy and time.monotonic() - self._asked_at >= self._pace.usual):
                    self._look(done)

    def _look(self, done: threading.Event) -> None:
        self._hurry.clear()
        self._asked_at = time.monotonic()
        try:
            rows = commands.rows(self._name, done.is_set)
        except (ControllerAway, NoAllocation, OSError) as error:
            if self.is_answered:
                logger.warning("Waiting for Slurm: %s", error)
            self.is_answered = False
            return
        self._listing, self.is_answered = Listing(self._asked_at, rows), True
        # It takes two looks, as an allocation that has just answered needs a moment in which to end.
        before, self._unwanted = self._unwanted, {row.id for row in rows if self._is_unwanted(row)}
        if self._unwanted - before:
            self.hurry()
        if unwanted := sorted(self._unwanted & before):
            logger.info("Cancelling allocations that no runner waits for: %s.", ", ".join(unwanted))
            commands.cancel(unwanted, done.is_set)

    def _is_unwanted(self, row: Row) -> bool:
        """Another runner may share the home, and be alive."""
        is_over = row.has_ended or row.state == "COMPLETING"
        return not (is_over or row.folder in self._followed or Exchange(row.folder).is_wanted(self._pace.patience))
