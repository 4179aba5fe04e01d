"""The program that an allocation runs: one task, through `Local`, with nothing but the shared folder."""

import signal
import socket
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from shoal.runner import gpus
from shoal.runner.backends.base import Report
from shoal.runner.backends.local import Local
from shoal.runner.backends.slurm.exchange import Answer, Exchange, Request, given_in, left_in
from shoal.runner.errors import GpusUnavailable
from shoal.runner.hardware import hardware
from shoal.runner.packages.environments import Environments
from shoal.runner.packages.uv import Uv
from shoal.sandbox import Ending, Unavailable, choose

_REQUEST_SECONDS = 120
# Slurm signals an allocation's processes one by one, so the task may get its signal, and exit, before this one does.
_SIGNAL_SECONDS = 0.5


class _Node:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange, self._signals = exchange, set[int]()
        self._beat: float | None = None
        self._beat_seen_at = self._looked_at = time.monotonic()
        self._patience: float = _REQUEST_SECONDS
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGCONT):
            signal.signal(number, lambda number, _: self._signals.add(number))

    def answer(self) -> Answer:
        if not self._wait_until(lambda: self._exchange.get(Request)) or not (request := self._exchange.get(Request)):
            return Answer()
        self._patience, folders = request.patience, request.task.folders
        if not self._wait_until(lambda: given_in(folders) == request.given):
            return Answer()
        report = self._run(request)
        time.sleep(_SIGNAL_SECONDS)
        # A suspended allocation stands still while the task's clock runs on.
        was_held_up = report.outcome.ending is Ending.TIME and signal.SIGCONT in self._signals
        if self._was_told_to_end() or was_held_up or report.outcome.ending in (Ending.STOPPED, Ending.KILLED):
            return Answer()
        return Answer(report=report, left=left_in(folders))

    def _run(self, request: Request) -> Report:
        lent = gpus.find()[: request.task.resources.gpus] if request.task.resources.gpus else []
        # The login node has built what the task needs, so nothing is ever put in this folder.
        no_environments = Environments(self._exchange.folder / "environments", 0, Uv({}))
        local = Local(choose(request.sandbox), no_environments, request.hidden, gpus=gpus.Pool(lent))
        report = local.run_prepared(
            request.task, request.prepared, on_log=self._exchange.add_to_log, should_stop=self._should_stop
        )
        return replace(report, hardware=hardware(lent))

    def _wait_until(self, is_seen: Callable[[], object]) -> bool:
        deadline = time.monotonic() + self._patience
        while not is_seen():
            if self._should_stop():
                return False
            if time.monotonic() > deadline:
                sys.exit(f"After {self._patience:g} s, this node does not see the files that the login node wrote.")
            time.sleep(0.5)
        return True

    def _was_told_to_end(self) -> bool:
        return not self._signals.isdisjoint((signal.SIGTERM, signal.SIGINT))

    def _should_stop(self) -> bool:
        """The two machines' clocks are never compared: the runner's sign only has to keep changing."""
        if (now := time.monotonic()) - self._looked_at >= min(2, self._patience / 10):
            self._looked_at, beat = now, self._exchange.last_beat()
            if beat not in (None, self._beat):
                self._beat, self._beat_seen_at = beat, now
        return self._was_told_to_end() or now - self._beat_seen_at > self._patience


def main(folder: Path) -> None:
    node = _Node(exchange := Exchange(folder))
    if exchange.claim():
        try:
            exchange.put(node.answer())
        except (Unavailable, GpusUnavailable) as error:
            sys.exit(f"On {socket.gethostname()}: {error}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
