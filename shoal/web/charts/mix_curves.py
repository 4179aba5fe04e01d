"""The Composition page's two charts and its table. Curves are drawn in a box of 100 by 100, which stretches."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from shoal.composition.lineup import LEADERS, Entrant
from shoal.composition.report import Finding, per_cent
from shoal.web.charts.geometry import Mark, percent, round_levels
from verifiers.regimes.mixing import Band


@dataclass(frozen=True)
class Curve:
    kind: str
    name: str
    line: str
    band: str


@dataclass(frozen=True)
class Chart:
    levels: list[Mark]
    curves: list[Curve]
    crossings: list[Mark]
    # The names of those that leave the scale.
    beyond: list[str]


@dataclass(frozen=True)
class Row:
    """`now` has its cells at the chosen mix, and `every`, for the slider, those at all mixes as JSON."""

    entrant: Entrant
    kind: str
    now: list[str]
    every: str
    in_first: str
    in_second: str


def worth_drawing(finding: Finding, entrants: Sequence[Entrant]) -> tuple[Finding, list[Entrant]]:
    """Without the routes that are there only for another regime or quantity."""
    routes = [place for place, each in enumerate(entrants) if each.kind == "route"]
    needed = {lead.curve for lead in finding.leads} | set(map(finding.best_at, range(101)))
    kept = [place for place in range(len(entrants)) if place not in routes[LEADERS:] or place in needed]
    now = {old: new for new, old in enumerate(kept)}
    parts = {
        "curves": [finding.curves[place] for place in kept],
        "leads": [lead.model_copy(update={"curve": now[lead.curve]}) for lead in finding.leads],
        "crossings": [
            each.model_copy(update={"ahead": now[each.ahead], "behind": now[each.behind]})
            for each in finding.crossings
            if each.ahead in now and each.behind in now
        ],
    }
    return finding.model_copy(update=parts), [entrants[place] for place in kept]


def kinds(entrants: Sequence[Entrant]) -> list[str]:
    """A class for each. Routes differ in colour, and baselines in their dashes."""
    return [
        f"by-{each.kind} n{sum(other.kind == each.kind for other in entrants[:place]) % 8}"
        for place, each in enumerate(entrants)
    ]


def risk_chart(finding: Finding, entrants: Sequence[Entrant], *, whole: bool) -> Chart:
    # A hopeless baseline would flatten all the other curves.
    best = [place for place, each in enumerate(entrants) if each.kind == "baseline"][:1]
    scaled = {*best, *(lead.curve for lead in finding.leads)}
    scaled |= {place for place, each in enumerate(entrants) if whole or each.kind != "baseline"}
    ends = [end for place in scaled for end in (*finding.curves[place].low, *finding.curves[place].high)]
    levels = _levels(min(ends), max(ends))
    curves = [
        _curve(kind, entrant.title, band, levels)
        for kind, entrant, band in zip(kinds(entrants), entrants, finding.curves, strict=True)
    ]
    crossings = [
        Mark(
            percent(each.share),
            percent(_depth(each.value, levels)),
            f"{entrants[each.ahead].title} passes {entrants[each.behind].title} at {per_cent(each.share)}",
        )
        for each in finding.crossings
        if levels[0] <= each.value <= levels[-1]
    ]
    beyond = [
        entrant.name
        for entrant, band in zip(entrants, finding.curves, strict=True)
        if min(band.values) < levels[0] or max(band.values) > levels[-1]
    ]
    return Chart(_marks(levels), curves[::-1], crossings, beyond)


def regret_chart(finding: Finding) -> Chart:
    levels = _levels(0, max(*finding.regret.high, *finding.regret.values))
    return Chart(_marks(levels), [_curve("by-main", "main", finding.regret, levels)], [], [])


def rows(finding: Finding, entrants: Sequence[Entrant], mix: int) -> list[Row]:
    best = [finding.curves[finding.best_at(share)].values[share] for share in range(101)]
    found = []
    for entrant, kind, band in zip(entrants, kinds(entrants), finding.curves, strict=True):
        gaps = (abs(value - top) for value, top in zip(band.values, best, strict=True))
        cells = [[*own, figure(gap) if gap > 1e-12 else "leads"] for own, gap in zip(readings(band), gaps, strict=True)]
        found.append(Row(entrant, kind, cells[mix], json.dumps(cells), cells[-1][0], cells[0][0]))
    return found


def readings(band: Band) -> list[list[str]]:
    points = zip(band.values, band.low, band.high, strict=True)
    return [[figure(value), f"{figure(low)} to {figure(high)}"] for value, low, high in points]


def figure(value: float) -> str:
    return "0" if abs(value) < 1e-12 else f"{value:#.3g}".removesuffix(".").replace("-", "−", value < 0)


def _levels(low: float, high: float) -> list[float]:
    return round_levels(low, high if high - low > 1e-9 else low + 1)


def _depth(value: float, levels: list[float]) -> float:
    return (levels[-1] - value) / (levels[-1] - levels[0])


def _marks(levels: list[float]) -> list[Mark]:
    return [Mark(y=percent(_depth(level, levels)), label=f"{level:.9g}".replace("-", "−")) for level in levels]


def _curve(kind: str, name: str, band: Band, levels: list[float]) -> Curve:
    line, low, high = (
        [f"{mix},{100 * _depth(value, levels):.2f}" for mix, value in enumerate(values)]
        for values in (band.values, band.low, band.high)
    )
    return Curve(kind, name, " ".join(line), " ".join(low + high[::-1]))
