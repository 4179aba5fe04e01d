"""Measure the memory of all of a command's processes together."""

import time

from .census import Census, Process

# After an exact measurement, rest for this many times as long as it took.
REST = 100
REST_NEAR_THE_LIMIT = 10


class MemoryGauge:
    """Adds up cheap figures, and divides shared pages fairly only when their sum would be a new peak."""

    def __init__(self, limit: int) -> None:
        self.peak = 0
        self._limit = limit
        self._seen: set[str] = set()
        self._measured_at = 0.0
        self._cost = 0.0

    def passed(self, processes: list[Process], census: Census) -> bool:
        self.peak = max([self.peak, *(process.memory for process in processes)])
        # Between vfork and exec a child reports all of its parent's memory as its own, so newcomers wait a turn.
        settled = [process for process in processes if process.id in self._seen]
        self._seen = {process.id for process in processes}
        at_most = sum(process.memory for process in settled)
        rest = REST_NEAR_THE_LIMIT if at_most > self._limit else REST
        if at_most > self.peak and time.monotonic() >= self._measured_at + rest * self._cost:
            self.peak = max(self.peak, self._measure(settled, census))
        return self.peak > self._limit

    def _measure(self, processes: list[Process], census: Census) -> int:
        began = time.thread_time()
        total = sum(map(census.share, processes))
        if total > self._limit:
            # Shares grow when a process exits in mid-count, so look twice before ending a command.
            total = min(total, sum(map(census.share, processes)))
        self._measured_at, self._cost = time.monotonic(), time.thread_time() - began
        return total
