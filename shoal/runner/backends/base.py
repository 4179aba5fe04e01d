"""What a back end is asked, and what it answers. Both are plain data, so the work may be done on another machine."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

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
class Task:
    """A shell command, to be run in `folders.code`."""

    command: str
    folders: Folders
    resources: Resources
    requirements: list[str]
    # The names of the files that it is to leave.
    outputs: list[str]
    variables: dict[str, str]


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    sandboxed: bool
    # What the requirements came to, as name==version.
    packages: list[str]


class Backend(Protocol):
    def run(self, task: Task, *, on_log: OnLog, should_stop: ShouldStop) -> Report:
        """Return once the task's processes are dead, and what they wrote is in its `output` and `app`.

        Ask `should_stop` several times a second. Raise BadRequirements for packages that cannot be had.
        """
