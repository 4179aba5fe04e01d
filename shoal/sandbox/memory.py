"""Measure the memory of all of a command's processes together, and of the files that it keeps in memory."""

import os
import sys
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from . import machine
from .census import Census, Process
from .disk import DiskGauge, scratch_bytes

# After an exact measurement, rest for this many times as long as it took.
REST = 100
REST_NEAR_THE_LIMIT = 10


class MemoryGauge:
    """Adds up cheap figures, and divides shared pages fairly only when their sum would be a new peak."""

    def __init__(self, limit: int, *, nameless_files: bool = False) -> None:
        self._nameless_files = nameless_files
        self.peak = self.files = 0
        self._limit = limit
        self._folders = DiskGauge(limit, holes_count=False)
        self._seen: set[str] = set()
        self._measured_at = 0.0
        self._cost = 0.0

    def watch(self, folders: Sequence[Path]) -> None:
        self._folders.watch([folder for folder in folders if machine.is_in_memory(folder)])

    def passed(self, processes: list[Process], scratch: Sequence[int], census: Census) -> bool:
        files = scratch_bytes(scratch)
        files += self._folders.grown(self._limit - files - sum(process.memory for process in processes), census)
        self.files = files
        self.peak = max([self.peak, files, *(each.memory + max(0, files - each.shared) for each in processes)])
        if self._nameless_files and (held := _in_nameless_files(census)):
            self.peak = max(self.peak, files + held + max((each.memory - each.shared for each in processes), default=0))
        # Between vfork and exec a child reports all of its parent's memory as its own, so newcomers wait a turn.
        settled = [process for process in processes if process.id in self._seen]
        self._seen = {process.id for process in processes}
        at_most = files + sum(process.memory for process in settled)
        rest = REST_NEAR_THE_LIMIT if at_most > self._limit else REST
        if at_most > self.peak and time.monotonic() >= self._measured_at + rest * self._cost:
            devices = self._folders.devices | {os.fstat(folder).st_dev for folder in scratch} if files else set()
            self.peak = max(self.peak, files + self._measure(settled, census, devices, self._limit - files))
        return self.peak > self._limit

    def passed_in_the_end(self, scratch: Sequence[int]) -> bool:
        """For what a command wrote after the last look."""
        self.files = scratch_bytes(scratch) + self._folders.grown_in_the_end()
        self.peak = max(self.peak, self.files)
        return self.peak > self._limit

    def close(self) -> None:
        self._folders.close()

    def _measure(self, processes: list[Process], census: Census, devices: set[int], room: int) -> int:
        began = time.thread_time()
        total = sum(census.share(process, devices) for process in processes)
        if total > room:
            # Shares grow when a process exits in mid-count, so look twice before ending a command.
            total = min(total, sum(census.share(process, devices) for process in processes))
        self._measured_at, self._cost = time.monotonic(), time.thread_time() - began
        return total


def _in_nameless_files(census: Census) -> int:
    """The bytes in open files that memfd_create made. They belong to no folder, and need not be mapped."""
    device = _device_of_nameless_files()
    files = (status for status in census.deleted_files() if status and status.st_dev == device)
    return sum({status.st_ino: 512 * status.st_blocks for status in files}.values())


@cache
def _device_of_nameless_files() -> int:
    assert sys.platform == "linux"
    with os.fdopen(os.memfd_create("probe"), "rb") as file:
        return os.fstat(file.fileno()).st_dev
