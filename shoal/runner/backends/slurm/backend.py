"""On a login node: prepare a task there, and have an allocation of its own run it."""

import hashlib
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from shoal.core.threads import in_background
from shoal.files import scratch
from shoal.runner.backends.base import OnLog, Report, ShouldStop, Task
from shoal.runner.backends.local import Local
from shoal.runner.backends.slurm.allocation import Allocation, Cluster
from shoal.runner.backends.slurm.commands import Options, Size
from shoal.runner.backends.slurm.exchange import Exchange, Request, given_in
from shoal.runner.backends.slurm.watching import Pace, Watcher
from shoal.runner.job_config import Resources
from shoal.sandbox.environment import MAX_THREADS

# With these to spare, a job meets its own limits before the allocation's, and is told which one it met.
_SPARE_MINUTES, _SPARE_MB, _SPARE_SHARE = 5, 512, 0.05


@dataclass(frozen=True)
class Slurm:
    local: Local
    # A folder that the compute nodes see, as they must the task's folders and the environments.
    shared: Path
    cluster: Cluster
    most_cores: int
    # The name of the sandbox that a compute node is to choose.
    sandbox: str

    @classmethod
    @contextmanager
    def open(
        cls, local: Local, shared: Path, options: Options, *, most_cores: int, sandbox: str, pace: Pace | None = None
    ) -> Iterator[Self]:
        name, pace = f"shoal-{hashlib.sha256(bytes(shared)).hexdigest()[:8]}", pace or Pace()
        cluster = Cluster(name, options, pace, Watcher(name, pace))
        with in_background([cluster.watcher.keep_watching]):
            yield cls(local, shared, cluster, most_cores, sandbox)

    def run(self, task: Task, *, on_log: OnLog, should_stop: ShouldStop) -> Report:
        """Also raises Preempted, Killed, OutOfTime, NoAllocation or Broken. The task has run once at most."""
        with (
            self.local.prepare(task, should_stop) as prepared,
            scratch.temporary(self.shared, "allocation") as folder,
            self.cluster.watcher.following(folder),
        ):
            request = Request(
                task=task,
                prepared=prepared,
                sandbox=self.sandbox,
                hidden=list(self.local.hidden),
                given=given_in(task.folders),
                patience=self.cluster.pace.patience,
            )
            (exchange := Exchange(folder)).beat()
            with in_background([partial(self._keep_beating, exchange)]):
                return Allocation(self.cluster, exchange, request, on_log, should_stop).run(self._size(task.resources))

    def _size(self, given: Resources) -> Size:
        return Size(
            minutes=math.ceil(given.timeout_s / 60) + _SPARE_MINUTES,
            memory_mb=given.memory_mb + max(_SPARE_MB, int(given.memory_mb * _SPARE_SHARE)),
            # A job that names no number has up to this many threads on any other machine.
            cores=given.cores or min(MAX_THREADS, self.most_cores),
            gpus=given.gpus,
        )

    def _keep_beating(self, exchange: Exchange, done: threading.Event) -> None:
        while not done.wait(self.cluster.pace.patience / 12):
            with suppress(OSError):
                exchange.beat()
