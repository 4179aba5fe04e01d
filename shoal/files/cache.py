"""Stored files laid out as folders for a sandbox. They are links into a cache by digest, so nothing is copied twice."""

import errno
import hashlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

from django.conf import settings

from shoal.files import scratch as scratches
from shoal.files import store
from shoal.files.file_cache import FileCache
from shoal.files.file_cache import make_readable_folder as make_readable_folder


def new_scratch(purpose: str) -> Path:
    """A new folder on the cache's file system."""
    return scratches.new(settings.SCRATCH, purpose)


def scratch(purpose: str) -> AbstractContextManager[Path]:
    return scratches.temporary(settings.SCRATCH, purpose)


def clear_abandoned_scratch() -> None:
    scratches.clear_abandoned(settings.SCRATCH)


def _cache() -> FileCache:
    return FileCache(settings.CACHE, settings.SCRATCH, settings.CACHE_BYTES)


def lay_out(files: Iterable[tuple[str, str]], folder: Path) -> Path:
    """Fill `folder` with (path, digest) pairs. Mount it read-only: the files are the cache's own, or storage's."""
    make_readable_folder(folder)
    fetched = False
    for path, digest in files:
        target = folder / path
        make_readable_folder(target.parent)
        fetched |= _place(digest, target)
    if fetched:
        _cache().trim()
    return folder


def place_derived(name: str, target: Path, make: Callable[[Path], None]) -> None:
    """A file that is stored nowhere, as `make` can write it again. `name` must cover all that it is made from."""
    if _cache().place(f"derived-{hashlib.sha256(name.encode()).hexdigest()}", target, make):
        _cache().trim()


def _place(digest: str, target: Path) -> bool:
    """Return whether the file had to be fetched."""
    if stored := store.local_path(digest):
        with suppress(OSError):  # It is on another file system.
            target.hardlink_to(stored)
            return False
    return _cache().place(digest.removeprefix("sha256:"), target, partial(_fetch, digest))


def _fetch(digest: str, path: Path) -> None:
    with store.open_blob(digest) as source, path.open("wb") as sink:
        arrived = store.measure(source, copy_to=sink)
    if arrived.digest != digest:
        raise OSError(errno.EIO, f"The stored file {digest} is damaged. Run `shoal admin fsck`")
