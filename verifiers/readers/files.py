"""The check that comes before any file is opened."""

import stat
from pathlib import Path

from verifiers.errors import Unreadable


def require_regular(path: Path, name: str) -> int:
    """The size of the file at `path`. A link could lead to the key, and a pipe would never end."""
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError) as error:
        raise Unreadable(f"{name} is missing.") from error
    except OSError as error:
        raise Unreadable(f"{name} cannot be read: {error.strerror}.") from error
    if stat.S_ISLNK(status.st_mode):
        raise Unreadable(f"{name} is a symbolic link. Links are refused: write the file itself.")
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, socket or device"
        raise Unreadable(f"{name} is {kind}, not a regular file.")
    return status.st_size


def require_output(outputs: Path, name: str) -> None:
    """`name` must be a regular file under `outputs`, with no link on the way to it."""
    for parent in Path(name).parents[:-1]:
        if (outputs / parent).is_symlink():
            raise Unreadable(f"{name} is inside {parent}, a symbolic link. Links are refused: write the file itself.")
    require_regular(outputs / name, name)
