"""Pushes go before jobs and checks. While a web process has more pushes than cores, workers of its home start later.

A lower priority for workers would not do, as pushes wait for the locks that they hold.
"""

import fcntl
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.conf import settings

# The most by which a rush delays one job or check, so that pushes cannot starve them.
PATIENCE_SECONDS = 2.0
_pushes: set[object] = set()


@contextmanager
def pushing() -> Iterator[None]:
    with ExitStack() as stack:
        _pushes.add(this := object())
        stack.callback(_pushes.remove, this)
        if len(_pushes) > settings.WORKER_CORES:
            with suppress(OSError):
                stack.enter_context(_locked(fcntl.LOCK_SH))
        yield


def is_on() -> bool:
    try:
        with _locked(fcntl.LOCK_EX):
            return False
    except OSError as error:
        return isinstance(error, BlockingIOError)


def wait_out(stopping: threading.Event) -> None:
    end = time.monotonic() + PATIENCE_SECONDS
    while is_on() and time.monotonic() < end and not stopping.wait(0.1):
        pass


@contextmanager
def _locked(how: int) -> Iterator[None]:
    """A lock and not a mark, so that a killed process leaves no rush behind."""
    with (settings.HOME / "rush.lock").open("a+") as file:
        fcntl.flock(file, how | fcntl.LOCK_NB)
        yield
