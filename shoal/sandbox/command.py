"""What goes into a sandbox, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from pathlib import Path

MB = 1024 * 1024


@dataclass(frozen=True)
class Mount:
    """A folder of the host, shown to the command at `target`. A writable one serves one command at a time."""

    source: Path
    target: str
    writable: bool = False

    def __post_init__(self) -> None:
        root, *names = self.target.split("/")
        if root or not names or {"", ".", ".."} & set(names):
            raise ValueError(f"A mount's target must be a plain absolute path such as /data, not {self.target!r}.")


@dataclass(frozen=True)
class Root:
    """A folder that stands in for the host's system and Python, read-only. Nothing in it is trusted."""

    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Devices:
    """Device nodes of the host, and what of the host their driver needs in order to work."""

    nodes: Sequence[Path]
    # Each is found by its file's name, whichever system the command has.
    libraries: Sequence[Path] = ()
    programs: Sequence[Path] = ()
    # Paths in /sys, shown read-only where they are.
    facts: Sequence[Path] = ()


@dataclass(frozen=True)
class Limits:
    """What a command and all its children may use together. Threads count as processes."""

    wall_s: float
    memory_mb: int
    processes: int = 256
    disk_mb: int = 4096
    log_bytes: int = 1_000_000
    # How often the others are looked at.
    tick_s: float = 0.1

    def __post_init__(self) -> None:
        for limit in fields(self):
            if not (value := getattr(self, limit.name)) > 0:
                raise ValueError(f"The limit {limit.name} must be above zero, not {value}.")


@dataclass(frozen=True)
class Command:
    """A program to run. `hidden` are host paths that stay invisible even beneath a folder that is shown."""

    argv: Sequence[str]
    cwd: str
    mounts: Sequence[Mount]
    limits: Limits
    env: Mapping[str, str] = field(default_factory=dict)
    hidden: Sequence[Path] = ()
    # A person waits for it at a terminal. It keeps their umask and priority, and their Ctrl-C reaches it.
    attended: bool = False
    root: Root | None = None
    devices: Devices | None = None
    # It shares the host's network, but for Unix sockets, some of which are reached through that.
    network: bool = False
    # Further paths of the host, shown read-only where they are.
    shown: Sequence[Path] = ()
    # Whether `on_log` gets all output, also what the log has no room for.
    streamed: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.argv, str) or not self.argv:
            raise ValueError(f"A command's argv must be a list that starts with a program, not {self.argv!r}.")


class Ending(StrEnum):
    """Why a command ended: by itself, at a limit, on request, from outside, or as its sandbox could not be set up."""

    EXITED = "exited"
    TIME = "time"
    MEMORY = "memory"
    PROCESSES = "processes"
    DISK = "disk"
    STOPPED = "stopped"
    KILLED = "killed"
    BROKEN = "broken"


@dataclass(frozen=True)
class Outcome:
    """How a command went. `exit_code` is None unless it exited; death by signal N reads 128 + N, as in a shell."""

    ending: Ending
    exit_code: int | None
    log: bytes
    seconds: float
    peak_memory_mb: int
    # At the last look.
    files_in_memory_mb: int = 0
    # Whether the kernel killed any process of the worker's meanwhile, for want of memory.
    memory_ran_out: bool = False
