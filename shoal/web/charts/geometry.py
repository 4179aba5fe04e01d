"""The geometry of charts, as percentages of their width and height. Templates draw them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from shoal.board.history import History, Point
from shoal.board.now import Slot
from shoal.web.text import figures


class Mark(NamedTuple):
    x: str = ""
    y: str = ""
    label: str = ""
    kind: str = ""
    # Where a line ends; or a bar's width and height.
    x2: str = ""
    y2: str = ""


@dataclass(frozen=True)
class Bars:
    bars: list[Mark]
    peak: int
    alternative: str


@dataclass(frozen=True)
class ScoreChart:
    dots: list[Mark]
    main: list[Mark]
    reference: Mark | None
    levels: list[Mark]
    times: list[Mark]
    alternative: str


def percent(share: float) -> str:
    return f"{100 * share:.2f}%"


def presence_chart(slots: Sequence[Slot]) -> Bars:
    busiest = max(reversed(slots), key=lambda slot: slot.agents)
    bars = []
    for place, slot in enumerate(slots):
        height = max(0.04, slot.agents / max(busiest.agents, 4))
        label, kind = f"{slot.start:%H:%M} UTC: {slot.agents}", "" if slot.agents else "none"
        width = percent(0.72 / len(slots))
        bars.append(Mark(percent(place / len(slots)), percent(1 - height), label, kind, width, percent(height)))
    alternative = "No agent has read or written in the last 6 hours."
    if busiest.agents:
        alternative = (
            f"Agents reading or writing per 5 minutes over 6 hours: at most {busiest.agents}, "
            f"at {busiest.start:%H:%M} UTC, and {slots[-1].agents} now."
        )
    return Bars(bars, busiest.agents, alternative)


def round_levels(low: float, high: float) -> list[float]:
    """About five round numbers, evenly spaced, that enclose `low` and `high`."""
    spread = high / 4 - low / 4  # Dividing first keeps the largest floats finite.
    if spread <= max(abs(high) * 1e-9, 1e-300):
        spread = max(abs(high) / 10, 0.05)
        low, high = low - spread, high + spread
    power = 10.0 ** math.floor(math.log10(spread))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= spread)
    return [count * step for count in range(math.floor(low / step), math.ceil(high / step) + 1)]


def score_chart(history: History, better: str, decimals: int = 2) -> ScoreChart | None:
    if not history.checks:
        return None
    reference = history.reference.score if history.reference else None
    levels = round_levels(*_range(history, reference, better))
    # The axis ends soon after the last change, or a quiet week would squeeze all the dots into a corner.
    start, last = history.checks[0].at, max(point.at for point in (*history.checks, *history.main))
    length = max((last - start) * 1.06, timedelta(seconds=10))
    start -= length * 0.02

    confirmed = history.confirmed or frozenset()

    def x(at: datetime) -> str:
        return percent(min(1, max(0, (at - start) / length)))

    def y(score: float) -> str:
        return percent(min(1, max(0, (levels[-1] - _drawable(score)) / (levels[-1] - levels[0]))))

    def kind(dot: Point) -> str:
        if not levels[0] <= _drawable(dot.score) <= levels[-1]:
            return "below" if dot.score < levels[0] else "above"
        return "confirmed" if dot.outputs in confirmed else "passed" if dot.passed else "failed"

    def label(dot: Point) -> str:
        gone = "" if dot.outputs in history.standing else ", no longer on the board"
        return f"{dot.name}: {dot.score:.6g}" + ", confirmed" * (dot.outputs in confirmed) + gone

    def line(step: Point) -> str:
        is_sure = history.confirmed is None or step.outputs in {*confirmed, history.main[0].outputs}
        return "main" if is_sure else "main unconfirmed"

    main = []
    for step, following in zip(history.main, [*history.main[1:], None], strict=False):
        end = x(following.at) if following else "100%"
        main.append(Mark(x(step.at), y(step.score), x2=end, y2=y(step.score), kind=line(step)))
        if following:
            main.append(Mark(end, y(step.score), x2=end, y2=y(following.score), kind=line(following)))
    return ScoreChart(
        dots=[Mark(x(dot.at), y(dot.score), label(dot), kind(dot)) for dot in history.checks],
        main=main,
        reference=None if reference is None else Mark(y=y(reference)),
        levels=[Mark(y=y(level), label=f"{level:.9g}".replace("-", "−")) for level in levels],
        times=[
            Mark(percent(share), label=_time(start + length * share, length), kind=anchor)
            for share, anchor in ((0, "start"), (0.5, "middle"), (1, "end"))
        ],
        alternative=_in_words(history, better, decimals),
    )


def _range(history: History, reference: float | None, better: str) -> tuple[float, float]:
    """All scores, but for those so far behind that they would flatten the ones that matter."""
    scores = [_drawable(point.score) for point in history.checks]
    kept = [_drawable(point.score) for point in (*history.main, *(dot for dot in history.checks if dot.passed))]
    kept += [(max if better == "higher" else min)(scores), *([] if reference is None else [_drawable(reference)])]
    low, high = min(kept), max(kept)
    room = 2 * ((high - low) or abs(high) or 1)
    kept += [score for score in scores if low - room <= score <= high + room]
    return min(kept), max(kept)


def _drawable(score: float) -> float:
    return score if -1e300 < score < 1e300 else math.copysign(1e300, score)


def _time(at: datetime, length: timedelta) -> str:
    if length > timedelta(days=3):
        return f"{at:%b} {at.day}" + (f", {at.year}" if at.year != timezone.now().year else "")
    if length > timedelta(hours=12):
        return f"{at:%b} {at.day} {at:%H:%M}"
    return f"{at:%H:%M}" if length > timedelta(minutes=10) else f"{at:%H:%M:%S}"


def _in_words(history: History, better: str, decimals: int) -> str:
    def written(score: float) -> str:
        return figures.score(score, decimals)

    count, leader = len(history.checks), history.leader
    results = f"The latest {count} results" if history.is_cut else f"{count} result{'s' * (count != 1)}"
    words = [f"{results}; {better} is better."]
    if leader:
        failed = "" if leader.passed else ", which failed a required criterion"
        words.append(f"The best on the board is {written(leader.score)}, by {leader.name}{failed}.")
    pick = max if better == "higher" else min
    best = pick([*filter(None, [leader]), *history.checks], key=lambda dot: dot.score)
    if best.outputs not in history.standing and best is not leader:
        words.append(f"{best.name} once had {written(best.score)}, which is no longer on the board.")
    if history.confirmed is not None:
        sure = [dot for dot in history.checks if dot.outputs in history.confirmed]
        top = pick(sure, key=lambda dot: dot.score) if sure else None
        words.append(
            f"The best confirmed result is {written(top.score)}, by {top.name}." if top else "No gain is confirmed."
        )
    if history.main:
        first, last = (written(history.main[end].score) for end in (0, -1))
        words.append(f"Main is at {last}." if first == last else f"Main went from {first} to {last}.")
    if history.reference and history.reference.score is not None:
        words.append(f"The best reference, {history.reference.name}, has {written(history.reference.score)}.")
    return " ".join(words)
