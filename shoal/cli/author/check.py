"""`shoal benchmark check`: all that can be known of a folder before it is published."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shoal.cli.baselines import print_baselines
from shoal.cli.failures import JOB_FAILED
from shoal.cli.options import Json
from shoal.cli.terminal import note, print_json, say
from shoal.cli.verify import EXIT_STATUS, print_check
from shoal.client import ShoalError

if TYPE_CHECKING:
    from shoal.authoring.folder_jobs import Trial

_LAST_WORDS = 15
# What only a server gives a job.
_UNUSED = {"requirements.txt": "install its packages", "shoal.toml": "give it the assets and limits that it asks for"}


def check(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The benchmark folder.")], as_json: Json = False
) -> None:
    """Validate a folder, score its baselines, and run and score its starter. Needs no server.

    Exits 0 ready to publish, 3 the starter's output is invalid, 4 the folder is faulty, 5 the starter failed.

    A script verifier's command runs as you, outside any sandbox.
    """
    from shoal.authoring import folder_jobs
    from shoal.authoring.checking import folder_problems, folder_warnings
    from verifiers import archive, scoring
    from verifiers.benchmark.folder import check_entries, scan
    from verifiers.benchmark.spec import load
    from verifiers.errors import BenchmarkError

    try:
        spec, entries = load(folder), scan(folder)
        if not check_entries(spec, entries):
            raise BenchmarkError(f"It is awaiting data. Run: shoal benchmark prepare {shlex.quote(str(folder))}")
        controls = scoring.measure_controls(spec, folder)
        if mismatches := archive.mismatches(spec, folder, entries, controls):
            raise BenchmarkError("\n".join(mismatches))
        folder_problems.refuse(spec, folder, entries, controls)
        warnings = [
            *folder_warnings.of_scoring(spec, folder, controls),
            *folder_warnings.of_criteria(spec, folder, controls),
        ]
    except BenchmarkError as error:
        raise ShoalError(f"{folder} is not ready. {error}", code="bad_benchmark") from error
    if not folder_jobs.files_under("data", folder, entries):
        warnings.append("There is nothing in data/, so a job has nothing to learn from.")
    trial, sandbox = None, None
    if code := folder_jobs.files_under("starter", folder, entries):
        sandbox = folder_jobs.best_sandbox()
        note(f"Running the starter {'in the sandbox' if sandbox.isolates else 'as you: no sandbox works here'}.")
        warnings += [
            f"The starter has a {name}. Only a server will {_UNUSED[name]}." for name in _UNUSED if name in code
        ]
        trial = folder_jobs.run_trial(
            spec=spec, folder=folder, entries=entries, controls=controls, code=code, sandbox=sandbox
        )
    else:
        warnings.append("There is nothing in starter/, so no job was run, and main will start with no code.")
    result = trial.scored.check if trial and trial.scored else None
    if result and result.verdict == "passed":
        warnings.append("The starter already passes, so passing shows no progress.")
    status = _status(trial)
    if as_json:
        document = {"slug": spec.slug, "kind": spec.verifier.kind, "ready": not status, "warnings": warnings}
        starter = _starter(trial) | {"sandboxed": sandbox.isolates} if trial and sandbox else None
        print_json(document | {"baselines": controls.model_dump(mode="json")["results"], "starter": starter})
        raise typer.Exit(status)
    if controls.results:
        print_baselines(spec, controls, {"starter": result} if result else {})
        say()
    if trial:
        _print_trial(trial)
    for sentence in warnings:
        say(f"Warning: {sentence}")
    say("Not ready: fix the starter first." if status else f"Ready: shoal benchmark publish {shlex.quote(str(folder))}")
    raise typer.Exit(status)


def _status(trial: "Trial | None") -> int:
    if trial is None:
        return 0
    if trial.scored is None:
        return JOB_FAILED
    # A starter is meant to be too weak to pass.
    return 0 if (verdict := trial.scored.check.verdict) == "failed" else EXIT_STATUS[verdict]


def _starter(trial: "Trial") -> dict[str, Any]:
    scored = trial.scored
    measured = {"seconds": trial.seconds, "peak_memory_mb": trial.peak_memory_mb, "log": trial.log}
    result = {"check": scored and scored.check.model_dump(mode="json"), "private": scored.private if scored else ""}
    return {"problem": trial.problem, **measured, **result}


def _print_trial(trial: "Trial") -> None:
    if trial.scored is None:
        say("\n".join([f"The starter failed. {trial.problem}", *trial.log.splitlines()[-_LAST_WORDS:]]))
    else:
        say(f"The starter ran in {trial.seconds:.1f} s and {trial.peak_memory_mb:,} MB. It need not pass. Its check:")
        print_check(trial.scored.check.model_dump(mode="json"))
        if trial.scored.check.verdict == "error":
            note(trial.scored.private)
    say()
