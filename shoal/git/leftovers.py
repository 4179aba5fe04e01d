"""What a killed git leaves behind: locks, which would refuse every later update of their refs, and half a push."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

import psutil

from shoal.git import marks

_PATTERNS = ("*.lock", "packed-refs.new", "refs/**/*.lock", "objects/info/*.lock", "objects/tmp_objdir-*")
# The kernel gives a process's start only to within a second.
_SLACK_SECONDS = 2


def clear(repository: Path, *, older_than: float) -> list[Path]:
    """Remove those that no living git can own, and return them."""
    removed = []
    for path in [path for pattern in _PATTERNS for path in repository.glob(pattern)]:
        with suppress(FileNotFoundError):
            made = path.stat().st_mtime
            if time.time() - made < older_than or _git_lives(repository, since=made):
                continue
            if path.stat().st_mtime == made:  # Its owner may just have finished, and another have taken it.
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()
                removed.append(path)
    return removed


def _git_lives(repository: Path, *, since: float) -> bool:
    if (began := marks.earliest(repository)) is not None and began < since + _SLACK_SECONDS:
        return True
    # One that an operator runs by hand has no mark.
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            old_enough = process.name().startswith("git") and process.create_time() < since + _SLACK_SECONDS
            if old_enough and process.environ().get("GIT_DIR") in (str(repository), "."):
                return True
    return False
