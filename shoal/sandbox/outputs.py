"""Open a file that a command left behind, as data only."""

import errno
import os
import stat
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

KINDS = {
    stat.S_IFLNK: "a symbolic link",
    stat.S_IFDIR: "a folder",
    stat.S_IFREG: "a file",
    stat.S_IFIFO: "a named pipe",
    stat.S_IFSOCK: "a socket",
}


class OutputError(Exception):
    """An output cannot be used. The message is a sentence for the job's author."""


class MissingOutput(OutputError):
    """The command did not write the output."""


class BadOutput(OutputError):
    """The output is something other than a plain, readable file."""


def open_output(folder: Path, name: str) -> BinaryIO:
    """Open the regular file `name` beneath `folder`, following no link on the way."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if not parts or name.startswith("/") or ".." in parts or "\0" in name:
        raise BadOutput(f"The output name {name!r} must be a path inside the output folder.")
    try:
        return _open_beneath(folder, parts, name)
    except PermissionError:
        raise BadOutput(f"The output {name} cannot be read. Leave it, and its folders, readable.") from None


def _open_beneath(folder: Path, parts: list[str], name: str) -> BinaryIO:
    with ExitStack() as opened:
        here = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        for depth, part in enumerate(parts, start=1):
            opened.callback(os.close, here)
            status = _look_up(part, here, name)
            if depth == len(parts):
                _require_plain_file(status, name)
            elif not stat.S_ISDIR(status.st_mode):
                path = "/".join(parts[:depth])
                raise BadOutput(f"The output {name} must be in a real folder, but {path} is {_kind(status)}.")
            here = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=here)
        opened.callback(os.close, here)
        # Again on what was really opened: without isolation, a stray process could have swapped it.
        _require_plain_file(os.fstat(here), name)
        return os.fdopen(os.dup(here), "rb")


def _look_up(part: str, folder: int, name: str) -> os.stat_result:
    try:
        return os.stat(part, dir_fd=folder, follow_symlinks=False)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
            raise MissingOutput(f"The job did not write {name}. Write it to the output folder.") from None
        raise


def _require_plain_file(status: os.stat_result, name: str) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise BadOutput(f"The output {name} is {_kind(status)}. Write it as a regular file.")
    if status.st_nlink > 1:
        raise BadOutput(f"The output {name} is a hard link. Write it as a file of its own, or copy it.")


def _kind(status: os.stat_result) -> str:
    return KINDS.get(stat.S_IFMT(status.st_mode), "a device")
