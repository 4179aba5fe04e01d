"""A dry run: code from a benchmark's folder runs as a server would run it, and what it leaves is scored."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from shoal.methods import layout
from shoal.runner.backends.local import Local
from shoal.runner.errors import InstallerFailed, Refused
from shoal.runner.folders import empty_folders, lay_out
from shoal.runner.images.own_machine import OwnImages
from shoal.runner.outputs import gather
from shoal.runner.running import run_tree
from shoal.sandbox import Broken, Killed
from verifiers import scoring
from verifiers.benchmark.folder import Entry
from verifiers.benchmark.spec import Spec
from verifiers.confirmation import passes
from verifiers.results.check import Controls, Scored


@dataclass(frozen=True)
class DryRun:
    """Either `problem` says why the job failed, or `scored` is the result of its `outputs`."""

    problem: str
    outputs: Path
    scored: Scored | None = None
    log: str = ""
    seconds: float = 0
    peak_memory_mb: int = 0
    # Those that its shoal.toml names. It ran without them, as only a server has assets.
    assets: tuple[str, ...] = ()


def files_under(top: str, folder: Path, entries: Iterable[Entry]) -> dict[str, Path]:
    """The files of the benchmark's folder `top`, by their names within it."""
    inside = (entry.path for entry in entries if entry.path.startswith(f"{top}/"))
    return {path.removeprefix(f"{top}/"): folder / path for path in inside}


@contextmanager
def dry_run(
    *,
    spec: Spec,
    folder: Path,
    entries: Iterable[Entry],
    controls: Controls,
    code: dict[str, Path],
    backend: Local,
    method: str | None = None,
    command: str | None = None,
    seed: int = 0,
) -> Iterator[DryRun]:
    """`code` is the tree's files by name, and `method` by default its first. The outputs last until the block ends."""
    job, assets = spec.job.model_copy(update={"run": command or spec.job.run}), list[str]()
    found = layout.among(code, job.run)
    method = found.names[0] if method is None else method
    with empty_folders() as folders:
        lay_out({name: path for name, path in code.items() if found.shows(name, method)}, folders.code)
        lay_out(files_under("data", folder, entries), folders.data, link=backend.sandbox.isolates)
        left, scratch = folders.code.with_name("left"), folders.code.with_name("scratch")
        try:
            run = run_tree(
                job,
                folders,
                backend,
                method=method,
                by_content=spec.read_by_content,
                bring_assets=assets.extend,
                bring_image=OwnImages(folders.data, backend.environments).find,
                seed=seed,
            )
        except (Refused, InstallerFailed, Killed, Broken) as error:
            yield DryRun(str(error), left)
            return
        gather(run.outputs, left)
        scored = None if run.problem else scoring.score(spec, folder, left, scratch, controls)
        scored = scored and passes.on_a_fresh_budget(spec, scored, controls)
        outcome = run.report.outcome
        log = outcome.log.decode(errors="replace")
        yield DryRun(run.problem, left, scored, log, outcome.seconds, outcome.peak_memory_mb, tuple(assets))
