"""An order, carried out: the same for the server's worker and for a runner, which differ only in `Supplies`."""

import errno
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Protocol

from shoal.files.blobs import Blob
from shoal.git.archive import BadTree
from shoal.methods.layout import Layout
from shoal.runner import checkout, job_config, outputs
from shoal.runner.backends.base import Backend, ShouldStop
from shoal.runner.errors import Refused
from shoal.runner.folders import folders_in
from shoal.runner.images.image import Image, architecture
from shoal.runner.protocol import Order, Result, StoredImage
from shoal.runner.running import Run, run_tree
from shoal.sandbox import Killed, OutputError
from verifiers.readers.outputs import seed_folder
from verifiers.text import some


class Supplies(Protocol):
    """Where one job's files come from, and where what it leaves goes."""

    def scratch(self) -> AbstractContextManager[Path]: ...

    def tree(self) -> AbstractContextManager[IO[bytes]]:
        """As a tar. Raises BadTree."""

    def lay_out(self, files: dict[str, Blob], folder: Path) -> None: ...

    def image(self, architecture: str) -> StoredImage:
        """The one that the tree names. Raises BadImage, or RegistryDown."""

    def show(self, content: bytes) -> None:
        """Add to the log of the running job. It is also called with nothing, several times a second."""

    def keep(self, folder: Path, name: str) -> Blob: ...

    def keep_log(self, content: bytes, left: Iterable[Blob]) -> str:
        """Return its digest."""

    def disk_is_full(self) -> bool: ...

    def found_no_room(self, log: bytes) -> bool:
        """Whether a program that failed was refused room."""


def carry_out(order: Order, supplies: Supplies, backend: Backend, should_stop: ShouldStop) -> Result:
    """Raises Interrupted, Killed, Broken or OSError for an ending that is no verdict on the route."""
    if order.problem:
        return Result(order.problem)
    log, seeds, runs = bytearray(), order.seeds, list[Result]()
    for number, seed in enumerate(seeds):
        if len(seeds) > 1:
            supplies.show(title := f"── Run {number + 1} of {len(seeds)}, with SHOAL_SEED={seed} ──\n".encode())
            log += title
        runs.append(_run_once(order, supplies, backend, seed, seed_folder(number, len(seeds)), log, should_stop))
        if runs[-1].problem:
            break
    if (last := runs[-1]).seconds is None:  # It was refused before it could start.
        return last
    left = {name: blob for run in (runs[-1:] if last.problem else runs) for name, blob in run.outputs.items()}
    return replace(
        last,
        problem=f"In run {len(runs)} of {len(seeds)}: {last.problem}" if last.problem and seeds[1:] else last.problem,
        outputs=left,
        log=supplies.keep_log(bytes(log), left.values()),
        seconds=sum(run.seconds or 0 for run in runs),
        peak_memory_mb=max(run.peak_memory_mb or 0 for run in runs),
    )


def _run_once(
    order: Order, supplies: Supplies, backend: Backend, seed: int, prefix: str, log: bytearray, should_stop: ShouldStop
) -> Result:
    """In folders of its own, so that no run sees another's files. Its outputs' names start with `prefix`."""
    disk_was_full = False

    def tick() -> bool:
        nonlocal disk_was_full
        disk_was_full = disk_was_full or supplies.disk_is_full()
        supplies.show(b"")
        return should_stop()

    with supplies.scratch() as work:
        folders = folders_in(work)
        try:
            with supplies.tree() as file:
                checkout.unpack(file, folders.code, Layout(tuple(order.methods)), order.method)
            absent = checkout.absent_content(folders.code)
            supplies.lay_out(order.data, folders.data)
            run = run_tree(
                order.table,
                folders,
                backend,
                method=order.method,
                by_content=order.by_content,
                bring_assets=partial(_bring_assets, order, supplies, folders.assets),
                bring_image=partial(_bring_image, supplies, work / "image"),
                seed=seed,
                room=order.room,
                on_log=supplies.show,
                should_stop=tick,
            )
        except (Refused, BadTree) as error:
            return Result(str(error))
        # The finished log may lack the middle of what was shown.
        log += (outcome := run.report.outcome).log
        # A full disk is not the route's fault, and may have cut its outputs short without a word.
        if supplies.disk_is_full() or (outcome.exit_code and (disk_was_full or supplies.found_no_room(outcome.log))):
            raise OSError(errno.ENOSPC, "The disk is full.")
        problem, left = _explored(run) if order.exploratory else (run.problem, run.outputs)
        # In a pipeline, a program can be killed and the command still exit with 0.
        if problem and outcome.exit_code == 0 and outcome.memory_ran_out:
            raise Killed(outcome)
        return Result(
            problem=f"{absent} {problem}".lstrip() if problem else "",
            outputs={prefix + name: supplies.keep(folder, name) for name, folder in left.items()},
            seconds=outcome.seconds,
            peak_memory_mb=outcome.peak_memory_mb,
            sandboxed=run.report.sandboxed,
            packages=run.report.packages,
            hardware=run.report.hardware,
        )


def _bring_assets(order: Order, supplies: Supplies, folder: Path, names: Sequence[str]) -> None:
    if missing := [name for name in names if name not in order.assets]:
        advice = "Add it with `shoal asset add`, then run the job again."
        raise Refused(f"{job_config.NAME} names {some(missing)}, and the benchmark has no such asset. {advice}")
    supplies.lay_out({f"{name}/{order.assets[name].filename}": order.assets[name].blob for name in names}, folder)


def _bring_image(supplies: Supplies, folder: Path, name: str) -> Image:
    stored = supplies.image(architecture())
    supplies.lay_out({"archive": stored.archive}, folder)
    return Image(name, stored.digest, folder / "archive")


def _explored(run: Run) -> tuple[str, outputs.Outputs]:
    """An exploratory job owes no outputs, and what it wrote before a failure may be just what its author wants."""
    problem = "" if run.report.outcome.exit_code == 0 else run.problem
    try:
        return problem, outputs.everything(run.task.folders.output, run.task.room)
    except OutputError as error:
        return problem or str(error), {}
