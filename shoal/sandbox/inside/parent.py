"""A process that imports a module once, and forks a launcher for each command. It reads nothing of any command's."""

import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from . import init
from .libc import call

# Mounts, control group, host name, IPC, process ids and network.
NAMESPACES = 0x00020000 | 0x02000000 | 0x04000000 | 0x08000000 | 0x20000000 | 0x40000000
USER_NAMESPACE = 0x10000000
MS_REC, MS_PRIVATE = 0x4000, 0x40000
# The command's input and output, the line to its first process, and a pipe that stays open while the launcher lives.
DESCRIPTORS = 4


def main() -> None:
    """Its arguments are the line to the worker, the module, and those of the module's `get_ready`."""
    line = socket.socket(fileno=int(sys.argv[1]))
    module = import_module(sys.argv[2])
    module.get_ready(*sys.argv[3:])
    gc.freeze()
    signal.signal(signal.SIGCHLD, _reap)
    while descriptors := socket.recv_fds(line, 1, DESCRIPTORS)[1]:
        if os.fork() == 0:
            try:
                line.close()
                _launch(module.main, *descriptors)
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _launch(program: init.Program, stdin: int, output: int, control: int, life: int) -> NoReturn:
    """What the program `unshare` does, but without leaving this one."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    os.write(life, str(os.getpid()).encode())
    for number, descriptor in enumerate((stdin, output, output)):
        os.dup2(descriptor, number)
    os.close(stdin)
    os.close(output)
    try:
        _leave_the_namespaces()
        if first := os.fork():
            os.waitpid(first, 0)
            os._exit(0)
    except OSError as error:
        print(f"The sandbox could not be set up: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    os.close(life)
    init.run(control, program)


def _leave_the_namespaces() -> None:
    user, group = os.geteuid(), os.getegid()
    call("unshare", NAMESPACES | (USER_NAMESPACE if user else 0))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items() if user else ():
        Path("/proc/self", name).write_text(text)
    call("mount", None, "/", None, MS_REC | MS_PRIVATE, None)
