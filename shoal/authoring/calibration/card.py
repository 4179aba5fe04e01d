"""A calibration as a section of CARD.md, with a plot in text that any Markdown viewer shows."""

import re

from shoal.authoring.calibration.report import Calibration, Finding, Interval
from verifiers.errors import BenchmarkError
from verifiers.text import clipped

# Link definitions, which no viewer shows. An HTML comment would show wherever HTML is switched off.
BEGIN = "[//]: # (Calibration begins. shoal benchmark calibrate replaces all from here to its end.)"
END = "[//]: # (Calibration ends.)"

_WIDTH, _NAME = 36, 24
_SIGNS = {"working": "+", "broken": "x", "not necessary": "~", "chance": "?"}
_LEGEND = "+ working, x broken, ~ not necessary, ? chance, = passes"


def with_section(card: str, calibration: Calibration) -> str:
    """`card` with the marked section added or replaced. Raises BenchmarkError if its marks are damaged."""
    lines, new = card.split("\n"), [BEGIN, "", *_section(calibration), "", END]
    begins, ends = ([at for at, line in enumerate(lines) if line.strip() == mark] for mark in (BEGIN, END))
    if not begins and not ends:
        return "\n".join([*([card.rstrip("\n"), ""] if card.strip() else []), *new, ""])
    if len(begins) != 1 or len(ends) != 1 or ends < begins:
        raise BenchmarkError(
            'CARD.md must have one line "Calibration begins" and, after it, one "Calibration ends". '
            "Restore them, or delete the section with both."
        )
    return "\n".join([*lines[: begins[0]], *new, *lines[ends[0] + 1 :]])


def _section(calibration: Calibration) -> list[str]:
    lines = ["## Calibration", "", *(f"- {_text(each)}" for each in [*calibration.summary, *calibration.warnings])]
    lines += ["", _text(calibration.method)]
    skipped = {arm.name: arm.skips or "" for arm in calibration.arms}
    for finding in calibration.findings:
        target = finding.target
        lines += ["", f"### {_text(target.name)}", "", _text(f"The {target.part} {target.label}. {finding.conclusion}")]
        lines += ["", "| Arm | Skips | Standing | Value | Interval |", "| --- | --- | --- | ---: | --- |"]
        for name, standing, each in calibration.rows(finding):
            cells = [_text(name), _text(skipped.get(name, "")), standing, f"{each.value:.4g}", span(each)]
            lines.append(f"| {' | '.join(cells)} |")
        lines += ["", "```text", *plot(calibration, finding), "```"]
    return lines


def span(interval: Interval) -> str:
    return f"{interval.low:.4g} to {interval.high:.4g}"


def plot(calibration: Calibration, finding: Finding) -> list[str]:
    rows = calibration.rows(finding)
    bounds = [limit for limit in (finding.at_least, finding.at_most) if limit is not None]
    figures = [*bounds, *(end for _, _, each in rows for end in (each.low, each.high))]
    start, end = min(figures), max(figures)

    def column(number: float) -> int:
        return round((number / 2 - start / 2) / ((end / 2 - start / 2) or 1) * (_WIDTH - 1))

    lines = []
    for name, standing, each in rows:
        cells = ["|" if at in map(column, bounds) else " " for at in range(_WIDTH)]
        cells[column(each.low) : column(each.high) + 1] = "-" * (column(each.high) - column(each.low) + 1)
        cells[column(each.value)] = "o"
        lines.append(f"{_SIGNS[standing]} {_short(name):<{_NAME}} {''.join(cells)}".rstrip())
    left = 0 if finding.at_least is None else column(finding.at_least)
    right = _WIDTH - 1 if finding.at_most is None else column(finding.at_most)
    axis = "".join("=" if bounds and left <= at <= right else "." for at in range(_WIDTH))
    margin, first = " " * (_NAME + 3), f"{start:.4g}"
    return [*lines, margin + axis, f"{margin}{first}{end:>{_WIDTH - len(first)}.4g}", _LEGEND]


def _short(name: str) -> str:
    """Arms' names often differ only at their ends, so the middle goes."""
    name = " ".join(name.split())
    return name if len(name) <= _NAME else clipped(name, _NAME // 2) + name[-_NAME // 2 :]


def _text(words: str) -> str:
    return re.sub(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(words.split()))
