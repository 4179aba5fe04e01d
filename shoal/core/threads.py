"""Threads that last as long as a block."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

Chore = Callable[[threading.Event], None]


@contextmanager
def in_background(chores: Sequence[Chore]) -> Iterator[None]:
    """Each runs in a thread until the event that it is given is set, at the end of the block."""
    stop = threading.Event()
    threads = [threading.Thread(target=chore, args=(stop,)) for chore in chores]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
