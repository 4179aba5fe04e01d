"""A trial: run code on a benchmark folder's public data as a job would run, and score what it leaves. No server."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shoal.core import limits
from shoal.runner.app_folder import left_among, left_instead, link_data
from shoal.sandbox import (
    Command,
    Ending,
    Limits,
    MissingOutput,
    Mount,
    Outcome,
    OutputError,
    Sandbox,
    Unavailable,
    choose,
    open_output,
    remove_tree,
)
from verifiers import scoring
from verifiers.benchmark.folder import Entry
from verifiers.benchmark.spec import Spec
from verifiers.errors import InvalidOutputs
from verifiers.results.check import Controls, Scored


@dataclass(frozen=True)
class Trial:
    """Either `problem` says why the job failed, or `scored` is its result."""

    problem: str
    scored: Scored | None
    log: str
    seconds: float
    peak_memory_mb: int


def files_under(top: str, folder: Path, entries: Iterable[Entry]) -> dict[str, Path]:
    """The files of the benchmark's folder `top`, by their names within it."""
    inside = (entry.path for entry in entries if entry.path.startswith(f"{top}/"))
    return {path.removeprefix(f"{top}/"): folder / path for path in inside}


def best_sandbox() -> Sandbox:
    """With none that works, the code is the maintainer's own, and runs as them."""
    try:
        return choose()
    except Unavailable:
        return choose("none")


def run_trial(**arguments: Any) -> Trial:
    """A `trial` whose outputs are not wanted."""
    with trial(**arguments) as (result, _):
        return result


@contextmanager
def trial(
    *,
    spec: Spec,
    folder: Path,
    entries: Iterable[Entry],
    controls: Controls,
    code: dict[str, Path],
    sandbox: Sandbox,
    command: str | None = None,
    env: Mapping[str, str] | None = None,
    on_log: Callable[[bytes], None] | None = None,
) -> Iterator[tuple[Trial, Path]]:
    """The result, and the folder of its outputs. `code` is the working tree's files by name, which are copied."""
    work, command = Path(tempfile.mkdtemp(prefix="shoal-trial-")), command or spec.job.run
    try:
        work.chmod(0o755)
        _lay_out(code, work / "code", link=False)
        # Only a sandbox keeps the job from writing through a link to the original.
        _lay_out(files_under("data", folder, entries), work / "data", link=sandbox.isolates)
        for empty in ("assets", "output", "app", "left"):
            _lay_out({}, work / empty, link=False)
        outcome = sandbox.start(_command(spec, command, sandbox, work, folder, env or {})).wait(on_log=on_log)
        problem = _problem(spec, command, outcome) or _gather(spec, work)
        scored = None if problem else scoring.score(spec, folder, work / "left", work / "scratch", controls)
        log = outcome.log.decode(errors="replace")
        yield Trial(problem, scored, log, outcome.seconds, outcome.peak_memory_mb), work / "left"
    finally:
        remove_tree(work)


def _lay_out(files: dict[str, Path], top: Path, *, link: bool) -> None:
    """Readable by a sandbox's user, whatever the umask."""
    top.mkdir()
    for name, source in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        mode = source.stat().st_mode
        if not (link and mode & 0o004 and _linked(source, top / name)):
            shutil.copyfile(source, top / name)
            (top / name).chmod(0o755 if mode & 0o100 else 0o644)
    for inner, _, _ in os.walk(top):
        Path(inner).chmod(0o755)


def _linked(source: Path, target: Path) -> bool:
    try:
        os.link(source.resolve(), target)
    except OSError:
        return False
    return True


def _command(spec: Spec, command: str, sandbox: Sandbox, work: Path, folder: Path, env: Mapping[str, str]) -> Command:
    code = Mount(work / "code", "/code", writable=True)
    named = {
        "SHOAL_DATA": Mount(work / "data", "/data"),
        "SHOAL_ASSETS": Mount(work / "assets", "/assets"),
        "SHOAL_OUTPUT": Mount(work / "output", "/output", writable=True),
    }
    if spec.job.app:
        named["SHOAL_APP"] = Mount(work / "app", "/app", writable=True)
        link_data(work / "data", sandbox.locate(named["SHOAL_DATA"]), work / "app", but=spec.job.outputs)
    return Command(
        argv=["sh", "-c", "--", command],
        cwd=sandbox.locate(code),
        mounts=[code, *named.values()],
        env={name: sandbox.locate(mount) for name, mount in named.items()} | dict(env),
        limits=Limits(spec.job.timeout_s, spec.job.memory_mb, disk_mb=limits.JOB_DISK_MB, log_bytes=limits.LOG_BYTES),
        hidden=[folder.resolve()],
    )


def _problem(spec: Spec, command: str, outcome: Outcome) -> str:
    if outcome.ending is Ending.BROKEN:
        return "The sandbox did not start."
    if outcome.ending is Ending.KILLED:
        cause = (
            "this machine ran out of memory" if outcome.memory_ran_out else "it got a signal that Shoal did not send"
        )
        return f"The job was killed within its limits, as {cause}."
    if outcome.ending is not Ending.EXITED:
        amounts = {Ending.TIME: f" of {spec.job.timeout_s:g} s", Ending.MEMORY: f" of {spec.job.memory_mb:,} MB"}
        return f"The job was stopped at its {outcome.ending} limit{amounts.get(outcome.ending, '')}."
    if outcome.exit_code:
        return f"`{command}` exited with status {outcome.exit_code}."
    return ""


def _gather(spec: Spec, work: Path) -> str:
    """Copy the declared outputs from wherever the job left them. Return what is wrong with them, if anything."""
    folders = [work / "output", work / "app"]
    try:
        for name, place in left_among(folders, spec.job.outputs, spec.read_by_content).items():
            (work / "left" / name).parent.mkdir(parents=True, exist_ok=True)
            with open_output(place, name) as source, (work / "left" / name).open("wb") as copy:
                shutil.copyfileobj(source, copy)
        scoring.find_outputs(work / "left", spec.job.outputs, spec.read_by_content)
    except MissingOutput as error:
        return f"{error}{left_instead(folders, work / 'code', name, spec.job.outputs)}"
    except (InvalidOutputs, OutputError) as error:
        return str(error)
    return ""
