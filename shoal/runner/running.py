"""The one way to run a tree: on a worker, in `shoal run`, in `shoal benchmark check` and in a calibration."""

import os
import signal
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from shoal.methods import layout
from shoal.runner import job_config
from shoal.runner.backends.base import Backend, Folders, OnLog, Report, Room, ShouldStop, Task
from shoal.runner.errors import BadImage
from shoal.runner.images.image import Image
from shoal.runner.outputs import Outputs, declared
from shoal.runner.packages.requirements import NAME as REQUIREMENTS
from shoal.runner.packages.requirements import requirements_in
from shoal.sandbox import Ending, OutputError, require_own_ending
from verifiers.benchmark.spec import Job
from verifiers.text import clipped


@dataclass(frozen=True)
class Run:
    """An empty `problem` is a success, and then `outputs` has the files that the benchmark asks for."""

    task: Task
    report: Report
    problem: str
    outputs: Outputs


def _no_image(name: str) -> Image:
    raise BadImage(f"{job_config.NAME} names the image {name}, and no image can be had here.")


def run_tree(
    job: Job,
    folders: Folders,
    backend: Backend,
    *,
    method: str = layout.TOP,
    by_content: Collection[str] = (),
    bring_assets: Callable[[Sequence[str]], object] = lambda names: None,
    bring_image: Callable[[str], Image | None] = _no_image,
    seed: int = 0,
    install: bool = True,
    room: Room | None = None,
    on_log: OnLog = lambda content: None,
    should_stop: ShouldStop = lambda: False,
) -> Run:
    """Run `job` once on the tree in `folders.code`, with what the method's shoal.toml and requirements.txt ask.

    `by_content` names the outputs that may be left in another format. `bring_assets` fills `folders.assets`.
    Raises Refused for a tree that cannot be run, and Interrupted, Killed or Broken for an ending that is no verdict.
    """
    own = folders.code / layout.folder_of(method) if method else folders.code
    config = job_config.read(own, method)
    resources = config.resources(job)
    bring_assets(config.assets)
    task = Task(
        command=layout.command_in(method, job.run),
        folders=folders if job.app else replace(folders, app=None),
        resources=resources,
        requirements=requirements_in(own) if install and not config.image else [],
        outputs=job.outputs,
        variables={"SHOAL_SEED": str(seed)},
        room=room or Room(),
        image=bring_image(config.image) if config.image else None,
    )
    report = backend.run(task, on_log=on_log, should_stop=should_stop)
    require_own_ending(report.outcome)
    if problem := _problem(job.run, task, report):
        if config.image and report.outcome.exit_code and os.path.lexists(own / REQUIREMENTS):
            problem += f" {REQUIREMENTS} is not installed beside an image."
        return Run(task, report, problem, {})
    try:
        return Run(task, report, "", declared(task, by_content))
    except OutputError as error:
        return Run(task, report, str(error), {})


def _problem(command: str, task: Task, report: Report) -> str:
    match (outcome := report.outcome).ending:
        case Ending.TIME:
            return f"The job was stopped at its time limit of {task.resources.timeout_s:g} s."
        case Ending.MEMORY:
            files = outcome.files_in_memory_mb
            share = f" It kept {files:,} MB in files that are held in memory, as in /tmp and /dev/shm." if files else ""
            return f"The job was stopped at its memory limit of {task.resources.memory_mb:,} MB.{share}"
        case Ending.PROCESSES:
            return "The job was stopped for starting too many processes."
        case Ending.DISK:
            return f"The job was stopped for writing more than {task.room.disk_mb:,} MB."
    if not (status := outcome.exit_code):
        return ""
    number = status - 128  # A shell reports a signal as 128 plus its number.
    killed = f" ({signal.strsignal(number)})" if 0 < number < 32 else ""
    return f"`{clipped(command)}` exited with status {status}{killed}."
