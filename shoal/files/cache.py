"""Stored files laid out as folders for a sandbox. They are links into a cache by digest, so nothing is copied twice."""

import errno
import hashlib
import os
import shutil
import socket
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from django.conf import settings

from shoal.core import durable
from shoal.files import store
from shoal.sandbox import remove_tree

# Web nodes share a home, and cannot see each other's processes. So a machine that has gone is known only by its age.
_FOREIGN_SECONDS = 7 * 86_400


def new_scratch(purpose: str) -> Path:
    """A new folder on the cache's file system. Its name says whose it is, for `clear_abandoned_scratch`."""
    settings.SCRATCH.mkdir(mode=0o700, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-{purpose}-{_machine()}-", dir=settings.SCRATCH))


def _machine() -> str:
    return hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]


@contextmanager
def scratch(purpose: str) -> Iterator[Path]:
    folder = new_scratch(purpose)
    try:
        yield folder
    finally:
        remove_tree(folder)


def clear_abandoned_scratch() -> None:
    """Remove what killed processes left behind."""
    for folder in settings.SCRATCH.glob("[0-9]*-*"):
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


def make_readable_folder(folder: Path) -> Path:
    """Make `folder` and its missing parents, open to a sandbox's user whatever the umask."""
    if not folder.is_dir():
        make_readable_folder(folder.parent)
        folder.mkdir()
        folder.chmod(0o755)
    return folder


def lay_out(files: Iterable[tuple[str, str]], folder: Path) -> Path:
    """Fill `folder` with (path, digest) pairs. Mount it read-only: the files are the cache's own, or storage's."""
    make_readable_folder(folder)
    fetched = False
    for path, digest in files:
        target = folder / path
        make_readable_folder(target.parent)
        fetched |= _place(digest, target)
    if fetched:
        trim()
    return folder


def place_derived(name: str, target: Path, make: Callable[[Path], None]) -> None:
    """A file that is stored nowhere, as `make` can write it again. `name` must cover all that it is made from."""
    if _from_cache(f"derived-{hashlib.sha256(name.encode()).hexdigest()}", target, make):
        trim()


def _place(digest: str, target: Path) -> bool:
    """Return whether the file had to be fetched."""
    if stored := store.local_path(digest):
        with suppress(OSError):  # It is on another file system.
            target.hardlink_to(stored)
            return False
    return _from_cache(digest.removeprefix("sha256:"), target, partial(_fetch, digest))


def _from_cache(name: str, target: Path, make: Callable[[Path], None]) -> bool:
    """Return whether the file had to be made."""
    cached: Path = settings.CACHE / name
    with suppress(FileNotFoundError):
        os.utime(cached)
        _link_or_copy(cached, target)
        return False
    settings.CACHE.mkdir(mode=0o700, exist_ok=True)
    with scratch("fetch") as folder:
        make(draft := folder / "file")
        draft.chmod(0o555)
        # The target is linked first, so that no trimming can take the file in between.
        _link_or_copy(draft, target)
        durable.rename(draft, cached)
    return True


def _fetch(digest: str, path: Path) -> None:
    with store.open_blob(digest) as source, path.open("wb") as sink:
        arrived = store.measure(source, copy_to=sink)
    if arrived.digest != digest:
        raise OSError(errno.EIO, f"The stored file {digest} is damaged. Run `shoal admin fsck`")


def trim() -> None:
    """Drop the files that were used longest ago until the cache is within its limit. Those in use stay."""
    files = []
    for path in settings.CACHE.iterdir():
        with suppress(FileNotFoundError):
            files.append((path.stat(), path))
    excess = sum(status.st_size for status, _ in files) - settings.CACHE_BYTES
    for status, path in sorted(files, key=lambda file: file[0].st_mtime_ns):
        if excess > 0 and status.st_nlink == 1:
            path.unlink(missing_ok=True)
            excess -= status.st_size


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # Another file system, or one without links.
        shutil.copy(source, target)
