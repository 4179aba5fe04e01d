"""A job's row, carried out: its files come from git and storage, the runner runs it, and what it left is stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from shoal.apps.jobs.backend import backend
from shoal.apps.jobs.logs import LiveLog
from shoal.apps.jobs.models import Job, Origin
from shoal.apps.trees.checkout import absent_content, check_out
from shoal.files import cache, store
from shoal.git import archive
from shoal.recovery import outages
from shoal.runner import job_config, outputs
from shoal.runner.errors import Refused
from shoal.runner.folders import folders_in
from shoal.runner.running import Run, run_tree
from shoal.sandbox import Killed, OutputError, open_output
from verifiers.readers.outputs import seed_folder
from verifiers.text import some


@dataclass(frozen=True)
class Result:
    """How a job's own code fared. An empty `problem` is a success; the server's failures are exceptions."""

    problem: str = ""
    outputs: dict[str, store.Blob] = field(default_factory=dict)
    log: str = ""
    seconds: float | None = None
    peak_memory_mb: int | None = None
    sandboxed: bool | None = None
    packages: list[str] = field(default_factory=list)


def execute(job: Job, *, should_stop: Callable[[], bool]) -> Result:
    if job.commit.problem:
        return Result(job.commit.problem)
    log, seeds, runs = LiveLog(job), job.seeds or [0], list[Result]()
    for number, seed in enumerate(seeds):
        if len(seeds) > 1:
            log.begin(f"Run {number + 1} of {len(seeds)}, with SHOAL_SEED={seed}")
        runs.append(_run_once(job, seed, seed_folder(number, len(seeds)), log, should_stop))
        if runs[-1].problem:
            break
    if (last := runs[-1]).seconds is None:  # It was refused before it could start.
        return last
    left = {name: blob for run in (runs[-1:] if last.problem else runs) for name, blob in run.outputs.items()}
    return replace(
        last,
        problem=f"In run {len(runs)} of {len(seeds)}: {last.problem}" if last.problem and seeds[1:] else last.problem,
        outputs=left,
        log=outages.patiently(partial(log.finish, left.values()), should_stop=should_stop),
        seconds=sum(run.seconds or 0 for run in runs),
        peak_memory_mb=max(run.peak_memory_mb or 0 for run in runs),
    )


def _run_once(job: Job, seed: int, prefix: str, log: LiveLog, should_stop: Callable[[], bool]) -> Result:
    """In folders of its own, so that no run sees another's files. Its outputs' names start with `prefix`."""
    spec, disk_was_full = job.verifier.spec, False

    def tick() -> bool:
        nonlocal disk_was_full
        disk_was_full = disk_was_full or outages.disk_is_full()
        log.flush_if_due()
        return should_stop()

    with cache.scratch("job") as work:
        folders = folders_in(work)
        try:
            check_out(job.benchmark.slug, job.tree, folders.code, should_stop=should_stop)
            absent = absent_content(folders.code)
            cache.lay_out(((file.name, file.digest) for file in job.verifier.public_files()), folders.data)
            run = run_tree(
                spec.job.model_copy(update={"run": job.run}),
                folders,
                backend(),
                by_content=spec.read_by_content,
                bring_assets=partial(_bring_assets, job, folders.assets),
                seed=seed,
                on_log=log.add,
                should_stop=tick,
            )
        except (Refused, archive.BadTree) as error:
            return Result(str(error))
        log.keep((outcome := run.report.outcome).log)
        # A full disk is not the route's fault, and may have cut its outputs short without a word.
        if outages.disk_is_full() or (outcome.exit_code and (disk_was_full or outages.found_no_room(outcome.log))):
            raise outages.no_room()
        problem, left = _explored(run) if job.origin == Origin.EXPLORATORY else (run.problem, run.outputs)
        if outcome.exit_code:
            problem += " The log has its last words."
        # In a pipeline, a program can be killed and the command still exit with 0.
        if problem and outcome.exit_code == 0 and outcome.memory_ran_out:
            raise Killed(outcome)

        def stored() -> Result:
            blobs = {prefix + name: _store(folder, name) for name, folder in left.items()}
            return Result(
                problem=f"{absent} {problem}".lstrip() if problem else "",
                outputs=blobs,
                seconds=outcome.seconds,
                peak_memory_mb=outcome.peak_memory_mb,
                sandboxed=run.report.sandboxed,
                packages=run.report.packages,
            )

        return outages.patiently(stored, should_stop=should_stop, holds_disk=True)


def _bring_assets(job: Job, folder: Path, names: Sequence[str]) -> None:
    assets = {asset.name: asset for asset in job.benchmark.assets.filter(name__in=names)}
    if missing := [name for name in names if name not in assets]:
        advice = "Add it with `shoal asset add`, then run the job again."
        raise Refused(f"{job_config.NAME} names {some(missing)}, and the benchmark has no such asset. {advice}")
    cache.lay_out(((f"{name}/{asset.filename}", asset.digest) for name, asset in assets.items()), folder)


def _explored(run: Run) -> tuple[str, outputs.Outputs]:
    """An exploratory job owes no outputs, and what it wrote before a failure may be just what its author wants."""
    problem = "" if run.report.outcome.exit_code == 0 else run.problem
    try:
        return problem, outputs.everything(run.task.folders.output)
    except OutputError as error:
        return problem or str(error), {}


def _store(folder: Path, name: str) -> store.Blob:
    with open_output(folder, name) as file:
        return store.put(file)
