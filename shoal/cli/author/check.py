"""`shoal benchmark check`: all that can be known of a folder before it is published."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shoal.cli.author.audit import audit_document, print_audit
from shoal.cli.baselines import print_baselines
from shoal.cli.failures import JOB_FAILED
from shoal.cli.options import Json
from shoal.cli.terminal import note, print_json, say
from shoal.cli.verify import EXIT_STATUS, print_check
from shoal.client import ShoalError

if TYPE_CHECKING:
    from shoal.authoring.dry_runs import DryRun

_LAST_WORDS = 15


def check(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The benchmark folder.")], as_json: Json = False
) -> None:
    """Validate a folder, score its baselines, audit it, and run and score its starter. Needs no server.

    Exits 0 ready to publish, 3 the starter's output is invalid, 4 the folder is faulty or fails its audit,
    5 the starter failed.

    A script verifier's command runs as you, outside any sandbox.
    """
    from shoal.authoring import dry_runs
    from shoal.authoring.checking import folder_problems, folder_warnings, sealing
    from shoal.runner.backends.local import Local
    from verifiers import archive, auditing, scoring
    from verifiers.audit.findings import refusal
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
        audit = auditing.audit(spec, folder, controls)
        warnings = [
            *folder_warnings.of_scoring(spec, folder, controls),
            *folder_warnings.of_criteria(spec, folder, controls),
        ]
    except BenchmarkError as error:
        raise ShoalError(f"{folder} is not ready. {error}", code="bad_benchmark") from error
    if not dry_runs.files_under("data", folder, entries):
        warnings.append("There is nothing in data/, so a job has nothing to learn from.")
    ran, backend = None, Local.of_user(folder)
    if code := dry_runs.files_under("starter", folder, entries):
        where = "in the sandbox" if backend.sandbox.isolates else "as you: no sandbox works here"
        note(f"Running the starter {where}.")
        with dry_runs.dry_run(
            spec=spec, folder=folder, entries=entries, controls=controls, code=code, backend=backend
        ) as ran:
            if ran.assets:
                warnings.append("The starter's shoal.toml names assets. It ran without them, as only a server has any.")
    else:
        warnings.append("There is nothing in starter/, so no job was run, and main will start with no code.")
    result = ran.scored.check if ran and ran.scored else None
    if result and result.verdict == "passed":
        warnings.append("The starter already passes, so passing shows no progress.")
    if ran and ran.scored and (sealed := ran.scored.sealed) and sealed.verdict in ("invalid", "error"):
        warnings.append(f"On the sealed part the starter's verdict is {sealed.verdict}, which confirms nothing.")
    refused = refusal(spec, audit)
    status = _status(ran) or (EXIT_STATUS["error"] if refused else 0)
    if as_json:
        document = {"slug": spec.slug, "kind": spec.verifier.kind, "ready": not status, "warnings": warnings}
        document |= {"sealed": bool(controls.sealed), "audit": audit_document(spec, audit)}
        document |= controls.model_dump(include={"sealed_units", "open_units", "unsealed_because"})
        starter = _starter(ran) | {"sandboxed": backend.sandbox.isolates} if ran else None
        print_json(document | {"baselines": controls.model_dump(mode="json")["results"], "starter": starter})
        raise typer.Exit(status)
    if controls.results:
        print_baselines(spec, controls, {"starter": result} if result else {})
        say()
    if ran:
        _print_run(ran)
    print_audit(spec, audit)
    say(sealing.describe(controls))
    for sentence in warnings:
        say(f"Warning: {sentence}")
    if refused:
        say(f"Not ready. {refused}")
    if _status(ran):
        say("Not ready: fix the starter first.")
    if not status:
        say(f"Ready: shoal benchmark publish {shlex.quote(str(folder))}")
    raise typer.Exit(status)


def _status(ran: "DryRun | None") -> int:
    if ran is None:
        return 0
    if ran.scored is None:
        return JOB_FAILED
    # A starter is meant to be too weak to pass.
    return 0 if (verdict := ran.scored.check.verdict) == "failed" else EXIT_STATUS[verdict]


def _starter(ran: "DryRun") -> dict[str, Any]:
    scored = ran.scored
    measured = {"seconds": ran.seconds, "peak_memory_mb": ran.peak_memory_mb, "log": ran.log}
    result = {"check": scored and scored.check.model_dump(mode="json"), "private": scored.private if scored else ""}
    return {"problem": ran.problem, **measured, **result}


def _print_run(ran: "DryRun") -> None:
    if ran.scored is None:
        say("\n".join([f"The starter failed. {ran.problem}", *ran.log.splitlines()[-_LAST_WORDS:]]))
    else:
        say(f"The starter ran in {ran.seconds:.1f} s and {ran.peak_memory_mb:,} MB. It need not pass. Its check:")
        print_check(ran.scored.check.model_dump(mode="json"))
        if ran.scored.check.verdict == "error":
            note(ran.scored.private)
    say()
