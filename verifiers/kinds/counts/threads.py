"""Using the cores that a check is given. numpy does the work, and lets other threads run meanwhile."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import psutil
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a condition's cells, and more would only wait for the one that reads.
_MOST = 8

_libraries = cache(ThreadpoolController)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """In order. Items are taken only as quickly as they are done."""
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    started: deque[Future[Result]] = deque()
    # Threads of BLAS would spin beside these.
    with _libraries().limit(limits=1), ThreadPoolExecutor(threads := min(cores, _MOST)) as pool:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
