"""Saving an analysis: its tables, figure, record and checksums. Nothing in them depends on the time or the place."""

import hashlib
import json
import platform
import re
import tempfile
from collections.abc import Mapping
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from verifiers.analyses.composition.analysis import Analysis, headline
from verifiers.analyses.composition.figure import figure
from verifiers.analyses.composition.study import Study
from verifiers.analyses.composition.tables import TABLES
from verifiers.errors import Unreadable

FIGURE, RECORD, CHECKSUMS = "composition.svg", "analysis_record.json", "SHA256SUMS"
FILES = (*(f"{table.__name__}.tsv" for table in TABLES), FIGURE, RECORD, CHECKSUMS)


def write(study: Study, analyses: list[Analysis], inputs: Mapping[str, Path], out: Path) -> None:
    """Replace FILES in `out`, once all of them are whole. `inputs` are the files that the study was read from."""
    for path in inputs.values():
        if path.resolve() in [out.resolve() / name for name in FILES]:
            raise Unreadable(f"{path} is an input, and would be overwritten. Choose another folder.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".writing-") as scratch:
        folder = Path(scratch)
        for table in TABLES:
            with (folder / f"{table.__name__}.tsv").open("w", encoding="utf-8", newline="") as file:
                file.writelines("\t".join(map(_cell, row)) + "\n" for row in table(study, analyses))
        (folder / FIGURE).write_bytes(figure(study, analyses).encode())
        (folder / RECORD).write_bytes(json.dumps(record(study, analyses, inputs), indent=2).encode() + b"\n")
        sums = (f"{_digest(folder / name)}  {name}\n" for name in sorted(FILES) if name != CHECKSUMS)
        (folder / CHECKSUMS).write_bytes("".join(sums).encode())
        for name in FILES:
            (folder / name).replace(out / name)


def record(study: Study, analyses: list[Analysis], inputs: Mapping[str, Path]) -> dict[str, object]:
    sides = zip(study.regimes.arms, study.regimes.members(), strict=True)
    return {
        "inputs": {role: {"name": path.name, "sha256": _digest(path)} for role, path in inputs.items()},
        "policy": study.policy.model_dump(),
        "versions": {"shoal": version("shoal"), "python": platform.python_version(), "numpy": np.__version__},
        "models": study.models,
        "conditions": len(study.conditions),
        "arms": [{"name": name, "conditions": int(members.sum())} for name, members in sides],
        "metrics": [headline(study, each).model_dump() for each in analyses],
    }


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=4096, typed=True)
def _cell(value: object) -> str:
    if isinstance(value, float):
        # Adding zero turns -0 into 0.
        return "" if value != value else f"{value + 0.0:.17g}"
    if not isinstance(value, str):
        return "" if value is None else str(value)
    # A spreadsheet would run such a name as a formula.
    text = "'" + value if re.match(r"[=+@\t\r]|-(?![\d.]+$)", value) else value
    return '"' + text.replace('"', '""') + '"' if re.search(r'["\t\r\n]', text) else text
