"""The check that comes before any file is opened."""

import os
import stat
from collections.abc import Collection
from pathlib import Path

from verifiers.errors import Unreadable
from verifiers.readers.near_miss import ZARR, instead_of, is_zarr, near_miss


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
    if is_zarr(path):
        raise Unreadable(f"{name} is {ZARR}")
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, socket or device"
        raise Unreadable(f"{name} is {kind}, not a regular file.")
    return status.st_size


def require_given(path: Path) -> None:
    """The same for a file that a person named, and may have misnamed."""
    if not os.path.lexists(path):
        raise Unreadable(f"{path} is missing.{instead_of(path)}")
    require_regular(path, str(path))


def require_output(outputs: Path, name: str, declared: Collection[str] = ()) -> None:
    """`name` must be a regular file under `outputs`, with no link on the way to it."""
    for parent in Path(name).parents[:-1]:
        if (outputs / parent).is_symlink():
            raise Unreadable(f"{name} is inside {parent}, a symbolic link. Links are refused: write the file itself.")
    if not os.path.lexists(outputs / name):
        raise Unreadable(f"{name} is missing.{near_miss(outputs, name, but=declared)}")
    require_regular(outputs / name, name)
