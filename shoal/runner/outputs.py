"""Finding what a job left, once all of its processes are dead. Only regular files within the limits are taken."""

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePath

from shoal.core import limits
from shoal.runner.backends.base import Room, Task
from shoal.sandbox import MissingOutput, OutputError, open_output
from verifiers.readers.near_miss import near_miss
from verifiers.readers.outputs import left_for

# For each file's name, the folder that holds it. Open one with `open_output`, which follows no link.
Outputs = dict[str, Path]


def declared(task: Task, by_content: Collection[str]) -> Outputs:
    """Under the names that the job gave them, which may be those of another format. Raises OutputError."""
    folders = [folder for folder in (task.folders.output, task.folders.app) if folder]
    found = left_among(folders, task.outputs, by_content)
    for name, folder in found.items():
        try:
            _require_fit(folder, name, task.room)
        except MissingOutput as error:
            raise MissingOutput(f"{error}{left_instead(folders, task.folders.code, name, task.outputs)}") from error
    return found


def everything(folder: Path, room: Room) -> Outputs:
    """Raises OutputError."""
    names = list(islice(_names(folder, ""), limits.EXPLORATORY_FILES + 1))
    if len(names) > limits.EXPLORATORY_FILES:
        raise OutputError(f"The job left more than {limits.EXPLORATORY_FILES} files. Put them in an archive.")
    for name in names:
        _require_fit(folder, name, room)
    return dict.fromkeys(names, folder)


def gather(outputs: Outputs, target: Path) -> None:
    """Copy them into a folder that the job could not write to."""
    for name, folder in outputs.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with open_output(folder, name) as source, (target / name).open("wb") as copy:
            shutil.copyfileobj(source, copy)


def left_among(folders: Sequence[Path], names: Sequence[str], by_content: Collection[str]) -> dict[str, Path]:
    """Each output's real name, and the first of `folders` that has it. A missing one is put down to the first."""
    found: dict[str, Path] = {}
    for name in names:
        choices = [(folder, left_for(folder, name, by_content=by_content, declared=names)) for folder in folders]
        folder, left = next((each for each in choices if _is_own(each[0] / each[1][0])), choices[0])
        found |= dict.fromkeys(left, folder)
    return found


def left_instead(folders: Sequence[Path], code: Path, name: str, names: Sequence[str]) -> str:
    """A sentence, after a space, on what a job that ran in `code` left for an output that is not there, or nothing."""
    if os.path.lexists(code / PurePath(name).name):
        return " There is one in the job's working directory, which is not $SHOAL_OUTPUT."
    return next(filter(None, (near_miss(folder, name, but=names) for folder in folders)), "")


def _is_own(path: Path) -> bool:
    return path.exists() and not path.is_symlink()


def _names(folder: Path, above: str) -> Iterator[str]:
    if len(above) > limits.TITLE_CHARACTERS:
        raise OutputError(f"A folder's path in the output is longer than {limits.TITLE_CHARACTERS} characters.")
    try:
        entries = os.scandir(folder / above)
    except OSError as error:
        raise OutputError(f"The output folder {above!r} cannot be read: {error.strerror}.") from None
    with entries:
        for entry in entries:
            if not entry.name.isprintable():
                raise OutputError(f"The output's name {entry.name!a} is not printable text.")
            if entry.is_dir(follow_symlinks=False):
                yield from _names(folder, f"{above}{entry.name}/")
            else:
                yield above + entry.name


def _require_fit(folder: Path, name: str, room: Room) -> None:
    with open_output(folder, name) as file:
        size = os.fstat(file.fileno()).st_size
        if size > room.output_bytes:
            raise OutputError(f"{name} has {size:,} bytes; the limit is {room.output_bytes:,}.")
