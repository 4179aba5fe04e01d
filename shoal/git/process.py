"""Starting git so that neither the operator's configuration nor a repository's content changes what it does."""

import asyncio
import os
import socket
import subprocess
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from subprocess import DEVNULL
from typing import IO, cast

from shoal.git import marks

MINIMUM_VERSION = (2, 38)  # For `merge-tree --write-tree`.
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_TAKING_LOCKS = {"receive-pack", "fetch", "update-ref", "pack-refs", "repack", "commit-graph"}


class GitError(Exception):
    pass


def environment(repository: Path, extra: Mapping[str, str] | None = None) -> dict[str, str]:
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "LC_ALL": "C",
        "GIT_DIR": str(repository),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_ATTR_NOSYSTEM": "1",
        # git 2.43 to 2.45 would obey main's .gitattributes, which can hide a diff or settle a merge's conflicts.
        "GIT_ATTR_SOURCE": _EMPTY_TREE,
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_LITERAL_PATHSPECS": "1",
        # By default git flushes neither loose objects nor refs, so after a power cut rows could name lost commits.
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.fsync",
        "GIT_CONFIG_VALUE_0": "objects,reference",
        **(extra or {}),
    }


def run(
    repository: Path,
    *arguments: str,
    stdin: bytes | IO[bytes] = b"",
    stdout: IO[bytes] | None = None,
    env: Mapping[str, str] | None = None,
    accept: tuple[int, ...] | None = (0,),
) -> subprocess.CompletedProcess[bytes]:
    """Run git to its end. Raise unless its exit status is in `accept`; None accepts any."""
    takes_locks = not _TAKING_LOCKS.isdisjoint(arguments) and repository.is_dir()
    with marks.at_work(repository) if takes_locks else nullcontext(()) as descriptors:
        done = subprocess.run(
            ["git", *arguments],
            input=stdin if isinstance(stdin, bytes) else None,
            stdin=None if isinstance(stdin, bytes) else stdin,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment(repository, env),
            pass_fds=descriptors,
        )
    if accept is not None and done.returncode not in accept:
        raise GitError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done


def start(
    repository: Path,
    *arguments: str,
    stdin: IO[bytes] | None = None,
    stdout: int = subprocess.PIPE,
    env: Mapping[str, str] | None = None,
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["git", *arguments], stdin=stdin or DEVNULL, stdout=stdout, stderr=DEVNULL, env=environment(repository, env)
    )


@contextmanager
def reading(repository: Path, *arguments: str) -> Iterator[IO[bytes]]:
    """git's output as a stream, for answers that may be huge. Leaving the block early ends git."""
    with start(repository, *arguments) as process:
        try:
            yield cast(IO[bytes], process.stdout)
        finally:
            process.kill()


async def streaming(
    repository: Path,
    *arguments: str,
    stdin: IO[bytes] | None = None,
    env: Mapping[str, str] | None = None,
    silent_seconds: float | None = None,
) -> AsyncGenerator[bytes]:
    """git's output, for a response. Raises if git fails part-way. A reader that leaves early ends git."""
    ours, theirs = socket.socketpair()
    with ours:
        # Not the event loop's own way: uvloop forks this threaded process and runs Python in the child.
        with theirs:
            git = start(repository, *arguments, stdin=stdin, stdout=theirs.fileno(), env=env)
        ours.setblocking(False)
        try:
            while chunk := await asyncio.wait_for(asyncio.get_running_loop().sock_recv(ours, 1 << 16), silent_seconds):
                yield chunk
        except BaseException:
            git.kill()
            raise
        finally:
            status = await asyncio.to_thread(git.wait)
    if status:
        raise GitError(f"git {' '.join(arguments)} ended with status {status}.")


@cache
def version() -> tuple[int, ...]:
    return _version_of(_release())


def _release() -> str:
    return run(Path(os.devnull), "version").stdout.decode().split()[2]


def _version_of(release: str) -> tuple[int, ...]:
    return tuple(int(part) for part in release.split(".")[:2])


def require_git() -> None:
    wanted = ".".join(map(str, MINIMUM_VERSION))
    try:
        release = _release()
    except FileNotFoundError:
        raise GitError(f"Shoal needs git {wanted} or later, and there is no git on PATH.") from None
    if _version_of(release) < MINIMUM_VERSION:
        raise GitError(f"Shoal needs git {wanted} or later, to merge in a bare repository; this is git {release}.")
