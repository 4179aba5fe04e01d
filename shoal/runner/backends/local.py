"""The back end that runs a task on this machine, in one of the sandboxes of `shoal.sandbox`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from shoal.core import limits
from shoal.runner import nvidia
from shoal.runner.app_folder import link_data
from shoal.runner.backends.base import OnLog, Report, ShouldStop, Task
from shoal.runner.errors import GpusUnavailable, ImageUnavailable
from shoal.runner.gpus import VISIBLE, Pool, find
from shoal.runner.hardware import hardware
from shoal.runner.images import unpacking
from shoal.runner.images.image import Image, architecture
from shoal.runner.packages.environments import Environments, in_use, pins_of
from shoal.sandbox import Command, Limits, Mount, Outcome, Sandbox, Unavailable, choose, require_own_ending
from shoal.sandbox.environment import THREAD_VARIABLES

_TRIAL_LIMITS = Limits(wall_s=300, memory_mb=4096, disk_mb=100)
# Libraries start several pools of threads, each as large as the cores. CUDA and NCCL start their own.
_THREADS_PER_CORE, _THREADS_PER_GPU = 8, 256
_NO_LIMITS = Limits(wall_s=2**31, memory_mb=2**31, processes=2**20, disk_mb=2**31, log_bytes=limits.GB)


@dataclass(frozen=True)
class Prepared:
    """The folders of a task's packages and of its image."""

    packages: Path | None = None
    image: Path | None = None


@dataclass(frozen=True)
class Local:
    sandbox: Sandbox
    environments: Environments
    # Paths that no task may see.
    hidden: Sequence[Path] = ()
    # Variables that every task gets.
    variables: Mapping[str, str] = field(default_factory=dict)
    # A person waits for it, so it is theirs to stop, and no limit does.
    attended: bool = False
    gpus: Pool = field(default_factory=Pool)
    # On one's own machine, a task that asks for more GPUs than there are gets those that there are.
    makes_do: bool = False

    @classmethod
    def of_user(cls, *hidden: Path) -> Self:
        """For a command on one's own machine. Where no sandbox works, the code runs as its user."""
        try:
            sandbox = choose()
        except Unavailable:
            sandbox = choose("none")
        return cls(sandbox, Environments.of_user(), [path.resolve() for path in hidden], gpus=Pool(find), makes_do=True)

    def run(self, task: Task, *, on_log: OnLog, should_stop: ShouldStop) -> Report:
        with self.prepare(task, should_stop) as prepared:
            return self.run_prepared(task, prepared, on_log=on_log, should_stop=should_stop)

    @contextmanager
    def prepare(self, task: Task, should_stop: ShouldStop) -> Iterator[Prepared]:
        """Install the task's packages and unpack its image. Neither is pruned until the block ends."""
        packages = image = None
        with ExitStack() as held:
            if task.requirements:
                packages = self.environments.get(task.requirements, partial(self._try_out, should_stop), should_stop)
                held.enter_context(in_use(packages))
            if task.image:
                held.enter_context(in_use(image := self._unpacked(task.image, task.room.image_bytes, should_stop)))
            yield Prepared(packages, image)

    def run_prepared(self, task: Task, prepared: Prepared, *, on_log: OnLog, should_stop: ShouldStop) -> Report:
        """This needs no network, so another machine that shares the folders may do it."""
        command = self._command(task, prepared.packages)
        if image := prepared.image:
            command = replace(command, argv=[unpacking.SHELL, *command.argv[1:]], root=unpacking.root_in(image))
        with self.gpus.borrow(self.gpus_for(task), should_stop) as lent:
            outcome = self.sandbox.start(self._with_gpus(command, lent)).wait(on_log=on_log, should_stop=should_stop)
        packages = pins_of(prepared.packages) if prepared.packages else []
        return Report(outcome, self.sandbox.isolates, packages, hardware(lent) if lent else None)

    def gpus_for(self, task: Task) -> int:
        asked = task.resources.gpus
        if not (asked and self.makes_do):
            return asked
        with suppress(GpusUnavailable):
            return min(asked, len(self.gpus.gpus))
        return 0

    def _with_gpus(self, command: Command, lent: Sequence[nvidia.Gpu]) -> Command:
        if not self.sandbox.isolates and self.makes_do:
            return command  # It runs as its user, with whatever they have.
        # With no sandbox, this variable is all that keeps a job from the others' GPUs.
        if lent or not self.sandbox.isolates:
            command = replace(command, env={**command.env, VISIBLE: ",".join(gpu.uuid for gpu in lent)})
        return replace(command, devices=nvidia.devices(lent)) if lent and self.sandbox.isolates else command

    def _unpacked(self, image: Image, most_bytes: int, should_stop: ShouldStop) -> Path:
        def unpack(work: Path) -> tuple[Path, list[str]]:
            if obstacle := unpacking.obstacle(self.sandbox):
                raise ImageUnavailable(f"This machine cannot run the image {image.name}, as {obstacle}.")
            return unpacking.Unpacking(image, self.sandbox, self.hidden, should_stop, most_bytes).into(work), []

        return self.environments.built(f"image {image.digest} {architecture()}", unpack)

    def _command(self, task: Task, packages: Path | None) -> Command:
        folders, given = task.folders, task.resources
        mounts = {
            "SHOAL_DATA": Mount(folders.data, "/data"),
            "SHOAL_ASSETS": Mount(folders.assets, "/assets"),
            "SHOAL_OUTPUT": Mount(folders.output, "/output", writable=True),
        }
        if folders.app:
            mounts["SHOAL_APP"] = Mount(folders.app, "/app", writable=True)
            link_data(folders.data, self.sandbox.locate(mounts["SHOAL_DATA"]), folders.app, but=task.outputs)
        threads = dict.fromkeys(THREAD_VARIABLES, str(given.cores)) if given.cores else {}
        processes = Limits.processes + _THREADS_PER_CORE * (given.cores or 0) + _THREADS_PER_GPU * given.gpus
        most = Limits(given.timeout_s, given.memory_mb, processes, task.room.disk_mb, limits.LOG_BYTES)
        argv, most = ["sh", "-c", "--", task.command], _NO_LIMITS if self.attended else most
        command = self._in_sandbox(argv, folders.code, packages, most, mounts, threads | task.variables)
        return replace(command, attended=self.attended)

    def _try_out(self, should_stop: ShouldStop, program: str, folder: Path, packages: Path | None) -> Outcome:
        command = self._in_sandbox(["python", "-c", program], folder, packages, _TRIAL_LIMITS, {}, {})
        return require_own_ending(self.sandbox.start(command).wait(should_stop=should_stop))

    def _in_sandbox(
        self,
        argv: list[str],
        folder: Path,
        packages: Path | None,
        most: Limits,
        mounts: dict[str, Mount],
        variables: dict[str, str],
    ) -> Command:
        """Each of `mounts` is named by the variable that holds its path."""
        code, locate = Mount(folder, "/code", writable=True), self.sandbox.locate
        added = [Mount(packages, "/packages")] if packages else []
        env = {**self.variables, **{name: locate(mount) for name, mount in mounts.items()}, **variables}
        if added:
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [locate(added[0]), env.get("PYTHONPATH")]))
        return Command(argv, locate(code), [code, *mounts.values(), *added], most, env, self.hidden)
