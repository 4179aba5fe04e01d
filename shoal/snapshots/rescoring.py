"""Scoring a snapshot's outputs again, against its released key."""

import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from shoal.client import ShoalError
from shoal.snapshots import layout
from shoal.snapshots.contents import Contents, Interval, Receipts, Release, Row
from shoal.snapshots.reading import first_fault
from shoal.snapshots.verifier import asker
from verifiers.benchmark.digests import verifier_digest
from verifiers.benchmark.folder import Entry
from verifiers.benchmark.spec import Spec
from verifiers.results import check as results
from verifiers.results import coarse
from verifiers.text import quoted

Result = results.Check | results.ControlResult
Figures = dict[str, float | None]


def differences(folder: Path, contents: Contents, receipts: Receipts, *, trust_code: bool) -> list[str]:
    """The files must have been held against their digests. The verifier gets copies of those, and sees no others."""
    assert contents.release is not None
    spec = _spec(contents, contents.release)
    entries = [Entry(**file.model_dump()) for file in contents.files]
    if verifier_digest(spec, entries) != contents.benchmark.verifier.digest:
        return ["The key, the data or the settings are not those of the verifier that the receipts name."]
    ask = asker(spec, trust_code=trust_code)
    with tempfile.TemporaryDirectory(prefix="shoal-rescoring-") as work:
        inputs = Path(work) / "input"
        _copy(folder / layout.BENCHMARK, inputs / "benchmark", ((each.path, each.executable) for each in entries))
        if (controls := (reply := ask(inputs, None, 1)).controls) is None:
            raise ShoalError(f"The verifier could not read the key. {reply.problem}", code="verifier")
        is_coarse = coarse.rounds(spec, controls)
        problems = list(_of_controls(contents, coarse.coarsened_controls(controls) if is_coarse else controls))
        for check, receipt in receipts.items():
            shutil.rmtree(inputs / "outputs", ignore_errors=True)
            _copy(folder / layout.outputs(check), inputs / "outputs", ((name, False) for name in receipt.outputs))
            reply = ask(inputs, controls, len(receipt.job.seeds) or 1)
            if (scored := reply.scored) is None or scored.check.verdict == "error":
                why = scored.private or " ".join(scored.check.problems) if scored else reply.problem
                raise ShoalError(f"The verifier gave no verdict on check {check}. {why}", code="verifier")
            scored = coarse.coarsened(scored) if is_coarse else scored
            for row in (row for row in contents.rows if row.check == check):
                problems += _of_row(contents, row, scored)
    return problems


def _spec(contents: Contents, release: Release) -> Spec:
    advice = f"Shoal {contents.shoal} made the snapshot. Check with that, or pass --no-scoring."
    try:
        spec = Spec.model_validate(release.settings)
    except ValidationError as error:
        raise ShoalError(
            f"The verifier's settings cannot be read. {first_fault(error)} {advice}", code="version"
        ) from None
    if spec.verifier.revision != release.revision:
        revisions = (
            f"revision {release.revision} of the kind {spec.verifier.kind}, and this is {spec.verifier.revision}"
        )
        raise ShoalError(f"The scores are by {revisions}. {advice}", code="version")
    return spec


def _copy(source: Path, target: Path, files: Iterable[tuple[str, bool]]) -> None:
    """An archive may have lost the files' modes, and a sandbox reads them as another user."""
    target.mkdir(parents=True)
    for name, executable in files:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name).chmod(0o755 if executable else 0o644)
    for folder in (target, *(path for path in target.rglob("*") if path.is_dir())):
        folder.chmod(0o755)


def _of_controls(contents: Contents, controls: results.Controls) -> Iterator[str]:
    for row in contents.rows:
        if row.kind == "reference" and row.recomputed:
            if (again := controls.results.get(row.name)) is None:
                yield f"The verifier has no control named {quoted(row.name)}."
                continue
            yield from _compared(row.name, _figures(row), _figures(again))
            yield from _of_sealed_part(
                contents, row, controls.sealed.results.get(row.name) if controls.sealed else None
            )


def _of_row(contents: Contents, row: Row, scored: results.Scored) -> Iterator[str]:
    verdict = scored.check.verdict
    # The server fails a pass that did not hold on the sealed part, by an error budget that only it knows.
    if verdict != row.verdict and not (scored.sealed and (verdict, row.verdict) == ("passed", "failed")):
        yield " ".join([f"Scored again, {quoted(row.name)} is {verdict}, not {row.verdict}.", *scored.check.problems])
    if verdict != "invalid":
        yield from _compared(row.name, _figures(row), _figures(scored.check))
        yield from _of_sealed_part(contents, row, scored.sealed)


def _of_sealed_part(contents: Contents, row: Row, again: Result | None) -> Iterator[str]:
    """A route that moved on after the reveal has another result there, whose outputs the folder lacks."""
    for final in contents.final.results if contents.final else ():
        is_same = (final.kind, final.name, final.open_score) == (row.kind, row.name, row.score)
        if is_same and row.route in (None, final.route) and (final.method or row.method) == row.method:
            shown: Figures = {"sealed score": final.sealed_score, **_ends(final.sealed_interval, "sealed ")}
            found = {"sealed score": again.score, **_ends(again.interval, "sealed ")} if again else {}
            yield from _compared(row.name, shown, found)


def _figures(result: Row | Result) -> Figures:
    figures: Figures = {"score": result.score, **_ends(result.interval)}
    figures |= {f"quantity {name}": value for name, value in result.quantities.items()}
    figures |= {f"rescaled {name}": value for name, value in result.rescaled.items()}
    for column, groups in result.groups.items():
        for group, quantities in groups.items():
            figures |= {f"{name} where {column} is {group}": value for name, value in quantities.items()}
    return figures


def _ends(interval: Interval | results.Interval | None, part: str = "") -> Figures:
    return {f"{part}interval's low end": interval.low, f"{part}interval's high end": interval.high} if interval else {}


def _compared(name: str, shown: Figures, found: Figures) -> Iterator[str]:
    """The first difference alone. Another machine may round sums differently."""
    for what in shown | found:
        was, now = shown.get(what), found.get(what)
        if was != now and (was is None or now is None or not math.isclose(was, now, rel_tol=1e-6, abs_tol=1e-9)):
            yield f"Scored again, the {what} of {quoted(name)} is {now}, not {was}."
            return
