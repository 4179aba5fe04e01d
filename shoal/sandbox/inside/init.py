"""Confine this process, start the command, report its exit, and take it down when the worker hangs up or dies."""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import resource
import select
import sys
import time

from . import confine, pivot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn, TypedDict

    # A module's `main`, which this process has imported. It stands in for `python -m MODULE`, and gives the status.
    Program = Callable[[], int]
else:
    Program = object
    TypedDict = dict

SHARED_FOLDERS = ("/proc", "/tmp", "/dev/shm")
CANNOT_RUN, NOT_FOUND = 126, 127
# A tenth of an ordinary share. With less, any busy neighbour would run a job into its time limit.
NICENESS = 10
# What the worker sends to pass on a Ctrl-C.
INTERRUPT = b"!"


class Orders(TypedDict):
    argv: list[bytes]
    env: dict[bytes, bytes]
    cwd: bytes
    file_bytes: int
    niceness: int
    isolated: bool
    # Whether memfd_create works. CUDA cannot start without it.
    memory_files: bool
    # Whether it shares the host's.
    network: bool
    # Whether a forked command hides in /proc from those of its user: its own programs, and a worker that is not root.
    shielded: bool
    processes: int | None
    user: int | None
    # Only for a launcher that leaves the file system as it was.
    steps: list[tuple[str, str, str]]
    hostname: str
    # A folder that the launcher has made ready to be the root.
    root: str


def main() -> None:
    run(int(sys.argv[1]))


def run(descriptor: int, program: "Program | None" = None) -> "NoReturn":
    # A copy has a number low enough for select, and the command does not inherit it.
    line = _socket.socket(fileno=os.dup(descriptor))
    os.close(descriptor)
    size = int.from_bytes(line.recv(4, _socket.MSG_WAITALL))
    if size == 0:
        os._exit(0)  # The worker gave up before sending any orders.
    orders: Orders = marshal.loads(line.recv(size, _socket.MSG_WAITALL))
    try:
        _set_up(orders)
        child_ended = _listen_for_children()
        _report_start(line, SHARED_FOLDERS if orders["isolated"] else ())
    except OSError as error:
        print(f"The sandbox could not be set up: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    command = _fork(orders, program) if program else _spawn(orders, line)
    _supervise(command, line, child_ended, orders["isolated"])
    os._exit(0)


def _set_up(orders: Orders) -> None:
    # Done from outside, this would miss a process that the launcher was just then forking.
    os.nice(max(0, orders["niceness"] - os.nice(0)))
    if orders["root"]:
        # From here on, Python's folders are an image's, so nothing more may be imported.
        sys.meta_path.clear()
        pivot.move_into(orders["root"])
    if orders["steps"]:
        pivot.enter(orders["steps"], orders["hostname"], orders["network"])
    if orders["isolated"]:
        confine.confine(orders["user"], orders["memory_files"], orders["network"])
    else:
        confine.adopt_orphans()
    os.chdir(orders["cwd"])
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_FSIZE, orders["file_bytes"])
    if orders["processes"] is not None:
        _lower(resource.RLIMIT_NPROC, orders["processes"])


def _lower(limit: int, value: int) -> None:
    _, ceiling = resource.getrlimit(limit)
    if ceiling != resource.RLIM_INFINITY:
        value = min(value, ceiling)
    resource.setrlimit(limit, (value, value))


def _listen_for_children() -> int:
    """Return a descriptor that becomes readable when a child ends."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    _signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    # The first process of a namespace gets only those signals from inside that it has a handler for.
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    return reader


def _report_start(line: _socket.socket, paths: tuple[str, ...]) -> None:
    """Sent before the command exists, so that nothing it does can look like a failure to set up."""
    folders = [os.open(path, os.O_RDONLY | os.O_DIRECTORY) for path in paths]
    numbers = b"".join(folder.to_bytes(4, sys.byteorder) for folder in folders)
    attachments = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)] if folders else []
    line.sendmsg([f"started {time.monotonic()}\n".encode()], attachments)


def _report_exit(line: _socket.socket, code: int, largest_process: int) -> None:
    try:  # noqa: SIM105
        line.sendall(f"exited {time.monotonic()} {code} {largest_process}\n".encode())
    except OSError:
        pass  # The worker has died, which the next read of the line shows.


def _spawn(orders: Orders, line: _socket.socket) -> int | None:
    argv, env = orders["argv"], orders["env"]
    os.environb[b"PATH"] = env[b"PATH"]
    signals = _signal.valid_signals() - {_signal.SIGKILL, _signal.SIGSTOP}
    try:
        # It stays in the launcher's session, which has no terminal. A new one would be scheduled as the site's equal.
        return os.posix_spawnp(argv[0], argv, env, setsigdef=signals, setpgroup=0)
    except (OSError, ValueError) as error:
        print(f"Cannot run {os.fsdecode(argv[0])}: {getattr(error, 'strerror', error)}", file=sys.stderr, flush=True)
        _report_exit(line, NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN, 0)
        return None


def _fork(orders: Orders, program: Program) -> int:
    if pid := os.fork():
        return pid
    status = 1
    try:
        os.setpgid(0, 0)
        if not orders["shielded"]:
            confine.show_in_proc()
        _signal.set_wakeup_fd(-1)
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        os.environb.clear()
        os.environb.update(orders["env"])
        sys.argv = [os.fsdecode(word) for word in orders["argv"][2:]]
        status = program()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)


def _supervise(command: int | None, line: _socket.socket, child_ended: int, isolated: bool) -> None:
    """Reap children until the line closes. In a namespace, the exit that follows kills all that is left."""
    group = command
    while True:
        if line.fileno() in select.select([line.fileno(), child_ended], [], [])[0]:
            if command is None or not _is_interrupt(line):
                break
            _kill_group(command, _signal.SIGINT)
            continue
        os.read(child_ended, 4096)
        while ended := _reap():
            pid, code, largest_process = ended
            if pid == command:
                command = None
                if not isolated:
                    _kill_group(pid)
                _report_exit(line, code, largest_process)
    if command is not None and not isolated:
        _kill_group(command)
    if group is not None and not isolated:
        _outlast_group(group)


def _is_interrupt(line: _socket.socket) -> bool:
    try:
        return line.recv(1) == INTERRUPT
    except OSError:
        return False  # The worker has died.


def _reap() -> tuple[int, int, int] | None:
    """The id, exit code (or minus its signal) and peak bytes of a child that has ended."""
    try:
        pid, status, usage = os.wait4(-1, os.WNOHANG)
    except ChildProcessError:
        return None
    if pid == 0:
        return None
    return pid, os.waitstatus_to_exitcode(status), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _kill_group(group: int, how: int = _signal.SIGKILL) -> None:
    try:  # noqa: SIM105
        os.killpg(group, how)
    except (ProcessLookupError, PermissionError):
        pass  # Nobody is left in it.


def _outlast_group(group: int) -> None:
    """Dying takes a moment, and once this process is gone the worker cannot find those that it has not yet seen."""
    try:
        while True:
            os.waitpid(-group, 0)
    except ChildProcessError:
        pass
