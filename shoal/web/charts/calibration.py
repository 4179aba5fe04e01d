"""A calibration as a picture: each arm's interval on one scale, over the zone that passes."""

from dataclasses import dataclass

from shoal.authoring.calibration.report import Calibration, Finding, Interval
from shoal.web.charts.geometry import Mark, percent, round_levels

_DRAWABLE = 1e300


@dataclass(frozen=True)
class Row:
    """`bar` runs from `x` to `x2`."""

    name: str
    standing: str
    skips: str | None
    interval: Interval
    bar: Mark
    dot: Mark


@dataclass(frozen=True)
class ArmChart:
    """`zone` starts at `x` and is `x2` wide."""

    finding: Finding
    rows: list[Row]
    zone: Mark | None
    edges: list[Mark]
    levels: list[Mark]


def arm_chart(calibration: Calibration, finding: Finding) -> ArmChart:
    rows, skips = calibration.rows(finding), {arm.name: arm.skips for arm in calibration.arms}
    bounds = [limit for limit in (finding.at_least, finding.at_most) if limit is not None]
    figures = [*bounds, *(end for each in finding.arms.values() for end in (each.low, each.high))]
    figures += [finding.chance.low, finding.chance.high] if finding.chance else []
    figures = [max(-_DRAWABLE, min(_DRAWABLE, figure)) for figure in figures]
    levels = round_levels(min(figures), max(figures))

    def share(number: float) -> float:
        return min(1, max(0, (number - levels[0]) / (levels[-1] - levels[0])))

    def at(number: float) -> str:
        return percent(share(number))

    left = 0 if finding.at_least is None else share(finding.at_least)
    right = 1 if finding.at_most is None else share(finding.at_most)
    anchors = {levels[0]: "start", levels[-1]: "end"}
    return ArmChart(
        finding=finding,
        rows=[
            Row(name, standing, skips.get(name), each, Mark(at(each.low), x2=at(each.high)), Mark(at(each.value)))
            for name, standing, each in rows
        ],
        zone=Mark(percent(left), x2=percent(max(0, right - left))) if bounds else None,
        edges=[Mark(at(limit)) for limit in bounds],
        levels=[Mark(at(x), label=f"{x:.6g}".replace("-", "−"), kind=anchors.get(x, "middle")) for x in levels],
    )
