"""A sandbox for one Python module, whose imports are paid for once: each command is a fork of a process with them."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from . import layout
from .command import Command
from .environment import USER_NAME, variables
from .inside.init import Orders
from .launching import Launch, for_python
from .running import Running
from .sandboxes import Unshare


class Forking(Unshare):
    """For commands like `model`, which is `python -m MODULE ARGUMENTS`. They get what `unshare` gives.

    The module is in `package`, and has `get_ready(*ARGUMENTS)` and a `main` that returns the status. The parent runs
    outside the sandbox, so `get_ready` must read nothing that a user wrote.
    """

    def __init__(self, model: Command, package: Path, *, starts_programs: bool) -> None:
        # Through /proc, a program could reach the Python that a fork runs, which lies outside the sandbox.
        self._package, self._shielded = package, starts_programs
        code = f"import sys; sys.path[:0] = {[str(layout.INSIDE.parent), str(package.parent)]!r}"
        code += f"; import inside, {package.name}; del sys.path[:2]; from inside.parent import main; main()"
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._parent = subprocess.Popen(
                [sys.executable, "-I", "-u", "-X", "utf8", "-c", code, str(theirs.fileno()), *model.argv[2:]],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                cwd="/",
                # A command's home is /tmp, where anyone can write out here.
                env=variables(model, isolated=True) | for_python() | {"HOME": os.devnull},
                start_new_session=True,
                umask=0o022,
            )

    def start(self, command: Command) -> Running:
        # What it imports later is looked for where the rest came from.
        return super().start(replace(command, shown=[*command.shown, self._package]))

    def alive(self) -> bool:
        return self._parent.poll() is None

    def close(self) -> None:
        """Commands that have started go on."""
        self._line.close()
        self._parent.kill()
        self._parent.wait()

    def _launch(self, command: Command, steps: list[layout.Step], orders: Orders, cleanup: ExitStack) -> Launch:
        if command.network or command.root:
            raise OSError("a forked command can have no network, and no root of its own.")
        orders["steps"], orders["hostname"], orders["shielded"] = steps, USER_NAME, self._shielded
        return Launch(lambda line: _Fork(self._line, line), orders)


class _Fork:
    def __init__(self, parent: socket.socket, line: int) -> None:
        with ExitStack() as on_failure:
            with ExitStack() as theirs:
                ends = [_pipe(mode, on_failure, theirs) for mode in ("wb", "rb", "rb")]
                (stdin, their_input), (stdout, their_output), (self._life, their_life) = ends
                socket.send_fds(parent, [b"!"], [their_input, their_output, line, their_life])
            if not (pid := self._life.read(16)):
                raise OSError("the process that it was to be forked from has ended.")
            on_failure.pop_all()
        self.pid = int(pid)
        self.stdin: IO[bytes] | None = stdin
        self.stdout: IO[bytes] | None = stdout

    def wait(self) -> None:
        with suppress(OSError), self._life:
            self._life.read()


def _pipe(mode: str, ours: ExitStack, theirs: ExitStack) -> tuple[IO[bytes], int]:
    """Our end, open in `mode`, and the other one."""
    reader, writer = os.pipe()
    own, other = (reader, writer) if mode == "rb" else (writer, reader)
    theirs.callback(os.close, other)
    return ours.enter_context(os.fdopen(own, mode, buffering=0)), other
