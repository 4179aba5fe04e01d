"""The folder through which a login node and a compute node talk. A shared file system may show its files late."""

import os
import stat
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from shoal.core import durable
from shoal.runner.backends.base import Folders, Report, Task
from shoal.runner.backends.local import Prepared
from shoal.sandbox.trees import walk


class _Note(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class Request(_Note):
    task: Task
    prepared: Prepared
    sandbox: str
    hidden: list[Path]
    # The fingerprint of what the task reads.
    given: int
    # How long the node waits for a file, and for a sign of the runner.
    patience: float


class Answer(_Note):
    """With no report, the task was ended from outside, and Slurm knows why."""

    report: Report | None = None
    # The fingerprint of what the task wrote.
    left: int = 0


N = TypeVar("N", bound=_Note)


@dataclass(frozen=True)
class Exchange:
    folder: Path

    @property
    def printed(self) -> Path:
        """What Slurm and the node's program printed. It is for the operator."""
        return self.folder / "slurm.out"

    def put(self, note: _Note) -> None:
        (draft := self.folder / f".{type(note).__name__}").write_text(note.model_dump_json())
        durable.rename(draft, self._place(type(note)))

    def get(self, kind: type[N]) -> N | None:
        """None until all of it can be seen."""
        with suppress(FileNotFoundError, ValidationError):
            return kind.model_validate_json(self._place(kind).read_bytes())
        return None

    def _place(self, kind: type[_Note]) -> Path:
        return self.folder / f"{kind.__name__.lower()}.json"

    def claim(self) -> bool:
        """True for the first caller alone, however often Slurm starts the script. mkdir is atomic on NFS too."""
        with suppress(FileExistsError):
            (self.folder / "claimed").mkdir()
            return True
        return False

    def is_claimed(self) -> bool:
        return (self.folder / "claimed").exists()

    def beat(self) -> None:
        """The runner's sign that it still wants the task."""
        (self.folder / "wanted").touch()

    def last_beat(self) -> float | None:
        # Opening a file makes NFS ask its server, which a stat does not.
        with suppress(OSError), (self.folder / "wanted").open("rb") as file:
            return os.fstat(file.fileno()).st_mtime
        return None

    def is_wanted(self, patience: float) -> bool:
        return (beat := self.last_beat()) is not None and time.time() - beat < patience

    def add_to_log(self, content: bytes) -> None:
        with (self.folder / "log").open("ab") as file:
            file.write(content)

    def log_from(self, offset: int) -> bytes:
        with suppress(FileNotFoundError), (self.folder / "log").open("rb") as file:
            file.seek(offset)
            return file.read()
        return b""


def given_in(folders: Folders) -> int:
    return _fingerprint([folders.code, folders.data, folders.assets])


def left_in(folders: Folders) -> int:
    return _fingerprint(filter(None, [folders.output, folders.app]))


def _fingerprint(tops: Iterable[Path]) -> int:
    """Of the files' names and sizes, so that one machine can tell when it sees what the other saw."""
    total = 0
    for top in tops:
        with suppress(FileNotFoundError, PermissionError):
            for entry in walk(top):
                # NFS keeps a deleted file under such a name for as long as it is open.
                if stat.S_ISREG(entry.status.st_mode) and not entry.name.startswith(".nfs"):
                    total += zlib.crc32(os.fsencode(f"{entry.name}/{entry.status.st_size}"))
    return total
