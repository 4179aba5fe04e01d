"""The NVIDIA GPUs that this process may lend, and a pool from which jobs borrow them."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from shoal.runner import nvidia
from shoal.runner.errors import GpusUnavailable
from shoal.runner.nvidia import Gpu
from shoal.sandbox import Interrupted

VISIBLE = "CUDA_VISIBLE_DEVICES"


def find(variables: Mapping[str, str] = os.environ) -> list[Gpu]:
    """Those of the machine's that are meant for this process. Raises GpusUnavailable if the driver does not answer."""
    present, listed = nvidia.present(), variables.get(VISIBLE)
    if listed is None and "SLURM_JOB_ID" in variables:
        listed = variables.get("SLURM_STEP_GPUS") or variables.get("SLURM_JOB_GPUS") or ""
        # These are the node's own numbers. Where Slurm hides the other devices, the driver counts from 0 again.
        if listed and len(listed.split(",")) == len(present):
            listed = None
    chosen = present if listed is None else _named(listed, present)
    return [gpu for gpu in chosen if not gpu.partitioned]


def _named(listed: str, present: Sequence[Gpu]) -> list[Gpu]:
    """As CUDA reads the list: each entry is an index or the start of a UUID, and a wrong one ends it."""
    chosen: list[Gpu] = []
    for entry in map(str.strip, listed.split(",")):
        by_uuid = entry.startswith("GPU-")
        found = [gpu for at, gpu in enumerate(present) if entry == str(at) or (by_uuid and gpu.uuid.startswith(entry))]
        if len(found) != 1 or found[0] in chosen:
            break
        chosen += found
    return chosen


class Pool:
    """Jobs that run at once, in threads of one process, get different GPUs."""

    def __init__(self, gpus: Sequence[Gpu] | Callable[[], Sequence[Gpu]] = ()) -> None:
        """Given a function such as `find`, it looks for GPUs only when a job asks for one."""
        self._gpus = gpus
        self._lent: set[Gpu] = set()
        self._changed = threading.Condition()

    @property
    def gpus(self) -> Sequence[Gpu]:
        if callable(self._gpus):
            self._gpus = self._gpus()
        return self._gpus

    @contextmanager
    def borrow(self, count: int, should_stop: Callable[[], bool] = lambda: False) -> Iterator[list[Gpu]]:
        """Wait until that many are free."""
        if count and count > len(self.gpus):
            raise GpusUnavailable(f"The job asks for gpus = {count}, and this machine has {len(self.gpus)} to lend.")
        while (taken := self._take(count) if count else []) is None:
            if should_stop():
                raise Interrupted
        try:
            yield taken
        finally:
            with self._changed:
                self._lent.difference_update(taken)
                self._changed.notify_all()

    def _take(self, count: int) -> list[Gpu] | None:
        with self._changed:
            if not self._changed.wait_for(lambda: len(self.gpus) - len(self._lent) >= count, timeout=0.1):
                return None
            taken = [gpu for gpu in self.gpus if gpu not in self._lent][:count]
            self._lent.update(taken)
            return taken
