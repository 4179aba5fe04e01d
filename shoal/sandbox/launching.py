"""The process outside a sandbox that makes its namespaces, and outlives all that is inside."""

import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, Protocol

from .command import Command
from .inside.init import Orders


class Launcher(Protocol):
    """It leads a session of its own."""

    pid: int
    stdin: IO[bytes] | None
    stdout: IO[bytes] | None

    def wait(self) -> object: ...


@dataclass(frozen=True)
class Launch:
    # It is given the first process's end of the line.
    start: Callable[[int], Launcher]
    orders: Orders


def by_program(argv: Sequence[str], command: Command, orders: Orders, descriptors: Sequence[int] = ()) -> Launch:
    def start(line: int) -> Launcher:
        return subprocess.Popen(
            [*argv, str(line)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=(line, *descriptors),
            cwd="/",
            env=for_python(),
            start_new_session=True,
            umask=-1 if command.attended else 0o022,
        )

    return Launch(start, orders)


def for_python() -> dict[str, str]:
    """A Python built with a shared library may need this one variable in order to start."""
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
