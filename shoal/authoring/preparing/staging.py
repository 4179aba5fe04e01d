"""Where files wait until all of them are whole and right. Publishing and git both pass it by."""

import fcntl
import filecmp
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

STAGING = ".preparing"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for any other process that is preparing `folder`: two would write into the same partial files."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def holds(folder: Path, names: Sequence[str]) -> bool:
    return all((folder / name).is_file() for name in names)


def open_staging(folder: Path, names: Sequence[str]) -> Path:
    """A folder laid out like `folder`, with room for `names`, and with whatever an earlier run left in it."""
    staging = folder / STAGING
    for name in names:
        (staging / name).parent.mkdir(parents=True, exist_ok=True)
    (staging / ".gitignore").write_text("*\n")
    return staging


def discard_staging(folder: Path) -> None:
    shutil.rmtree(folder / STAGING, ignore_errors=True)


def move_into_place(folder: Path, names: Sequence[str]) -> list[str]:
    """Move those of `names` that `folder` lacks, or has with other bytes. Return them."""
    staging = folder / STAGING
    changed = [name for name in names if not _same(staging / name, folder / name)]
    # Old files go first, so that an interruption leaves files missing, never a full set that is half old.
    for name in changed:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)
    for name in changed:
        (staging / name).replace(folder / name)
    discard_staging(folder)
    return changed


def _same(new: Path, old: Path) -> bool:
    return old.is_file() and filecmp.cmp(new, old, shallow=False)
