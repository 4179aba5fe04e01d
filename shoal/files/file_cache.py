"""Files kept by name within a size limit. They are linked into place, so nothing is copied twice."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from shoal.core import durable
from shoal.files import scratch


@dataclass(frozen=True)
class FileCache:
    """Many processes may share it. `scratch` is on the same file system."""

    folder: Path
    scratch: Path
    most_bytes: int

    def place(self, name: str, target: Path, make: Callable[[Path], None]) -> bool:
        """Return whether the file had to be made, after which the cache wants trimming."""
        cached = self.folder / name
        with suppress(FileNotFoundError):
            os.utime(cached)
            _link_or_copy(cached, target)
            return False
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with scratch.temporary(self.scratch, "fetch") as folder:
            make(draft := folder / "file")
            draft.chmod(0o555)
            # The target is linked first, so that no trimming can take the file in between.
            _link_or_copy(draft, target)
            durable.rename(draft, cached)
        return True

    def trim(self) -> None:
        """Drop the files that were used longest ago until the cache is within its limit. Those in use stay."""
        files = []
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):
                files.append((path.stat(), path))
        excess = sum(status.st_size for status, _ in files) - self.most_bytes
        for status, path in sorted(files, key=lambda file: file[0].st_mtime_ns):
            if excess > 0 and status.st_nlink == 1:
                path.unlink(missing_ok=True)
                excess -= status.st_size


def make_readable_folder(folder: Path) -> Path:
    """Make `folder` and its missing parents, open to a sandbox's user whatever the umask."""
    if not folder.is_dir():
        make_readable_folder(folder.parent)
        folder.mkdir()
        folder.chmod(0o755)
    return folder


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # Another file system, or one without links.
        shutil.copy(source, target)
