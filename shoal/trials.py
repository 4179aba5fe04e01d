"""A trial: run code on a benchmark folder's public data as a job would run, and score what it leaves. No server."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from shoal import limits
from shoal.sandbox import Command, Ending, Limits, Mount, Outcome, Sandbox, remove_tree
from verifiers import scoring
from verifiers.check import Controls, Scored
from verifiers.errors import InvalidOutputs
from verifiers.folder import Entry
from verifiers.spec import Spec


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


def run_trial(
    *,
    spec: Spec,
    folder: Path,
    entries: Iterable[Entry],
    controls: Controls,
    code: dict[str, Path],
    sandbox: Sandbox,
    command: str | None = None,
    on_log: Callable[[bytes], None] | None = None,
) -> Trial:
    """`code` is the working tree's files by name. They are copied, and `folder` is left as it is."""
    work, command = Path(tempfile.mkdtemp(prefix="shoal-trial-")), command or spec.job.run
    try:
        work.chmod(0o755)
        _lay_out(code, work / "code", link=False)
        # Only a sandbox keeps the job from writing through a link to the original.
        _lay_out(files_under("data", folder, entries), work / "data", link=sandbox.isolates)
        for empty in ("assets", "output"):
            _lay_out({}, work / empty, link=False)
        outcome = sandbox.start(_command(spec, command, sandbox, work, folder)).wait(on_log=on_log)
        problem = _problem(spec, command, outcome, work / "output")
        scored = None if problem else scoring.score(spec, folder, work / "output", work / "scratch", controls)
        return Trial(problem, scored, outcome.log.decode(errors="replace"), outcome.seconds, outcome.peak_memory_mb)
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


def _command(spec: Spec, command: str, sandbox: Sandbox, work: Path, folder: Path) -> Command:
    code = Mount(work / "code", "/code", writable=True)
    named = {
        "SHOAL_DATA": Mount(work / "data", "/data"),
        "SHOAL_ASSETS": Mount(work / "assets", "/assets"),
        "SHOAL_OUTPUT": Mount(work / "output", "/output", writable=True),
    }
    return Command(
        argv=["sh", "-c", "--", command],
        cwd=sandbox.locate(code),
        mounts=[code, *named.values()],
        env={name: sandbox.locate(mount) for name, mount in named.items()},
        limits=Limits(spec.job.timeout_s, spec.job.memory_mb, disk_mb=limits.JOB_DISK_MB, log_bytes=limits.LOG_BYTES),
        hidden=[folder.resolve()],
    )


def _problem(spec: Spec, command: str, outcome: Outcome, output: Path) -> str:
    if outcome.ending is Ending.BROKEN:
        return "The sandbox did not start."
    if outcome.ending is not Ending.EXITED:
        amounts = {Ending.TIME: f" of {spec.job.timeout_s:g} s", Ending.MEMORY: f" of {spec.job.memory_mb:,} MB"}
        return f"The job was stopped at its {outcome.ending} limit{amounts.get(outcome.ending, '')}."
    if outcome.exit_code:
        return f"`{command}` exited with status {outcome.exit_code}."
    try:
        scoring.find_outputs(output, spec.job.outputs, spec.verifier.read_by_content(spec.job.outputs))
    except InvalidOutputs as invalid:
        return str(invalid)
    return ""
