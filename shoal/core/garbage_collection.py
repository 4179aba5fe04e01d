"""Python's garbage collector, set for a process that is Shoal's own."""

import ctypes
import gc

HEAVY_BYTES = 4 << 20


def collect_seldom() -> None:
    """Imports and requests make many objects and few cycles. Call this first, to spare the imports too."""
    gc.set_threshold(50_000)


def collect_in_short_pauses() -> None:
    """For a web process that has done its imports. A request that meets a collection waits for all of it."""
    gc.freeze()
    gc.set_threshold(4_000, 4, 100)


class Litter:
    """Python counts objects and not their size, so the cycles of a few large requests could stay for hundreds more."""

    def __init__(self) -> None:
        self.bytes = 0

    def add(self, size: int) -> None:
        """The usual collections keep up with small ones, and a full one walks through all that the caches hold."""
        if size > HEAVY_BYTES // 16:
            self.bytes += size

    def clear_if_heavy(self) -> None:
        if self.bytes > HEAVY_BYTES:
            self.bytes = 0
            gc.collect()
            # glibc keeps what a thread has freed for that thread, and each request has a new one.
            if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
                trim(0)
