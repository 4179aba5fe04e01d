"""One task's allocation, as the login node follows it: from sbatch to a report, or to the reason why there is none."""

import logging
import re
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from shoal.core import limits
from shoal.runner.backends.base import NoAllocation, OnLog, OutOfTime, Preempted, Report, ShouldStop
from shoal.runner.backends.slurm import commands, node
from shoal.runner.backends.slurm.commands import ControllerAway, Options, Row, Size
from shoal.runner.backends.slurm.exchange import Answer, Exchange, Request, left_in
from shoal.runner.backends.slurm.watching import Pace, Watcher
from shoal.sandbox import Broken, Ending, Interrupted, Killed, Outcome

logger = logging.getLogger(__name__)
T = TypeVar("T")

# Reasons with which an allocation would wait for ever.
_HOPELESS = re.compile(
    r"Partition(TimeLimit|Config)|Max\w*Per(Job|Node|Limit)|(QOS|Assoc)Min|BadConstraints|Invalid(Account|QOS)"
    r"|NotAllowed|DependencyNeverSatisfied|requeued.held"
)
_MEANINGS = {
    "Resources": "no node has room for it",
    "Priority": "others are ahead of it",
    "None": "Slurm has not looked at it yet",
}
_MOST_NOTICES = 30
_CANCEL_SECONDS = 10


@dataclass(frozen=True)
class Cluster:
    # Of all allocations that are submitted from one home.
    name: str
    options: Options
    pace: Pace
    watcher: Watcher


class Allocation:
    def __init__(
        self, cluster: Cluster, exchange: Exchange, request: Request, on_log: OnLog, should_stop: ShouldStop
    ) -> None:
        self._cluster, self._exchange, self._request = cluster, exchange, request
        self._on_log, self._should_stop = on_log, should_stop
        self._id, self._notices, self._log = "", list[bytes](), bytearray()
        # When it was submitted, or later seen to start. What squeue said before that is out of date.
        self._changed_at, self._has_started = time.monotonic(), False

    def run(self, size: Size) -> Report:
        try:
            self._exchange.put(self._request)
            self._submit(size)
            report = self._follow(size)
        except BaseException:
            self._cancel()
            raise
        # Whoever follows the log goes on from their place in it, so the finished one starts the same way.
        log = b"".join([*self._notices, report.outcome.log])
        return replace(report, outcome=replace(report.outcome, log=log)) if len(log) <= limits.LOG_BYTES else report

    def _submit(self, size: Size) -> None:
        cluster, printed = self._cluster, self._exchange.printed
        if longest := self._patiently(lambda: commands.longest_minutes(cluster.options.partition, self._should_stop)):
            longest = min(longest, cluster.options.most_minutes or longest)
        if (longest := longest or cluster.options.most_minutes) and longest < size.minutes:
            size = replace(size, minutes=longest)
            if longest * 60 <= self._request.task.resources.timeout_s:
                self._notify(f"This cluster allows {longest:,} min, which is less than the job's time limit.")
        script = f"#!/bin/sh\nexec {shlex.join([sys.executable, '-P', '-m', node.__name__, str(printed.parent)])}\n"
        self._id = self._patiently(
            lambda: commands.submit(script, cluster.name, printed, size, cluster.options, self._should_stop)
        )
        self._changed_at = time.monotonic()
        cluster.watcher.hurry()
        self._notify(f"Asked Slurm for the allocation {self._id}.")

    def _patiently(self, act: Callable[[], T]) -> T:
        pause = self._cluster.pace.hurried
        while True:
            try:
                return act()
            except ControllerAway as error:
                logger.warning("Waiting for Slurm: %s", error)
                self._notify("Waiting for an allocation: Slurm does not answer, or takes no more for the moment.")
            self._wait_for(lambda: False, pause)
            pause = min(2 * pause, self._cluster.pace.usual)

    def _follow(self, size: Size) -> Report:
        while not ((answer := self._exchange.get(Answer)) or (state := self._ended_as())):
            self._rest()
        if not answer:
            # Only a script that ended by itself has left an answer that is worth waiting for.
            patience = self._cluster.pace.patience if state in ("COMPLETED", "OUT_OF_MEMORY", "UNKNOWN") else 0
            answer = self._wait_for(lambda: self._exchange.get(Answer), patience)
        elif not answer.report:
            state = self._last_state()
        if answer and answer.report:
            folders, left = self._request.task.folders, answer.left
            if not self._wait_for(lambda: left_in(folders) == left, self._cluster.pace.patience):
                raise OSError(f"The shared folder does not show the files that the allocation {self._id} wrote.")
            return answer.report
        logger.info("The allocation %s ended as %s.", self._id, state)
        if state == "OUT_OF_MEMORY" and self._has_started:
            return self._past_its_memory(size)
        raise self._setback(state, has_answered=answer is not None)

    def _ended_as(self) -> str:
        """Its last state, or "" while it waits or runs."""
        if not self._has_started and self._exchange.is_claimed():
            self._has_started, self._changed_at = True, time.monotonic()
        if not self._cluster.watcher.is_answered:
            self._notify("Waiting for an allocation: Slurm does not answer.")
        if (rows := self._rows()) is None:
            return ""
        # A call of sbatch that seemed to fail may have left a second allocation, of which one alone runs the task.
        if not (live := [row for row in rows if not row.has_ended]):
            return next((row.state for row in rows if row.state != "COMPLETED"), "COMPLETED" if rows else "UNKNOWN")
        if all(row.state == "PENDING" or row.state.startswith("REQUEUE") for row in live):
            if self._has_started:
                return "REQUEUED"
            if _HOPELESS.search(reason := live[0].reason):
                raise NoAllocation(f"Slurm would never start the allocation {live[0].id}: {reason}.")
            meaning = f"{_MEANINGS[reason]} ({reason})" if reason in _MEANINGS else reason
            self._notify(f"Waiting for the allocation: {limits.one_line(meaning)[:150]}.")
        return ""

    def _rows(self) -> list[Row] | None:
        return self._cluster.watcher.rows_of(self._exchange.folder, self._changed_at)

    def _last_state(self) -> str:
        """For a task that was ended from outside. Slurm says COMPLETING until it has cleared up, and only then why."""

        def ask() -> str:
            if self._cluster.watcher.is_answered:
                self._cluster.watcher.hurry()
            return self._ended_as()

        return self._wait_for(ask, self._cluster.pace.patience) or "UNKNOWN"

    def _past_its_memory(self, size: Size) -> Report:
        """The kernel was quicker than the watchdog. The allocation held this task alone, and more than its limit."""
        outcome = Outcome(Ending.MEMORY, None, bytes(self._log), time.monotonic() - self._changed_at, size.memory_mb)
        return Report(outcome, self._request.sandbox != "none", [])

    def _setback(self, state: str, *, has_answered: bool) -> Exception:
        if state in ("PREEMPTED", "REQUEUED"):
            return Preempted()
        if state == "TIMEOUT":
            return OutOfTime(f"The allocation {self._id} ran out of time before its job did.")
        if state == "FAILED" and not has_answered:
            words = self._wait_for(self._printed, self._cluster.pace.hurried)
            guess = f"Its node may not see {self._exchange.folder}."
            return Broken(f"The allocation {self._id} failed. {words or guess}")
        return Killed(Outcome(Ending.KILLED, None, bytes(self._log), 0, 0))

    def _printed(self) -> str:
        with suppress(OSError):
            return self._exchange.printed.read_text(errors="replace")[-2000:].strip()
        return ""

    def _cancel(self) -> None:
        """If Slurm cannot be told, the node misses the runner's sign, and the watcher tries again."""
        deadline, rows = time.monotonic() + _CANCEL_SECONDS, self._rows()
        if live := [self._id] * bool(self._id) if rows is None else [row.id for row in rows if not row.has_ended]:
            commands.cancel(live, lambda: time.monotonic() > deadline)
            is_running = self._exchange.is_claimed() and not any(row.state == "PENDING" for row in rows or ())
            while is_running and not self._exchange.get(Answer) and time.monotonic() < deadline:
                time.sleep(self._cluster.pace.files)
        self._cluster.watcher.hurry()

    def _wait_for(self, look: Callable[[], T], seconds: float) -> T:
        """Return what `look` gives once that is true, or else the last that it gave."""
        deadline = time.monotonic() + seconds
        while not (found := look()) and time.monotonic() < deadline:
            self._rest()
        return found

    def _rest(self) -> None:
        if self._should_stop():
            raise Interrupted
        if news := self._exchange.log_from(len(self._log)):
            self._log += news
            self._on_log(news)
        time.sleep(self._cluster.pace.files)

    def _notify(self, sentence: str) -> None:
        """In the job's log, until that has lines of its own."""
        line = f"── {sentence} ──\n".encode()
        if not (self._has_started or self._log or line in self._notices[-1:] or len(self._notices) >= _MOST_NOTICES):
            self._notices.append(line)
            self._on_log(line)
