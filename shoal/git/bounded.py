"""Reading git's answers about strangers' commits, which can be of any size and take any time."""

import re
import threading
from collections.abc import AsyncIterator
from dataclasses import dataclass

from shoal.git import process
from shoal.git.repository import Repository

KB, MB = 1024, 1024**2

SECONDS = 5
# How long a download waits for git's next bytes. A slow client is given as long as it needs.
SILENT_SECONDS = 60


@dataclass(frozen=True)
class Output:
    data: bytes
    cut: bool

    def records(self, end: bytes) -> list[bytes]:
        """Those that arrived whole."""
        return self.data.split(end)[:-1]


def object_id(text: str) -> str:
    """Only a full id may stand where git would also take an option or a revision expression."""
    if not re.fullmatch("[0-9a-f]{40}", text):
        raise ValueError(f"{text!r} is not an object's full id.")
    return text


def read(repository: Repository, *arguments: str, limit: int, accept: tuple[int, ...] = (0,)) -> Output:
    """At most `limit` bytes of what git writes within SECONDS."""
    with process.start(repository.path, *arguments) as git:
        assert git.stdout is not None
        timer = threading.Timer(SECONDS, git.kill)
        timer.start()
        try:
            data = git.stdout.read(limit + 1)
            if len(data) > limit:
                git.kill()
            status = git.wait()
        finally:
            timer.cancel()
    if status >= 0 and status not in accept:
        raise process.GitError(f"git {' '.join(arguments)} ended with status {status}.")
    return Output(data[:limit], cut=len(data) > limit or status < 0)


def stream(repository: Repository, *arguments: str) -> AsyncIterator[bytes]:
    """If git fails part-way, the client sees a broken download and not a short one."""
    return process.streaming(repository.path, *arguments, silent_seconds=SILENT_SECONDS)
