"""Telling every web node which gits are at work on a repository, since none can see another machine's processes."""

import fcntl
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_FOLDER = "at-work"
# A mark is made before it is locked, so a new one is not taken for a dead one.
_KEPT_SECONDS = 3600


@contextmanager
def at_work(repository: Path) -> Iterator[tuple[int, ...]]:
    """Give the descriptors that git must inherit. They keep its mark locked while it lives, even past its parent."""
    (repository / _FOLDER).mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=repository / _FOLDER) as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        yield (mark.fileno(),)


def earliest(repository: Path) -> float | None:
    """When the oldest git that is still at work began, by the volume's clock. Old marks of dead ones are removed."""
    starts = []
    for path in (repository / _FOLDER).glob("*"):
        with suppress(FileNotFoundError), path.open("rb") as mark:
            began = path.stat().st_mtime
            try:
                fcntl.flock(mark, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                starts.append(began)
            else:
                if time.time() - began > _KEPT_SECONDS:
                    path.unlink()
    return min(starts, default=None)
