"""Archived submissions: a verifier must still give them what they once got."""

from pathlib import Path

from verifiers import scoring
from verifiers.benchmark.folder import Entry
from verifiers.benchmark.gates import Archived
from verifiers.benchmark.spec import Spec
from verifiers.results.check import Controls, Scored
from verifiers.text import joined


def mismatch(archived: Archived, scored: Scored) -> str | None:
    """A sentence for maintainers, or None if the check reproduces what was archived."""
    check, opening = scored.check, f"The verifier no longer reproduces {archived.outputs}:"
    if check.verdict in ("invalid", "error") and check.verdict != archived.verdict:
        return " ".join(
            [opening, f"the verdict is {check.verdict}.", *check.problems[:1], scored.private[-2000:]]
        ).strip()
    differences = [f"it {check.verdict}, but is archived as {archived.verdict}"] * (
        archived.verdict not in (None, check.verdict)
    )
    figures = [("the score", archived.score, check.score)]
    figures += [(name, value, check.quantities.get(name)) for name, value in archived.quantities.items()]
    for name, expected, found in figures:
        if expected is not None and (found is None or abs(found - expected) > archived.tolerance):
            differences.append(
                f"{name} is {'missing' if found is None else format(found, '.10g')}, not {expected:.10g}"
            )
    return f"{opening} {joined(differences)}." if differences else None


def mismatches(spec: Spec, folder: Path, entries: list[Entry], controls: Controls) -> list[str]:
    """Score each archived submission of a folder here, with no sandbox."""
    found = []
    for archived in spec.archived:
        paths = archived.files(spec.job.outputs, [entry.path for entry in entries])
        files = {name: folder / path for name, path in paths.items()}
        found.append(mismatch(archived, scoring.score_copies(spec, folder, files, controls)))
    return [sentence for sentence in found if sentence]
