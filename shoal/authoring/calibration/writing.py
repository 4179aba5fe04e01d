"""Writing a calibration into its folder: the card, the figures and, to freeze them, the criteria."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import tomlkit

from shoal.authoring import editing_toml
from shoal.authoring.calibration import card
from shoal.authoring.calibration.report import FILE, Calibration, Finding, limits_of
from verifiers.benchmark.spec import RELATIONS
from verifiers.errors import BenchmarkError, Unreadable
from verifiers.readers.decoding import decode


def record(folder: Path, calibration: Calibration) -> None:
    """Raises BenchmarkError."""
    path = folder / "CARD.md"
    try:
        before = path.read_bytes() if path.exists() else b""
        text = card.with_section(decode(before, path.name, unicode_only=True), calibration)
        _replace(path, text.replace("\n", "\r\n") if b"\r\n" in before else text)
        _replace(folder / FILE, calibration.model_dump_json(indent=2) + "\n")
    except Unreadable as error:
        raise BenchmarkError(str(error)) from None
    except OSError as error:
        raise BenchmarkError(f"The calibration cannot be written to {folder}: {error.strerror}.") from error


def _replace(path: Path, text: str) -> None:
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".editing-") as scratch:
        draft = Path(scratch) / path.name
        draft.write_bytes(text.encode())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def freeze(folder: Path, calibration: Calibration) -> bool:
    """Write bounds, roles and chance into benchmark.toml. Returns whether it changed. Raises BenchmarkError."""
    if not calibration.gap:
        raise BenchmarkError("There is no gap, so there is nothing to freeze.")
    return editing_toml.edit(folder, lambda document: _freeze(document, calibration.findings))


def _freeze(document: tomlkit.TOMLDocument, findings: list[Finding]) -> None:
    places = [each.target.criterion for each in findings]
    entries: Any = document.get("criteria", [])
    originals = [entry.unwrap() for entry in entries]
    for number, finding in enumerate(findings):
        target, place = finding.target, finding.target.criterion
        if place is None:
            if finding.outcome == "required":
                editing_toml.append(
                    document, "criteria", {"name": target.name, "quantity": target.quantity} | _keys(finding)
                )
            continue
        if finding.outcome == "kept":
            continue
        # A criterion of several groups becomes one for each, since each has its own bounds.
        entry = entries[place] if places.index(place) == number else dict(originals[place])
        if target.group and places.count(place) > 1:
            entry["name"], entry["where"] = target.name, _inline(*target.group)
        keys = _keys(finding) | ({"role": finding.outcome} if entry.get("role", "required") != finding.outcome else {})
        for relation in RELATIONS if finding.outcome == "required" else ():
            if relation in entry and relation not in keys:
                del entry[relation]
        editing_toml.put(entry, keys)
        if places.index(place) != number:
            where = entry.pop("where")
            editing_toml.append(document, "criteria", entry)
            editing_toml.put(entries[-1], {"where": where}, inline=True)


def _inline(column: str, group: str) -> Any:
    table = tomlkit.inline_table()
    table[column] = group
    return table


def _keys(finding: Finding) -> dict[str, Any]:
    return limits_of(finding) | ({"chance": float(f"{finding.chance.value:.4g}")} if finding.chance else {})
