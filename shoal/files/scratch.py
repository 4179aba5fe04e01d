"""Temporary folders that say whose they are, so that those of killed processes can be removed."""

import errno
import hashlib
import os
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shoal.sandbox import remove_tree

# Machines may share a home, and cannot see each other's processes. So one that has gone is known only by its age.
_FOREIGN_SECONDS = 7 * 86_400


def new(within: Path, purpose: str) -> Path:
    within.mkdir(mode=0o700, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-{purpose}-{_machine()}-", dir=within))


def _machine() -> str:
    return hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]


@contextmanager
def temporary(within: Path, purpose: str) -> Iterator[Path]:
    folder = new(within, purpose)
    try:
        yield folder
    finally:
        remove_tree(folder)


def clear_abandoned(within: Path) -> None:
    """Remove what killed processes left behind."""
    for folder in within.glob("[0-9]*-*"):
        try:
            if _is_abandoned(folder):
                remove_tree(folder)
        except OSError as error:
            if error.errno != errno.ENOTEMPTY:  # Its sandbox is still dying, and the next sweep will find it.
                raise


def _is_abandoned(folder: Path) -> bool:
    try:
        if f"-{_machine()}-" not in folder.name:
            return time.time() - folder.stat().st_mtime > _FOREIGN_SECONDS
        os.kill(int(folder.name.partition("-")[0]), 0)
    except (ProcessLookupError, PermissionError):
        return True
    except FileNotFoundError:
        pass
    return False
