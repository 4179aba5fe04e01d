"""`shoal verify`: the check that a server would make, with no server."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shoal.cli.terminal import figure, note, print_json, print_table, say, score_of, span

if TYPE_CHECKING:
    from verifiers.results.check import Scored

EXIT_STATUS = {"passed": 0, "failed": 1, "invalid": 3, "error": 4}

_MET = {True: "met", False: "not met", None: "open"}


def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The benchmark folder, with its evaluator/.")],
    outputs: Annotated[
        Path, typer.Argument(metavar="OUTPUTS", help="A folder of outputs, or the one output under any name.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the check as JSON.")] = False,
) -> None:
    """Check outputs against a benchmark folder, with no server. Exits 0 passed, 1 failed, 3 invalid, 4 error.

    A script verifier's command runs as you, outside any sandbox.
    """
    scored = _scored(folder, outputs)
    document = scored.check.model_dump(mode="json")
    if scored.check.score is not None:
        from verifiers.results.compare import caveat

        document["caveat"] = caveat(scored.check.interval)
    (print_json if as_json else print_check)(document)
    # Whoever holds the folder holds the key, so the details are theirs to see.
    if scored.check.verdict == "error" and scored.private:
        note(scored.private)
    raise typer.Exit(EXIT_STATUS[scored.check.verdict])


def _scored(folder: Path, outputs: Path) -> "Scored":
    from verifiers import scoring
    from verifiers.benchmark.digests import verifier_digest
    from verifiers.benchmark.folder import check_entries, scan
    from verifiers.benchmark.spec import load
    from verifiers.confirmation import passes
    from verifiers.errors import BenchmarkError, InvalidOutputs
    from verifiers.readers.outputs import name_for, require_the_output
    from verifiers.results.check import Check, Scored

    digest = None
    try:
        spec, entries = load(folder), scan(folder)
        if not check_entries(spec, entries):
            raise BenchmarkError(f"The benchmark is awaiting data. Run: shoal benchmark prepare {folder}")
        digest = verifier_digest(spec, entries)
        controls = scoring.measure_controls(spec, folder, for_verdicts=True)
        if outputs.is_dir():
            with tempfile.TemporaryDirectory(prefix="shoal-verify-") as work:
                scored = scoring.score(spec, folder, outputs, Path(work) / "scratch", controls)
        else:
            require_the_output(outputs, spec.job.outputs)
            name = name_for(outputs.name, spec.job.outputs, spec.read_by_content)
            scored = scoring.score_copies(spec, folder, {name: outputs}, controls)
        scored = passes.on_a_fresh_budget(spec, scored, controls)
    except InvalidOutputs as invalid:
        scored = Scored(check=Check.invalid(invalid.problems))
    except (BenchmarkError, OSError) as error:
        scored = Scored(check=Check.error(str(error)))
    if digest is None:
        return scored
    return scored.model_copy(update={"check": scored.check.stamped(version=None, digest=digest)})


def print_check(check_json: dict[str, Any]) -> None:
    """Print a check, from this command or from the API, for a person to read."""
    score = check_json.get("score")
    say(check_json["verdict"].capitalize() + ("" if score is None else f", score {score_of(check_json)}"))
    if check_json.get("pass_confirmed"):
        say("The pass holds on the sealed part.")
    if interval := check_json.get("interval"):
        say(f"95 % interval {span(interval)}, over {interval['units']:,} perturbations")
    if check_json.get("caveat"):
        say(check_json["caveat"])
    for title, key in (("Problem", "problems"), ("Warning", "warnings")):
        for sentence in check_json.get(key) or []:
            say(f"{title}: {sentence}")
    for rows in (_criteria_rows(check_json), _quantity_rows(check_json)):
        if len(rows) > 1:
            say()
            print_table(rows)
    if versus := check_json.get("versus_main"):
        interval = f"95 % interval {versus['low']:+.4g} to {versus['high']:+.4g}"
        say(f"\nAgainst main: {versus['verdict']}, {versus['delta']:+.4g} ({interval})")
    verifier = check_json.get("verifier") or {}
    if verifier.get("digest"):
        say(f"\nVerifier {'v' + str(verifier['version']) + ' ' if verifier.get('version') else ''}{verifier['digest']}")


def _criteria_rows(check: dict[str, Any]) -> list[list[str]]:
    rows = [
        [row["name"], row["role"], figure(row["value"]), row.get("bound", ""), _MET[row["met"]]]
        for row in check.get("criteria") or []
    ]
    return [["Criterion", "Role", "Value", "Bound", "Result"], *rows]


def _quantity_rows(check: dict[str, Any]) -> list[list[str]]:
    quantities = check.get("quantities") or {}
    columns = [("Value", quantities), *([("Rescaled", check["rescaled"])] if check.get("rescaled") else [])]
    columns += [group for groups in (check.get("groups") or {}).values() for group in groups.items()]
    rows = [[name, *(figure(values.get(name)) for _, values in columns)] for name in quantities]
    return [["Quantity", *(title for title, _ in columns)], *rows]
