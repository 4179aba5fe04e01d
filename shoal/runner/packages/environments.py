"""The packages that trees ask for: each list is built once, into a folder that jobs see in front of Shoal's own.

Unpacked images are kept among them, within the same limit.
"""

import errno
import fcntl
import hashlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from shoal.core import durable, limits
from shoal.runner.errors import BadRequirements
from shoal.runner.packages import wheels
from shoal.runner.packages.requirements import NAME
from shoal.runner.packages.uv import Uv
from shoal.sandbox import remove_tree

_PINS = ".pins"
_USERS_BYTES = 20 * limits.GB
_IDLE_SECONDS = 30 * 86_400
# Long enough for a job to go from finding its environment to holding it.
_FRESH_SECONDS = 60


@dataclass(frozen=True)
class Environments:
    """A folder of environments, which many processes may share. Names that start with a dot are unfinished work."""

    folder: Path
    most_bytes: int
    uv: Uv
    on_build: Callable[[], None] = lambda: None

    @classmethod
    def of_user(cls) -> Self:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cls(cache / "shoal/packages", _USERS_BYTES, Uv(dict(os.environ)))

    def get(self, requirements: Sequence[str], try_out: wheels.TryOut, should_stop: Callable[[], bool]) -> Path:
        def build(work: Path) -> tuple[Path, list[str]]:
            self.on_build()
            draft, pins = wheels.install(requirements, work, self.uv, try_out, should_stop)
            if _size(draft) > (most := limits.ENVIRONMENT_BYTES):
                raise BadRequirements(f"The packages of {NAME} take more than {most // limits.GB} GB.")
            return draft, pins

        return self.built(wheels.identity(requirements) + self.uv.index, build)

    def built(self, identity: str, build: Callable[[Path], tuple[Path, list[str]]]) -> Path:
        """The folder that is kept for `identity`. If there is none, `build` makes one, and names what is in it."""
        environment = self.folder / hashlib.sha256(identity.encode()).hexdigest()
        with self._lock(fcntl.LOCK_SH), suppress(FileNotFoundError):
            os.utime(environment)
            return environment
        self.prune()
        with self._lock(fcntl.LOCK_SH):
            work = Path(tempfile.mkdtemp(prefix=".", dir=self.folder))
            try:
                draft, pins = build(work)
                (draft / _PINS).write_text("\n".join(pins))
                durable.rename(draft, environment)
            except OSError as error:  # Another job has built the same one meanwhile.
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
            finally:
                remove_tree(work)
        return environment

    def prune(self, *, dry_run: bool = False) -> list[tuple[Path, int]]:
        """Remove environments that have long been idle, then the least recently used while there is too much.

        Return each with its size. Nothing happens while one is being built.
        """
        sizes = {folder: _size(folder) for folder in self.folder.glob("[!.]*/")}
        excess, removed, litter = sum(sizes.values()) - self.most_bytes, [], []
        with suppress(BlockingIOError), self._lock(fcntl.LOCK_EX | fcntl.LOCK_NB):
            litter, present = list(self.folder.glob(".*/")), [folder for folder in sizes if folder.exists()]
            # uv's own cache goes first, as it only makes building quicker.
            for folder in sorted(present, key=lambda each: (each.name != "wheels", each.stat().st_mtime)):
                idle = time.time() - folder.stat().st_mtime
                if idle > (_FRESH_SECONDS if excess > 0 else _IDLE_SECONDS) and not _is_in_use(folder):
                    if not dry_run:
                        litter.append(folder.rename(tempfile.mkdtemp(prefix=".", dir=self.folder)))
                    excess -= sizes[folder]
                    removed.append((folder, sizes[folder]))
        for folder in () if dry_run else litter:
            remove_tree(folder)
        return removed

    @contextmanager
    def _lock(self, how: int) -> Iterator[None]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.folder.with_suffix(".lock").open("w+") as file:
            fcntl.flock(file, how)
            yield


@contextmanager
def in_use(environment: Path) -> Iterator[None]:
    """Keep it from being pruned. The lock ends with the process, however that ends."""
    with (environment / _PINS).open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield
        os.utime(environment)


def pins_of(environment: Path) -> list[str]:
    """The exact versions that the requirements came to."""
    return (environment / _PINS).read_text().split()


def _size(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                size += Path(parent, name).lstat().st_size
    return size


def _is_in_use(environment: Path) -> bool:
    with suppress(FileNotFoundError), (environment / _PINS).open("r+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
