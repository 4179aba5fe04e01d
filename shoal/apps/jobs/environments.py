"""The packages that a route asks for, built once into a folder that its jobs see in front of the server's own.

Only wheels are taken, so none of their code runs outside the sandbox.
"""

import errno
import fcntl
import hashlib
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from django.conf import settings
from uv import find_uv_bin

from shoal.apps.workers import isolation
from shoal.core import durable, limits
from shoal.files import cache
from shoal.recovery import outages
from shoal.runner.packages import wheels
from shoal.runner.packages.requirements import NAME, BadRequirements
from shoal.sandbox import Command, Interrupted, Limits, Mount, Outcome, require_own_ending

logger = logging.getLogger(__name__)

_PASSED_ON = ("PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
_PINS = ".pins"
_TRIAL_LIMITS = Limits(wall_s=300, memory_mb=4096, disk_mb=100)
_PRUNE_SECONDS = 600
_IDLE_SECONDS = 30 * 86_400
# Long enough for a job to go from finding its environment to holding it.
_FRESH_SECONDS = 60


def environment_for(requirements: Sequence[str], *, should_stop: Callable[[], bool]) -> Path:
    identity = wheels.identity(requirements) + settings.PACKAGE_INDEX
    folder: Path = settings.ENVIRONMENTS / hashlib.sha256(identity.encode()).hexdigest()
    with _lock(fcntl.LOCK_SH), suppress(FileNotFoundError):
        os.utime(folder)
        return folder
    with _lock(fcntl.LOCK_SH), cache.scratch("environment") as work:
        draft = _build(requirements, work, should_stop)
        try:
            durable.rename(draft, folder)
        except OSError as error:  # Another job has built the same one meanwhile.
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
    return folder


@contextmanager
def in_use(environment: Path | None) -> Iterator[None]:
    """Keep it from being pruned. The lock ends with the process, however that ends."""
    if environment is None:
        yield
        return
    with (environment / _PINS).open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield
        os.utime(environment)


def prune(*, dry_run: bool = False) -> list[tuple[Path, int]]:
    """Remove environments that have long been idle, then the least recently used while there is too much.

    Return each with its size. Nothing happens while one is being built.
    """
    if not settings.ENVIRONMENTS.exists():
        return []
    with suppress(BlockingIOError), cache.scratch("pruned") as bin_:
        sizes = {folder: _size(folder) for folder in settings.ENVIRONMENTS.glob("*/")}
        excess, removed = sum(sizes.values()) - settings.ENVIRONMENTS_BYTES, []
        with _lock(fcntl.LOCK_EX | fcntl.LOCK_NB):
            present = [folder for folder in sizes if folder.exists()]
            # uv's own cache goes first, as it only makes building quicker.
            for folder in sorted(present, key=lambda each: (each.name != "wheels", each.stat().st_mtime)):
                idle = time.time() - folder.stat().st_mtime
                if idle > (_FRESH_SECONDS if excess > 0 else _IDLE_SECONDS) and not _is_in_use(folder):
                    if not dry_run:
                        folder.rename(bin_ / folder.name)
                    excess -= sizes[folder]
                    removed.append((folder, sizes[folder]))
        return removed
    return []


def keep_pruned(stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            prune()
        except OSError as error:
            logger.warning("Could not prune environments: %r", error)
        stop.wait(_PRUNE_SECONDS)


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


@contextmanager
def _lock(how: int) -> Iterator[None]:
    settings.ENVIRONMENTS.mkdir(mode=0o700, exist_ok=True)
    with (settings.HOME / "environments.lock").open("w+") as file:
        fcntl.flock(file, how)
        yield


def pins_of(environment: Path) -> list[str]:
    """The exact versions that the requirements came to."""
    return (environment / _PINS).read_text().split()


def _build(requirements: Sequence[str], work: Path, should_stop: Callable[[], bool]) -> Path:
    draft = cache.make_readable_folder(work / "environment")
    uv_pip, failure_of = partial(_uv, work, should_stop), partial(_failure_of, should_stop)
    pins = wheels.install(requirements, work=work, target=draft, uv_pip=uv_pip, failure_of=failure_of)
    (draft / _PINS).write_text("\n".join(pins))
    if _size(draft) > limits.ENVIRONMENT_BYTES:
        raise BadRequirements(f"The packages of {NAME} take more than {limits.ENVIRONMENT_BYTES // limits.GB} GB.")
    return draft


def _failure_of(should_stop: Callable[[], bool], program: str, packages: Path) -> str | None:
    outcome = _run(program, packages, should_stop)
    if outcome.exit_code == 0:
        return None
    if (without := _run(program, None, should_stop)).exit_code != 0:
        raise RuntimeError(f"The server's own libraries do not work: {without.log.decode(errors='replace')}")
    return outcome.log.decode(errors="replace")


def _run(program: str, packages: Path | None, should_stop: Callable[[], bool]) -> Outcome:
    sandbox = isolation.sandbox()
    with cache.scratch("trial") as folder:
        work = Mount(cache.make_readable_folder(folder / "work"), "/code", writable=True)
        added = [Mount(packages, "/packages")] if packages else []
        command = Command(
            argv=["python", "-c", program],
            cwd=sandbox.locate(work),
            mounts=[work, *added],
            env={"PYTHONPATH": sandbox.locate(added[0])} if added else {},
            limits=_TRIAL_LIMITS,
            hidden=isolation.hidden_paths(),
        )
        return require_own_ending(sandbox.start(command).wait(should_stop=should_stop))


def _uv(work: Path, should_stop: Callable[[], bool], *given: str | Path) -> None:
    # Its messages reach the route's author, so they must name no path of this machine.
    arguments = [str(each.relative_to(work)) if isinstance(each, Path) else each for each in given]
    names = (*_PASSED_ON, *map(str.lower, _PASSED_ON))
    variables = {name: os.environ[name] for name in names if name in os.environ}
    variables |= {"UV_CACHE_DIR": str(settings.ENVIRONMENTS / "wheels"), "UV_NO_CONFIG": "1", "NO_COLOR": "1"}
    if settings.PACKAGE_INDEX:
        variables["UV_DEFAULT_INDEX"] = settings.PACKAGE_INDEX
    command = [find_uv_bin(), "pip", arguments[0], "--quiet", "--only-binary=:all:", f"--python={sys.executable}"]
    deadline = time.monotonic() + limits.ENVIRONMENT_SECONDS
    with (
        (work / "log").open("wb") as log,
        subprocess.Popen(
            [*command, *arguments[1:]],
            cwd=work,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            umask=0o022,
        ) as uv,
    ):
        try:
            while uv.poll() is None:
                if should_stop():
                    raise Interrupted
                if time.monotonic() > deadline:
                    raise BadRequirements(
                        f"Installing {NAME} took more than {limits.ENVIRONMENT_SECONDS // 60} minutes."
                    )
                time.sleep(0.05)
        finally:
            uv.kill()
    if uv.returncode:
        _blame((work / "log").read_text(errors="replace"))


def _blame(log: str) -> None:
    """Only the resolver's reasoning is shown. Its hints and other errors may name the index, and its password."""
    if os.strerror(errno.ENOSPC) in log:
        raise outages.no_room()
    reasoning, _, hints = log.partition("hint:")
    if "No solution found" not in reasoning or "could not be queried" in hints:
        raise RuntimeError(f"uv failed: {log}")
    words = " ".join(word for word in reasoning.split() if word.isascii())
    raise BadRequirements(f"{NAME} cannot be installed from wheels. {words.removeprefix('error: ')[:1500]}")
