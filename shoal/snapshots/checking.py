"""`shoal snapshot --check`: do a folder's files, figures, outputs and commits agree with each other?

Only what is read back is compared, never how it is laid out, so a later release can check an earlier one's folder.
"""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from pydantic import ValidationError

from shoal.client import ShoalError
from shoal.core.spreadsheets import inert
from shoal.snapshots import bundle, checksums, layout, sheets
from shoal.snapshots.contents import FORMAT, Contents, Receipt, Receipts
from shoal.snapshots.reading import first_fault
from verifiers.text import quoted, some_quoted

_REQUIRED = ("index.html", layout.CONTENTS, layout.LEADERBOARD, layout.BUNDLE, layout.CITATION, layout.CRATE)


@dataclass
class Report:
    # The digest of SHA256SUMS, and so of the whole folder.
    digest: str
    files: int = 0
    checks: int = 0
    # How many checks had their outputs scored again.
    scored: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check(folder: Path, *, score: bool = True, trust_code: bool = False) -> Report:
    """Raises ShoalError if it cannot tell."""
    if not any((folder / name).is_file() for name in (layout.CHECKSUMS, layout.CONTENTS)):
        raise ShoalError(f"{folder} is no snapshot: it has no {layout.CONTENTS}.", code="no_snapshot")
    if not (folder / layout.CHECKSUMS).is_file():
        return Report("", problems=[f"{layout.CHECKSUMS} is missing."])
    report = Report(checksums.digest_of(folder / layout.CHECKSUMS))
    try:
        listed = checksums.read(folder)
        found = _digests(folder, listed)
        report.files = len(listed)
        report.problems += _of_files(listed, found)
        if others := [name for name in _others(folder, listed) if not name.startswith(".git/")]:
            report.notes.append(f"These are no part of the snapshot, and were not checked: {some_quoted(others)}.")
        contents = _contents(folder, found)
        checks = dict.fromkeys(row.check for row in contents.rows if row.check)
        receipts = {check: _receipt(folder, found, check) for check in checks}
    except ShoalError as error:
        if error.code != "damaged":
            raise
        report.problems.append(error.detail)
        return report
    report.checks = len(receipts)
    report.problems += _of_rows(contents, receipts)
    report.problems += _of_sheets(folder, found, contents)
    report.problems += _of_content(found, contents, receipts)
    report.problems += _of_commits(folder, contents, receipts) if layout.BUNDLE in found else []
    if contents.holds_key and score and not report.problems:
        from shoal.snapshots.rescoring import differences  # It loads numpy.

        report.problems += differences(folder, contents, receipts, trust_code=trust_code)
        report.scored = len(receipts)
    elif not report.problems:
        why = "as asked" if contents.holds_key else "as the folder holds no key"
        report.notes += filter(None, [f"No output was scored again, {why}.", contents.files_left_out])
    return report


def is_untouched(folder: Path, slug: str) -> bool:
    """Whether it is a snapshot of that benchmark, with nothing added or edited."""
    try:
        found = _digests(folder, listed := checksums.read(folder))
        return found == listed and not _others(folder, listed) and _contents(folder, found).benchmark.slug == slug
    except (OSError, ShoalError):
        return False


def _digests(folder: Path, listed: dict[str, str]) -> dict[str, str]:
    """Of those that are plain files inside the folder. No other is ever read."""
    paths = {name: folder.resolve() / name for name in listed}
    return {
        name: checksums.digest_of(path) for name, path in paths.items() if path.is_file() and path.resolve() == path
    }


def _others(folder: Path, listed: dict[str, str]) -> list[str]:
    return [name for name in checksums.files_in(folder) if name not in listed and name != layout.CHECKSUMS]


def _of_files(listed: dict[str, str], found: dict[str, str]) -> Iterator[str]:
    yield from (f"{layout.CHECKSUMS} does not list {name}." for name in _REQUIRED if name not in listed)
    for name, digest in listed.items():
        if name not in found:
            yield f"{name} is missing, or is not a plain file."
        elif found[name] != digest:
            yield f"{name} has changed: its digest is not the one in {layout.CHECKSUMS}."


def _json(folder: Path, found: dict[str, str], name: str) -> object:
    if name not in found:
        raise ShoalError(f"Without {name}, the rest cannot be checked.", code="damaged")
    try:
        return json.loads((folder / name).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ShoalError(f"{name} is not JSON: {error}.", code="damaged") from None


def _contents(folder: Path, found: dict[str, str]) -> Contents:
    document = _json(folder, found, layout.CONTENTS)
    if isinstance(document, dict) and isinstance(made := document.get("format"), int) and made > FORMAT:
        detail = (
            f"This snapshot is of format {made}, and this release of Shoal reads up to {FORMAT}. Install a later one."
        )
        raise ShoalError(detail, code="version")
    try:
        return Contents.model_validate(document)
    except ValidationError as error:
        raise ShoalError(f"{layout.CONTENTS} cannot be read. {first_fault(error)}", code="damaged") from None


def _receipt(folder: Path, found: dict[str, str], check: int) -> Receipt:
    try:
        return Receipt.model_validate(_json(folder, found, layout.receipt(check)))
    except ValidationError as error:
        raise ShoalError(f"{layout.receipt(check)} cannot be read. {first_fault(error)}", code="damaged") from None


def _of_rows(contents: Contents, receipts: Receipts) -> Iterator[str]:
    verifier = contents.benchmark.verifier
    for row in contents.rows:
        if row.check is None or row.commit is None:
            if row.kind != "reference":
                yield f"{quoted(row.name)} is on the leaderboard with no check or no commit."
            continue
        receipt = receipts[row.check]
        pairs = {
            "check": (row.check, receipt.check),
            "score": (row.score, receipt.score),
            "verdict": (row.verdict, receipt.verdict),
            "verifier": (verifier.digest, receipt.verifier.digest),
        }
        for what, (shown, received) in pairs.items():
            if shown != received:
                yield f"The {what} of {quoted(row.name)} is {shown}, but {layout.receipt(row.check)} has {received}."


def _of_sheets(folder: Path, found: dict[str, str], contents: Contents) -> Iterator[str]:
    for name, records in sheets.sheets(contents).items():
        if name not in found:
            yield f"{name} could not be compared with {layout.CONTENTS}."
            continue
        try:
            with (folder / name).open(encoding="utf-8-sig", newline="") as file:
                lines = list(csv.DictReader(file))
        except (ValueError, csv.Error) as error:
            yield f"{name} is not CSV: {error}."
            continue
        for number, (line, record) in enumerate(zip_longest(lines, records), 1):
            if line is None or record is None:
                yield f"{name} has {len(lines):,} rows, and {layout.CONTENTS} has {len(records):,}."
                break
            cells = {inert(column): "" if value is None else str(inert(value)) for column, value in record.items()}
            for column, cell in line.items():
                if cell != (expected := cells.get(column)):
                    yield (
                        f"Row {number} of {name} has {quoted(cell)} as {quoted(column)}, "
                        f"but {layout.CONTENTS} has {quoted(expected)}."
                    )


def _of_content(found: dict[str, str], contents: Contents, receipts: Receipts) -> Iterator[str]:
    """The data, the key and the outputs."""
    if contents.files_left_out:
        return
    for file in contents.files:
        if found.get(name := f"{layout.BENCHMARK}/{file.path}") != file.digest:
            yield f"{name} is not the file that the verifier had."
    data = {file.path: file.digest for file in contents.files if file.path.startswith("data/")}
    for check, receipt in receipts.items():
        if receipt.job.data != data:
            yield f"{layout.receipt(check)} names other public data than the folder holds."
        for output, digest in receipt.outputs.items():
            if found.get(name := f"{layout.outputs(check)}/{output}") != digest:
                yield f"{name} is not the output that check {check} scored."


def _of_commits(folder: Path, contents: Contents, receipts: Receipts) -> Iterator[str]:
    try:
        held = bundle.read(folder / layout.BUNDLE, contents.benchmark.job.run)
    except bundle.Damaged as error:
        yield f"{layout.BUNDLE} is damaged: {error}"
        return
    for branch in sorted(contents.branches.keys() | held.branches.keys()):
        if (commit := held.branches.get(branch)) != (recorded := contents.branches.get(branch)):
            yield (
                f"In {layout.BUNDLE}, {quoted(branch)} is at {commit or 'no commit'}, "
                f"and should be at {recorded or 'none'}."
            )
    named = [(row.commit, row.check) for row in contents.rows if row.commit and row.check]
    for commit, check in dict.fromkeys([*named, *((receipt.commit, check) for check, receipt in receipts.items())]):
        if commit not in held.trees:
            yield f"The commit {commit}, of check {check}, is on no branch of {layout.BUNDLE}."
        elif held.trees[commit].get(receipts[check].method) != receipts[check].tree:
            yield f"The commit {commit} does not have the tree that check {check} is of."
