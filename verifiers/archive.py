"""Archived submissions: a verifier must still give them what they once got."""

from collections.abc import Callable
from pathlib import Path

from verifiers import scoring
from verifiers.benchmark.folder import Entry
from verifiers.benchmark.gates import Archived
from verifiers.benchmark.spec import Spec
from verifiers.confirmation import passes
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


def judge(
    archived: Archived,
    spec: Spec,
    controls: Controls,
    measure: Callable[[Spec], Controls],
    score: Callable[[Spec, Controls], Scored],
) -> str | None:
    """The same, for outputs that `score` checks. Under the default split, figures of the whole key will do as well."""
    sentence = mismatch(archived, passes.on_a_fresh_budget(spec, score(spec, controls), controls))
    if sentence and controls.sealed and not (whole := spec.on_the_whole_key()).sealed:
        return mismatch(archived, score(whole, measure(whole))) and sentence
    return sentence


def mismatches(spec: Spec, folder: Path, entries: list[Entry], controls: Controls) -> list[str]:
    """Score each archived submission of a folder here, with no sandbox."""
    found = []
    for archived in spec.archived:
        paths = archived.files(spec.job.outputs, [entry.path for entry in entries])
        files = {name: folder / path for name, path in paths.items()}
        found.append(_judge_here(archived, spec, folder, files, controls))
    return [sentence for sentence in found if sentence]


def _judge_here(archived: Archived, spec: Spec, folder: Path, files: dict[str, Path], controls: Controls) -> str | None:
    return judge(
        archived,
        spec,
        controls,
        lambda each: scoring.measure_controls(each, folder),
        lambda each, measured: scoring.score_copies(each, folder, files, measured),
    )
