"""Stored files laid out as folders for a sandbox. They are links into a cache by digest, so nothing is copied twice."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from shoal.files import store
from shoal.sandbox import remove_tree


def new_scratch(purpose: str) -> Path:
    """A new folder on the cache's file system. Its name holds the process id, for `clear_abandoned_scratch`."""
    settings.SCRATCH.mkdir(mode=0o700, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-{purpose}-", dir=settings.SCRATCH))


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
            os.kill(int(folder.name.partition("-")[0]), 0)
        except (ProcessLookupError, PermissionError):
            remove_tree(folder)


def make_readable_folder(folder: Path) -> Path:
    """Make `folder` and its missing parents, open to a sandbox's user whatever the umask."""
    if not folder.is_dir():
        make_readable_folder(folder.parent)
        folder.mkdir()
        folder.chmod(0o755)
    return folder


def lay_out(files: Iterable[tuple[str, str]], folder: Path) -> Path:
    """Fill `folder` with (path, digest) pairs. Mount it read-only: the files are the cache's own."""
    make_readable_folder(folder)
    for path, digest in files:
        target = folder / path
        make_readable_folder(target.parent)
        _link_or_copy(_cached(digest), target)
    return folder


def _cached(digest: str) -> Path:
    path: Path = settings.CACHE / digest.removeprefix("sha256:")
    if not path.exists():
        settings.CACHE.mkdir(mode=0o700, exist_ok=True)
        with scratch("fetch") as folder:
            draft = folder / "file"
            if source := store.local_path(digest):
                _link_or_copy(source, draft)
            else:
                with store.open_blob(digest) as remote, draft.open("wb") as sink:
                    shutil.copyfileobj(remote, sink)
            draft.chmod(0o555)
            draft.replace(path)
    return path


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # Another file system, or one without links.
        shutil.copy(source, target)
