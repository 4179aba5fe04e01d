"""What a back end is asked, and what it answers. Both are plain data, so the work may be done on another machine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from shoal.core import limits
from shoal.runner.hardware import Hardware
from shoal.runner.images.image import Image
from shoal.runner.job_config import Resources
from shoal.sandbox import Outcome

OnLog = Callable[[bytes], None]
ShouldStop = Callable[[], bool]


@dataclass(frozen=True)
class Folders:
    """A job's folders, on the caller's machine. It reads `data` and `assets`, and may write in the others."""

    code: Path
    data: Path
    assets: Path
    output: Path
    # An empty folder, for a benchmark whose jobs get /app.
    app: Path | None = None


@dataclass(frozen=True)
class Room:
    """What a job may write. A site's own limits hold on its runners too."""

    disk_mb: int = field(default_factory=lambda: limits.JOB_DISK_MB)
    output_bytes: int = field(default_factory=lambda: limits.OUTPUT_BYTES)
    image_bytes: int = field(default_factory=lambda: limits.IMAGE_BYTES)


@dataclass(frozen=True)
class Task:
    """A shell command, to be run in `folders.code`."""

    command: str
    folders: Folders
    resources: Resources
    requirements: list[str]
    # The names of the files that it is to leave.
    outputs: list[str]
    variables: dict[str, str]
    room: Room = field(default_factory=Room)
    image: Image | None = None


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    sandboxed: bool
    # What the requirements came to, as name==version.
    packages: list[str]
    # Where the task had GPUs, or ran on another machine.
    hardware: Hardware | None = None


class Preempted(Exception):
    """A cluster has taken the job's allocation back. That is nobody's fault, and it will run again."""


class NoAllocation(Exception):
    """A cluster refuses the allocation that the job needs. The text is for the runner's operator."""


class OutOfTime(Exception):
    """The allocation ended before the job's own limit, as its cluster allows no longer one."""


class Backend(Protocol):
    def run(self, task: Task, *, on_log: OnLog, should_stop: ShouldStop) -> Report:
        """Return once the task's processes are dead, and what they wrote is in its `output` and `app`.

        Ask `should_stop` several times a second. Raise BadRequirements or BadImage for what the tree may not have.
        """
