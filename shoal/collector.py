"""Python's garbage collector, set for a process that is Shoal's own."""

import gc


def collect_seldom() -> None:
    """Imports and requests make many objects and few cycles. Call this first, to spare the imports too."""
    gc.set_threshold(50_000)
