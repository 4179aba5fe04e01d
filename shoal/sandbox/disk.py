"""Measure how much a command has written."""

import itertools
import os
import shutil
import time
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path

from .census import Census
from .trees import walk

# The least that a name counts for, so that millions of empty files pass the limit too.
BLOCK = 4096
SLICE_S = 0.005
URGENT_SLICE_S = 0.05
# After a count, rest for this many times as long as it took.
REST = 100


class DiskGauge:
    """Counts the growth of writable mounts, a slice at a time so that a huge tree cannot stall the watchdog."""

    def __init__(self, limit: int, *, holes_count: bool = True) -> None:
        self._limit, self._holes_count = limit, holes_count
        self._folders: list[Path] = []
        self.devices: set[int] = set()
        self._at_start = self._grown = self._free = self._running_total = 0
        self._count: Generator[int, None, None] | None = None
        self._cost = self._due = 0.0

    def watch(self, folders: Sequence[Path]) -> None:
        """Take what the folders hold now as the starting point."""
        self._folders = list(folders)
        self.devices = {folder.stat().st_dev for folder in folders}
        self._at_start = sum(self._sizes(()))
        self._free = self._free_space()

    def passed(self, scratch: Sequence[int], census: Census) -> bool:
        room = self._limit - scratch_bytes(scratch)
        return self.grown(room, census) > room

    def grown(self, room: int, census: Census) -> int:
        """By the latest count, which is hurried if the folders may have grown by more than `room`."""
        if not self._folders:
            return 0
        # Free space is cheap to ask for. Its fall may be someone else's doing, so it only hurries the count.
        urgent = max(0, self._free - self._free_space()) > room - self._grown
        if self._count is None and (urgent or time.monotonic() >= self._due):
            self._count = self._sizes(census.deleted_files())
            self._running_total, self._cost, self._free = -self._at_start, 0.0, self._free_space()
        if self._count is not None:
            try:
                self._go_on(self._count, URGENT_SLICE_S if urgent else SLICE_S)
            except PermissionError:
                self._count = None  # The command locked its folder at that very moment. Count again next time.
        return self._grown

    def passed_in_the_end(self, scratch: Sequence[int]) -> bool:
        return self.grown_in_the_end() + scratch_bytes(scratch) > self._limit

    def grown_in_the_end(self) -> int:
        """One whole count, for when nothing writes any more."""
        return max(0, sum(self._sizes(())) - self._at_start)

    def close(self) -> None:
        if self._count is not None:
            self._count.close()

    def _go_on(self, count: Generator[int, None, None], seconds: float) -> None:
        began, began_working = time.monotonic(), time.thread_time()
        for size in count:
            self._running_total += size
            if time.monotonic() - began > seconds:
                self._grown = max(self._grown, self._running_total)
                break
        else:
            self._grown, self._count = max(0, self._running_total), None
        self._cost += time.thread_time() - began_working
        self._due = time.monotonic() + REST * self._cost

    def _sizes(self, deleted: Iterable[os.stat_result | None]) -> Generator[int, None, None]:
        counted = set()
        named = (entry.status for folder in self._folders if folder.is_dir() for entry in walk(folder))
        unnamed = (status if status and status.st_dev in self.devices else None for status in deleted)
        for status in itertools.chain(named, unnamed):
            if status is None:
                yield 0
            elif (file := (status.st_dev, status.st_ino)) in counted:
                yield BLOCK
            else:
                counted.add(file)
                # Storing a sparse file would take its full length.
                yield max(BLOCK, status.st_size * self._holes_count, 512 * status.st_blocks)

    def _free_space(self) -> int:
        return sum(shutil.disk_usage(folder).free for folder in self._folders if folder.is_dir())


def scratch_bytes(scratch: Sequence[int]) -> int:
    usages = [os.fstatvfs(folder) for folder in scratch]
    return sum(max((u.f_blocks - u.f_bfree) * u.f_frsize, (u.f_files - u.f_ffree) * BLOCK) for u in usages)
