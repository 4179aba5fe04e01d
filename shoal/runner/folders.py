"""Laying out files of one's own machine as a job's folders."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from shoal.runner.backends.base import Folders
from shoal.sandbox import remove_tree


@contextmanager
def empty_folders(within: Path | None = None) -> Iterator[Folders]:
    """Side by side in a temporary folder, which is removed with all that the job wrote."""
    for left in within.glob("shoal-job-[0-9]*-*") if within else ():
        if not psutil.pid_exists(int(left.name.split("-")[2])):  # Its process was killed.
            remove_tree(left)
    work = Path(tempfile.mkdtemp(prefix=f"shoal-job-{os.getpid()}-", dir=within))
    try:
        yield folders_in(work)
    finally:
        remove_tree(work)


def folders_in(work: Path) -> Folders:
    return Folders(*(lay_out({}, work / name) for name in ("code", "data", "assets", "output", "app")))


def lay_out(files: Mapping[str, Path], top: Path, *, link: bool = False) -> Path:
    """Copy `files` into `top` by their names, so that a sandbox's user can read them whatever the umask.

    With `link`, they are hard links where that works. Only a read-only mount then keeps a job from the originals.
    """
    top.mkdir(exist_ok=True)
    for name, source in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        mode = source.stat().st_mode
        if link and (mode & 0o004 or os.geteuid() != 0):  # Under root, a job runs as another user.
            with suppress(OSError):
                (top / name).hardlink_to(source.resolve())
                continue
        shutil.copyfile(source, top / name)
        (top / name).chmod(0o755 if mode & 0o100 else 0o644)
    for inner, _, _ in os.walk(top):
        Path(inner).chmod(0o755)
    return top
