"""Running one job in the sandbox, and storing what it leaves."""

import errno
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from shoal import isolation, limits
from shoal.files import cache, store
from shoal.git import archive
from shoal.jobs.environments import environment_for, pins_of
from shoal.jobs.logs import LiveLog
from shoal.jobs.models import Job
from shoal.jobs.requirements import BadRequirements, requirements_in
from shoal.leases import Interrupted
from shoal.sandbox import Command, Ending, Limits, Mount, Outcome, OutputError, Sandbox, open_output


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
    sandbox, log = isolation.sandbox(), LiveLog(job)

    def tick() -> bool:
        log.flush_if_due()
        return should_stop()

    with cache.scratch("job") as folder:
        if problem := job.commit.problem or _check_out(job, folder / "code"):
            return Result(problem)
        try:
            requirements = requirements_in(folder / "code")
            environment = environment_for(requirements, should_stop=should_stop) if requirements else None
        except BadRequirements as error:
            return Result(str(error))
        outcome = sandbox.start(_command(job, sandbox, folder, environment)).wait(on_log=log.add, should_stop=tick)
        if outcome.ending is Ending.STOPPED:
            raise Interrupted
        if outcome.ending is Ending.BROKEN:
            raise RuntimeError(f"The sandbox did not start: {outcome.log.decode(errors='replace')}")
        result = Result(
            problem=_problem(job, outcome),
            log=store.put_bytes(outcome.log).digest,
            seconds=outcome.seconds,
            peak_memory_mb=outcome.peak_memory_mb,
            sandboxed=sandbox.isolates,
            packages=pins_of(environment) if environment else [],
        )
        if result.problem:
            return result
        try:
            outputs = {name: _store_output(folder / "output", name) for name in job.verifier.spec.job.outputs}
        except OutputError as error:
            return replace(result, problem=str(error))
        return replace(result, outputs=outputs)


def _check_out(job: Job, folder: Path) -> str:
    folder.mkdir()
    with store.open_blob(job.commit.archive) as file:
        try:
            archive.unpack(file, folder)
        except archive.BadTree as error:
            return str(error)
        except OSError as error:
            if error.errno not in (errno.ENAMETOOLONG, errno.EEXIST):
                raise
            return f"The commit's files cannot be checked out: {error.strerror}."
    return ""


def _command(job: Job, sandbox: Sandbox, folder: Path, environment: Path | None) -> Command:
    spec = job.verifier.spec.job
    public = ((file.name, file.digest) for file in job.verifier.public_files())
    code = Mount(folder / "code", "/code", writable=True)
    data = Mount(cache.lay_out(public, folder / "data"), "/data")
    output = Mount(cache.make_readable_folder(folder / "output"), "/output", writable=True)
    mounts, variables = (
        [code, data, output],
        {"SHOAL_DATA": sandbox.locate(data), "SHOAL_OUTPUT": sandbox.locate(output)},
    )
    if environment:
        mounts.append(Mount(environment, "/packages"))
        variables["PYTHONPATH"] = sandbox.locate(mounts[-1])
    return Command(
        argv=["sh", "-c", spec.run],
        cwd=sandbox.locate(code),
        mounts=mounts,
        env=variables,
        limits=Limits(spec.timeout_s, spec.memory_mb, disk_mb=limits.JOB_DISK_MB, log_bytes=limits.LOG_BYTES),
        hidden=isolation.hidden_paths(),
    )


def _problem(job: Job, outcome: Outcome) -> str:
    spec, status = job.verifier.spec.job, outcome.exit_code
    match outcome.ending:
        case Ending.TIME:
            return f"The job was stopped at its time limit of {spec.timeout_s:g} s."
        case Ending.MEMORY:
            return f"The job was stopped at its memory limit of {spec.memory_mb:,} MB."
        case Ending.PROCESSES:
            return "The job was stopped for starting too many processes."
        case Ending.DISK:
            return f"The job was stopped for writing more than {limits.JOB_DISK_MB:,} MB."
    if not status:
        return ""
    number = -status if status < 0 else status - 128  # A shell reports a signal as 128 plus its number.
    killed = f" ({signal.strsignal(number)})" if 0 < number < 32 else ""
    return f"`{spec.run}` exited with status {status}{killed}. The log has its last words."


def _store_output(folder: Path, name: str) -> store.Blob:
    with open_output(folder, name) as file:
        size = os.fstat(file.fileno()).st_size
        if size > limits.OUTPUT_BYTES:
            raise OutputError(f"{name} has {size:,} bytes; the limit is {limits.OUTPUT_BYTES:,}.")
        return store.put(file)
