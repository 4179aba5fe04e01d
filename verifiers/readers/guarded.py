"""Reading in a child process. A damaged file can make the HDF5 library crash, or loop where no exception reaches it."""

import faulthandler
import fcntl
import gc
import os
import pickle
import resource
import signal
import traceback
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NoReturn, TypeVar

from verifiers.errors import Unreadable

Item = TypeVar("Item")

# Of processor time, for one call into a library. A busy machine or a slow disk uses none of it.
STALL_SECONDS = 1.0
# Beyond what the parent had. The largest chunk that a file may have takes half of it.
MORE_MEMORY = 1 << 31

_BEAT_SECONDS = 0.1
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)

# In a child, how long one call may take. None elsewhere.
_patience: float | None = None


def allow(seconds: float) -> None:
    """Give each call from here on `seconds` more than is usual, for a read that is known to be large."""
    global _patience
    if _patience is not None and _patience < STALL_SECONDS + seconds:
        _patience = STALL_SECONDS + seconds
        _renew()


def guarded(produce: Callable[[], Iterable[Item]], name: str) -> Generator[Item, None, None]:
    """What `produce` gives in a child process. If that hangs or crashes, the file `name` is Unreadable."""
    source, target = os.pipe()
    with os.fdopen(source, "rb") as incoming:
        with os.fdopen(target, "wb") as outgoing:
            with suppress(AttributeError, OSError):  # Only Linux can widen a pipe.
                fcntl.fcntl(target, fcntl.F_SETPIPE_SZ, 1 << 20)
            if not (child := os.fork()):
                _serve(produce, name, incoming, outgoing)
        try:
            # These are the child's own lists and arrays. No byte of a file is ever loaded as a pickle.
            while (message := _receive(incoming)) and message[0] == "item":
                yield message[1]
        finally:
            # One that has died keeps the signal that it died of.
            os.kill(child, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if message is None:
        raise _cause(status, name)
    if message[0] == "error":
        raise message[1]


def _receive(incoming: IO[bytes]) -> tuple[str, Any] | None:
    try:
        kind, content = pickle.load(incoming)
    except (EOFError, pickle.UnpicklingError):
        return None
    return kind, content


def _cause(status: int, name: str) -> Exception:
    if -status == signal.SIGPROF:
        return Unreadable(f"{name} is damaged: it makes the HDF5 library hang. Write it again.")
    if -status in _CRASHES:
        return Unreadable(f"{name} is damaged: it makes the HDF5 library crash. Write it again.")
    return RuntimeError(f"The process that read {name} was ended from outside, with status {status}.")


def _serve(produce: Callable[[], Iterable[Any]], name: str, incoming: IO[bytes], outgoing: IO[bytes]) -> NoReturn:
    def send(kind: str, content: Any) -> None:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump((kind, content), outgoing, protocol=5)
        outgoing.flush()
        _watch()

    try:
        incoming.close()
        _confine()
        for item in produce():
            send("item", item)
        send("end", None)
    except Unreadable as error:
        send("error", error)
    except MemoryError:
        send("error", Unreadable(f"{name} is damaged, or its labels take more than {MORE_MEMORY >> 30} GiB."))
    except Exception:
        send("error", RuntimeError(traceback.format_exc()))
    finally:
        # Nothing that the parent left open is the child's to flush or remove.
        os._exit(0)


def _confine() -> None:
    global _patience
    gc.freeze()
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):  # Only Linux says how much a process has.
        most = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + MORE_MEMORY
        limit, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        if limit == resource.RLIM_INFINITY or most < limit:
            resource.setrlimit(resource.RLIMIT_AS, (most, ceiling))
    # Python runs a handler only between calls. So the frequent timer renews the fatal one unless a call is stuck.
    _patience = STALL_SECONDS
    signal.signal(signal.SIGVTALRM, _renew)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, (signal.SIGVTALRM, signal.SIGPROF))
    _watch()


def _watch() -> None:
    signal.setitimer(signal.ITIMER_VIRTUAL, _BEAT_SECONDS, _BEAT_SECONDS)
    _renew()


def _renew(*_: object) -> None:
    signal.setitimer(signal.ITIMER_PROF, _patience or 0)
