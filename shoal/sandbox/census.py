"""Find the processes of a command, and what they hold."""

import os
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

import psutil

from .control import Control

FIGURE = re.compile(rb"^(\w+):\s+(\d+)", re.MULTILINE)
SHARED_MAPPING = re.compile(rb"^\w+-\w+ ...s \w+ (\w+):(\w+) .*\n(?:.*\n)*?Pss:\s+(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Process:
    """`memory` is in bytes, and includes all pages that it shares. Up to `shared` of it may be files held in memory."""

    id: str
    threads: int
    memory: int
    shared: int = 0


class Census(ABC):
    @abstractmethod
    def take(self) -> list[Process]:
        """The command's processes at this moment."""

    @abstractmethod
    def share(self, process: Process, devices: Collection[int]) -> int:
        """A process's memory, with each shared page divided among its users. Slow for a large process.

        What it has mapped of files on `devices` is left out, as those are counted whole.
        """

    @abstractmethod
    def kill(self) -> bool:
        """Kill what would survive the first process. Return whether anything was still alive."""

    def deleted_files(self) -> Iterator[os.stat_result | None]:
        """Files that are open but have no name, with a None for each other open file so that a caller can pause."""
        yield from ()


class Namespace(Census):
    """Reads the sandbox's own /proc, which lists all of its processes and no others."""

    def __init__(self, control: Control) -> None:
        self._control = control

    def take(self) -> list[Process]:
        return [process for pid in self._pids() if (process := self._describe(pid))]

    def share(self, process: Process, devices: Collection[int]) -> int:
        figures = self._figures(f"{process.id}/smaps_rollup")
        if b"Pss_Anon" in figures:
            shared = figures[b"Pss_Shmem"]
            if shared and devices:
                shared = min(shared, self._shared_elsewhere(process.id, devices))
            return 1024 * (figures[b"Pss_Anon"] + shared + figures[b"SwapPss"])
        now = self._describe(process.id)
        return now.memory if now else 0

    def _shared_elsewhere(self, pid: str, devices: Collection[int]) -> int:
        """The kilobytes of its shared mappings that are not of files on `devices`."""
        return sum(
            int(kilobytes)
            for major, minor, kilobytes in SHARED_MAPPING.findall(self._read(f"{pid}/smaps"))
            if os.makedev(int(major, 16), int(minor, 16)) not in devices
        )

    def kill(self) -> bool:
        # The kernel kills a whole PID namespace when its first process exits.
        return bool(self._pids())

    def deleted_files(self) -> Iterator[os.stat_result | None]:
        for pid in self._pids():
            for number in self._list(f"{pid}/fd"):
                with suppress(OSError):
                    status = os.stat(f"{pid}/fd/{number}", dir_fd=self._control.proc)
                    yield status if stat.S_ISREG(status.st_mode) and status.st_nlink == 0 else None

    def _pids(self) -> list[str]:
        return [name for name in self._list(".") if name.isdigit() and name != "1"]

    def _describe(self, pid: str) -> Process | None:
        figures = self._figures(f"{pid}/status")
        if b"RssAnon" not in figures and figures.get(b"Threads", 0) > 1:
            # The main thread has ended, and the memory shows only under those that go on.
            pid = next((thread for thread in self._list(f"{pid}/task") if thread != pid), pid)
            figures = self._figures(f"{pid}/status")
        if not figures:
            return None
        # Pages of mapped files are left out: the kernel can drop them at any time.
        kilobytes = sum(figures.get(name, 0) for name in (b"RssAnon", b"RssShmem", b"VmSwap", b"VmPTE"))
        return Process(pid, figures[b"Threads"], 1024 * kilobytes, 1024 * figures.get(b"RssShmem", 0))

    def _list(self, path: str) -> list[str]:
        if self._control.proc is not None:
            with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
                folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY, dir_fd=self._control.proc)
                try:
                    return os.listdir(folder)  # noqa: PTH208
                finally:
                    os.close(folder)
        return []

    def _figures(self, path: str) -> dict[bytes, int]:
        return {name: int(value) for name, value in FIGURE.findall(self._read(path))}

    def _read(self, path: str) -> bytes:
        try:
            with os.fdopen(os.open(path, os.O_RDONLY, dir_fd=self._control.proc), "rb", buffering=0) as file:
                return file.read()
        except (FileNotFoundError, ProcessLookupError, PermissionError):
            return b""


class Descendants(Census):
    """Without a namespace: whatever descends from the first process, or was once seen to."""

    def __init__(self, pid: int) -> None:
        self._first = psutil.Process(pid)
        self._known: set[psutil.Process] = set()

    def take(self) -> list[Process]:
        processes = []
        for process in self._living():
            with suppress(psutil.Error):
                memory = process.memory_info()
                processes.append(
                    Process(str(process.pid), process.num_threads(), memory.rss - getattr(memory, "shared", 0))
                )
        return processes

    def share(self, process: Process, devices: Collection[int]) -> int:
        try:
            memory = psutil.Process(int(process.id)).memory_full_info()
        except psutil.NoSuchProcess:
            return 0
        except psutil.AccessDenied:
            return process.memory
        return min(process.memory, getattr(memory, "pss", memory.uss))

    def kill(self) -> bool:
        killed = False
        for process in self._living():
            with suppress(psutil.Error):
                process.kill()
                killed = True
        return killed

    def _living(self) -> set[psutil.Process]:
        with suppress(psutil.Error):
            self._known.update(self._first.children(recursive=True))
        self._known = {process for process in self._known if _lives(process)}
        return self._known


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
