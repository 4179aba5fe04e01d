"""What this process really has of its machine. A container or a systemd unit bounds that through control groups."""

import math
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import psutil

PROC = Path("/proc")
# With the second, systemd's MemoryHigh, the kernel slows a group to a crawl instead of killing in it.
_MEMORY_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")


@dataclass(frozen=True)
class _FileSystem:
    device: int
    root: Path
    point: Path
    kind: str
    options: list[str]


def memory_bytes() -> int:
    limits = [psutil.virtual_memory().total]
    for group in _groups("memory"):
        limits += [int(text) for name in _MEMORY_LIMITS if (text := _read(group / name)).isdecimal()]
        # Version 1 also tells of the ancestors that a container cannot see.
        limits += _figures(group / "memory.stat", "hierarchical_memory_limit")
    return min(limits)


def cores() -> int:
    counts = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    for group in _groups("cpu"):
        match " ".join(_read(group / name) for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")).split():
            case [quota, period] if quota.isdecimal():
                counts.append(math.ceil(int(quota) / int(period)))
    return min(counts)


def kills_for_memory() -> int:
    """How many processes the kernel has killed for want of memory: in the nearest group that counts, or else at all."""
    files = [group / name for group in _groups("memory") for name in ("memory.events", "memory.oom_control")]
    return next((count for path in (*files, PROC / "vmstat") for count in _figures(path, "oom_kill")), 0)


def is_in_memory(folder: Path) -> bool:
    device, systems = folder.stat().st_dev, _file_systems(_read(PROC / "self/mountinfo"))
    return any(each.device == device and each.kind in ("tmpfs", "ramfs", "devtmpfs") for each in systems)


def _groups(controller: str) -> list[Path]:
    """The folder of this process's group, then those of its ancestors, in either version."""
    return _groups_by(_read(PROC / "self/cgroup"), _read(PROC / "self/mountinfo"), controller)


@lru_cache(maxsize=4)
def _groups_by(memberships: str, mounts: str, controller: str) -> list[Path]:
    found: list[Path] = []
    for line in memberships.splitlines():
        _, controllers, path = line.split(":", 2)
        for system in _file_systems(mounts):
            first = system.kind == "cgroup" and controller in set(controllers.split(",")) & set(system.options)
            second = system.kind == "cgroup2" and not controllers
            # A container may have its own group mounted as the top.
            if (first or second) and Path(path).is_relative_to(system.root):
                inner = Path(path).relative_to(system.root)
                found += (system.point / each for each in (inner, *inner.parents))
    return found


@lru_cache(maxsize=1)
def _file_systems(mounts: str) -> list[_FileSystem]:
    found = []
    for line in mounts.splitlines():
        mount, _, system = line.partition(" - ")
        device, root, point = (_unescaped(word) for word in mount.split(" ")[2:5])
        kind, *_, options = system.split(" ")
        major, minor = map(int, device.split(":"))
        found.append(_FileSystem(os.makedev(major, minor), Path(root), Path(point), kind, options.split(",")))
    return found


def _unescaped(word: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), word)


def _figures(path: Path, name: str) -> list[int]:
    return [int(figure) for figure in re.findall(rf"^{name} (\d+)$", _read(path), re.MULTILINE)]


def _read(path: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes()).strip()
    return ""
