"""Code outside the kinds asks a kind for a fact or a capability, and never which kind it is."""

import re
from pathlib import Path

import pytest

from verifiers.benchmark.registry import KINDS
from verifiers.output_format import Layout
from verifiers.validating import validate

ROOT = Path(__file__).parents[3]
HOMES = (ROOT / "verifiers/kinds", ROOT / "shoal/authoring/making/kinds")

NAME = f"(?:{'|'.join(KINDS)})"
WAYS_TO_ASK = re.compile(
    "|".join(
        [
            rf"kinds(\.| import [\w, ]*){NAME}\b",
            rf"""(kind (==|!=|in|not in)|case) [(\[{{]?["']{NAME}["']""",
            r"""(KINDS\[|kinds\.load\()["']""",
            rf"\bKind\.{NAME.upper()}\b",
            r"isinstance\(.*Settings\b",
            r"(getattr|hasattr|isinstance)\([\w.]*spec\.verifier,",
        ]
    )
)


def test_no_line_outside_the_kinds_asks_which_kind_it_has():
    files = [*ROOT.glob("shoal/**/*.py"), *ROOT.glob("verifiers/**/*.py"), *ROOT.glob("templates/**/*.*")]
    asking = [
        f"{path.relative_to(ROOT)}: {line.strip()}"
        for path in files
        if not any(map(path.is_relative_to, HOMES))
        for line in path.read_text().splitlines()
        if WAYS_TO_ASK.search(line)
    ]
    assert asking == []


@pytest.mark.parametrize(
    "line",
    [
        "from verifiers.kinds.cells.settings import Settings",
        "from verifiers.kinds import base, table",
        '{% if spec.verifier.kind == "script" %}',
        'if layout.kind in ("rowwise", "cells"):',
        'isinstance(table, KINDS["cells"])',
        "isinstance(table, ProfileSettings)",
        "if kind is Kind.CELLS:",
        'getattr(benchmark.spec.verifier, "regimes", None)',
    ],
)
def test_each_way_of_asking_is_noticed(line):
    assert WAYS_TO_ASK.search(line)


def test_outputs_for_a_kind_of_a_newer_server_are_left_unchecked(tmp_path):
    (tmp_path / "answer.csv").touch()
    layout = Layout(kind="later", outputs=["answer.csv"], public={"rows": "data/rows.csv"})
    assert validate(layout, tmp_path, tmp_path).result == "unchecked"
