"""Running one job in the sandbox."""

import signal
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from shoal.apps.jobs import outputs
from shoal.apps.jobs.environments import environment_for, in_use, pins_of
from shoal.apps.jobs.logs import LiveLog
from shoal.apps.jobs.models import Job, Origin
from shoal.apps.trees.checkout import absent_content, check_out
from shoal.apps.workers import isolation
from shoal.core import limits
from shoal.files import cache, store
from shoal.git import archive
from shoal.recovery import outages
from shoal.runner import job_config
from shoal.runner.app_folder import link_data
from shoal.runner.packages.requirements import BadRequirements, requirements_in
from shoal.sandbox import Command, Ending, Killed, Limits, Mount, Outcome, OutputError, Sandbox, require_own_ending
from shoal.sandbox.environment import THREAD_VARIABLES
from verifiers.text import clipped, some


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
    sandbox, log = isolation.sandbox(), LiveLog(job)
    disk_was_full = False

    def tick() -> bool:
        nonlocal disk_was_full
        disk_was_full = disk_was_full or outages.disk_is_full()
        log.flush_if_due()
        return should_stop()

    with cache.scratch("job") as folder:
        try:
            job.commit.asks.granted(job.verifier.spec.job)
            _lay_out(job, folder)
            code = cache.make_readable_folder(folder / "code")
            check_out(job.benchmark.slug, job.tree, code, should_stop=should_stop)
            absent = absent_content(code)
            requirements = requirements_in(code)
            environment = environment_for(requirements, should_stop=should_stop) if requirements else None
        except (job_config.BadAsks, archive.BadTree, BadRequirements) as error:
            return Result(str(error))
        with in_use(environment):
            outcome = sandbox.start(_command(job, sandbox, folder, environment)).wait(on_log=log.add, should_stop=tick)
        require_own_ending(outcome)
        # A full disk is not the route's fault, and may have cut its outputs short without a word.
        if outages.disk_is_full() or (outcome.exit_code and (disk_was_full or outages.found_no_room(outcome.log))):
            raise outages.no_room()
        result = Result(
            problem=_problem(job, outcome),
            seconds=outcome.seconds,
            peak_memory_mb=outcome.peak_memory_mb,
            sandboxed=sandbox.isolates,
            packages=pins_of(environment) if environment else [],
        )

        def stored() -> Result:
            whole = _with_outputs(job, result, folder)
            return replace(whole, log=log.finish(outcome.log, whole.outputs.values()))

        result = outages.patiently(stored, should_stop=should_stop, holds_disk=True)
    # In a pipeline, a program can be killed and the command still exit with 0.
    if result.problem and outcome.exit_code == 0 and outcome.memory_ran_out:
        raise Killed(outcome)
    return replace(result, problem=f"{absent} {result.problem}") if absent and result.problem else result


def _lay_out(job: Job, folder: Path) -> None:
    wanted = job.commit.asks.assets
    assets = {asset.name: asset for asset in job.benchmark.assets.filter(name__in=wanted)}
    if missing := [name for name in wanted if name not in assets]:
        advice = "Add it with `shoal asset add`, then run the job again."
        raise job_config.BadAsks(
            f"{job_config.NAME} names {some(missing)}, and the benchmark has no such asset. {advice}"
        )
    cache.lay_out(((f"{name}/{asset.filename}", asset.digest) for name, asset in assets.items()), folder / "assets")
    cache.lay_out(((file.name, file.digest) for file in job.verifier.public_files()), folder / "data")
    cache.make_readable_folder(folder / "output")


def _command(job: Job, sandbox: Sandbox, folder: Path, environment: Path | None) -> Command:
    code = Mount(folder / "code", "/code", writable=True)
    named = {
        "SHOAL_DATA": Mount(folder / "data", "/data"),
        "SHOAL_ASSETS": Mount(folder / "assets", "/assets"),
        "SHOAL_OUTPUT": Mount(folder / "output", "/output", writable=True),
        **({"SHOAL_APP": Mount(folder / "app", "/app", writable=True)} if job.verifier.spec.job.app else {}),
        **({"PYTHONPATH": Mount(environment, "/packages")} if environment else {}),
    }
    if "SHOAL_APP" in named:
        link_data(
            folder / "data", sandbox.locate(named["SHOAL_DATA"]), folder / "app", but=job.verifier.spec.job.outputs
        )
    threads = dict.fromkeys(THREAD_VARIABLES, str(job.needs_cores)) if job.needs_cores else {}
    return Command(
        argv=["sh", "-c", "--", job.run],
        cwd=sandbox.locate(code),
        mounts=[code, *named.values()],
        env={name: sandbox.locate(mount) for name, mount in named.items()} | threads,
        limits=Limits(job.grant.timeout_s, job.grant.memory_mb, disk_mb=limits.JOB_DISK_MB, log_bytes=limits.LOG_BYTES),
        hidden=isolation.hidden_paths(),
    )


def _problem(job: Job, outcome: Outcome) -> str:
    match outcome.ending:
        case Ending.TIME:
            return f"The job was stopped at its time limit of {job.grant.timeout_s:g} s."
        case Ending.MEMORY:
            files = outcome.files_in_memory_mb
            share = f" It kept {files:,} MB in files that are held in memory, as in /tmp and /dev/shm." if files else ""
            return f"The job was stopped at its memory limit of {job.grant.memory_mb:,} MB.{share}"
        case Ending.PROCESSES:
            return "The job was stopped for starting too many processes."
        case Ending.DISK:
            return f"The job was stopped for writing more than {limits.JOB_DISK_MB:,} MB."
    if not (status := outcome.exit_code):
        return ""
    number = status - 128  # A shell reports a signal as 128 plus its number.
    killed = f" ({signal.strsignal(number)})" if 0 < number < 32 else ""
    return f"`{clipped(job.run)}` exited with status {status}{killed}. The log has its last words."


def _with_outputs(job: Job, result: Result, folder: Path) -> Result:
    try:
        if job.origin == Origin.EXPLORATORY:  # What it wrote before a failure may be just what its author wants.
            return replace(result, outputs=outputs.store_all(folder / "output"))
        if result.problem:
            return result
        left = outputs.store_declared([folder / "output", folder / "app"], job.verifier.spec, folder / "code")
        return replace(result, outputs=left)
    except OutputError as error:
        return replace(result, problem=result.problem or str(error))
