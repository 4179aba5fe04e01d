"""Figures for a journal: one or two columns wide, with their fonts inside, and legible without colour."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import dates, font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shoal.snapshots.contents import Contents, Interval, Row, SealedRow
from shoal.snapshots.tables import first_of, number_format
from verifiers.text import clipped

_INCH = 25.4
ONE_COLUMN_MM, TWO_COLUMNS_MM = 89, 183
_MOST_ROWS, _MOST_GROUPS, _MOST_LETTERS = 30, 14, 26
# It comes with matplotlib, so every machine draws the same.
_FONT = "DejaVu Sans"
_STYLE = {
    "font.family": _FONT,
    "font.size": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.2,
    # A name with two dollars in it is no formula.
    "text.parse_math": False,
    # Journals refuse Type 3 fonts. In SVG, letters become outlines.
    "pdf.fonttype": 42,
    "svg.fonttype": "path",
    "svg.hashsalt": "shoal",
}
# The colours are Okabe and Ito's. Each sort of row also has a shape of its own.
_BLUE, _VERMILION, _GREEN, _ORANGE, _GREY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#555555"
_SORTS: dict[str, dict[str, Any]] = {
    "Route": {"color": _BLUE, "marker": "o"},
    "Uploaded": {"color": _GREEN, "marker": "v"},
    "Failed": {"color": _BLUE, "marker": "x"},
    "Main": {"color": _VERMILION, "marker": "D"},
    "Control": {"color": _GREY, "marker": "s"},
    "Published": {"color": _ORANGE, "marker": "^"},
}


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    width_mm: int


Drawn = tuple[Figure, str] | None


def draw(contents: Contents, folder: Path) -> list[Picture]:
    """Each figure for which there is something to show, as SVG and PDF."""
    pictures = []
    # "default" sets aside the user's matplotlibrc.
    with matplotlib.style.context(["default", _STYLE]):
        for name, plot in {"leaderboard": _scores, "sealed": _sealed, "time": _over_time, "groups": _groups}.items():
            if drawn := plot(contents):
                figure, caption = drawn
                folder.mkdir(exist_ok=True)
                figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
                figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
                caption += " The data are simulated." * contents.benchmark.simulated
                pictures.append(Picture(name, caption, round(figure.get_figwidth() * _INCH)))
    return pictures


def _scores(contents: Contents) -> Drawn:
    if not (scored := [row for row in contents.rows if row.score is not None and not _is_the_key(row)]):
        return None
    rows = first_of(scored, _MOST_ROWS)
    figure, axes = _with_rows(rows, ONE_COLUMN_MM, extra_mm=22)
    for sort, look in _SORTS.items():
        if own := [(place, row) for place, row in enumerate(rows) if _sort(row) == sort]:
            axes.plot(
                [row.score or 0.0 for _, row in own], [place for place, _ in own], linestyle="", label=sort, **look
            )
            _intervals(axes, [(place, row.interval) for place, row in own], look["color"])
    _finish(figure, axes, contents)
    part = " on the open part" if contents.benchmark.sealed else ""
    lines = " Lines are 95 % intervals." * any(row.interval for row in rows)
    return figure, f"Scores{part}.{lines}{_cut(rows, scored)}"


def _sealed(contents: Contents) -> Drawn:
    final = contents.final.results if contents.final else []
    if not (results := [row for row in final if not (row.after_reveal or _is_the_key(row))]):
        return None
    rows = first_of(results, _MOST_ROWS)
    figure, axes = _with_rows(rows, ONE_COLUMN_MM, extra_mm=22)
    places = range(len(rows))
    axes.plot(
        [row.open_score for row in rows], places, "o", color=_BLUE, fillstyle="none", markersize=5.5, label="Open part"
    )
    axes.plot([row.sealed_score for row in rows], places, "s", color=_VERMILION, markersize=3, label="Sealed part")
    _intervals(axes, [(place, row.sealed_interval) for place, row in enumerate(rows)], _VERMILION)
    _finish(figure, axes, contents)
    lines = " Lines are the sealed scores' 95 % intervals." * any(row.sealed_interval for row in rows)
    return figure, f"Scores on both parts, in the order of the sealed one.{lines}{_cut(rows, results)}"


def _over_time(contents: Contents) -> Drawn:
    dated = [(row.since, row.score, row) for row in contents.rows if row.since and row.score is not None]
    if len({since for since, _, _ in dated}) < 2:
        return None
    dated.sort(key=lambda each: each[0])
    times, scores = dates.date2num([each[0] for each in dated]), np.array([each[1] for each in dated])
    figure, axes = _figure(ONE_COLUMN_MM, 62)
    if (passed := np.array([row.verdict == "passed" for _, _, row in dated])).any():
        best = (np.maximum if contents.benchmark.verifier.better == "higher" else np.minimum).accumulate(scores[passed])
        axes.step([*times[passed], times[-1]], [*best, best[-1]], where="post", color=_GREY, label="Best pass")
    for sort, look in _SORTS.items():
        if (own := np.array([_sort(row) == sort for _, _, row in dated])).any():
            axes.plot(times[own], scores[own], linestyle="", label=sort, **look)
    # Within a few seconds, ticks would fall on microseconds.
    margin = max(0.04 * (times[-1] - times[0]), 5 / 86_400)
    axes.set_xlim(times[0] - margin, times[-1] + margin)
    axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(tz="UTC", minticks=3, maxticks=7))
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz="UTC"))
    axes.set(xlabel="First pushed (UTC)", ylabel=textwrap.fill(_drawable(contents.score_label, 60), 32))
    axes.grid(axis="y")
    figure.legend(loc="outside upper right", ncols=4)
    return figure, "The results that are on the leaderboard, by when each was first pushed."


def _groups(contents: Contents) -> Drawn:
    score, groups = contents.benchmark.verifier.score, contents.groups[:_MOST_GROUPS]
    if not score or len(groups) < 2:
        return None
    rows = first_of(grouped := [row for row in contents.rows if row.groups], _MOST_ROWS)
    cells = [[row.groups.get(column, {}).get(name, {}).get(score) for column, name in groups] for row in rows]
    if np.isnan(values := np.array(cells, dtype=float)).all():
        return None
    figure, axes = _with_rows(rows, ONE_COLUMN_MM if len(groups) <= 3 else TWO_COLUMNS_MM, extra_mm=34)
    colours = "cividis" if contents.benchmark.verifier.better == "higher" else "cividis_r"
    edges = np.arange(len(groups) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
    mesh = axes.pcolormesh(*edges, np.ma.masked_invalid(values), cmap=colours, edgecolors="white", linewidth=0.5)
    written = number_format([float(np.nanmax(abs(values)))])
    for (y, x), value in np.ndenumerate(values):
        if not np.isnan(value):
            is_dark = sum(mesh.to_rgba(value)[:3]) < 1.5
            axes.text(x, y, written(value), ha="center", va="center", size=6, color="white" if is_dark else "black")
    names = [_drawable(name, _MOST_LETTERS) for _, name in groups]
    axes.set_xticks(range(len(groups)), names, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.suptitle(_drawable(contents.score_label, 60), size=7)
    more = f" {len(groups)} of {len(contents.groups):,} groups are shown." * (len(groups) < len(contents.groups))
    return figure, f"Scores within each group. Lighter is better.{_cut(rows, grouped)}{more}"


def _is_the_key(row: Row | SealedRow) -> bool:
    """Its perfect score would only squeeze the others into a corner. The tables have it."""
    return (row.kind, row.name) == ("reference", "ground_truth")


def _sort(row: Row) -> str:
    if row.kind != "route":
        return row.category.capitalize()
    return "Failed" if row.verdict != "passed" else "Uploaded" if row.uploaded else "Route"


def _figure(width_mm: float, height_mm: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width_mm / _INCH, height_mm / _INCH), layout="constrained")
    return figure, figure.add_subplot()


def _with_rows(rows: Sequence[Row | SealedRow], width_mm: int, *, extra_mm: int) -> tuple[Figure, Axes]:
    figure, axes = _figure(width_mm, extra_mm + 4 * len(rows))
    axes.set_yticks(range(len(rows)), [_name(row) for row in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    return figure, axes


def _name(row: Row | SealedRow) -> str:
    """A name that had to be changed may now equal another, so it gets its route's number."""
    if (name := _drawable(row.title, _MOST_LETTERS)) == row.title or not row.route:
        return name
    return f"{_drawable(row.title, _MOST_LETTERS - 6)} [{row.route}]"


def _intervals(axes: Axes, intervals: list[tuple[int, Interval | None]], colour: str) -> None:
    if spans := [(place, each.low, each.high) for place, each in intervals if each]:
        places, lows, highs = zip(*spans, strict=True)
        axes.hlines(places, lows, highs, color=colour, linewidth=0.9)


def _finish(figure: Figure, axes: Axes, contents: Contents) -> None:
    axes.set_xlabel(_drawable(contents.score_label, 60), loc="right")
    axes.locator_params(axis="x", nbins=5)
    axes.tick_params(axis="y", length=0)
    axes.grid()
    figure.legend(loc="outside upper right", ncols=4)


def _cut(shown: Sequence[object], rows: Sequence[object]) -> str:
    return f" {len(shown)} of {len(rows):,} rows are shown." * (len(shown) < len(rows))


def _drawable(text: str, limit: int) -> str:
    letters = (
        letter if letter.isprintable() and ord(letter) in _letters() else "?" for letter in " ".join(text.split())
    )
    return clipped("".join(letters), limit)


@cache
def _letters() -> frozenset[int]:
    return frozenset(font_manager.get_font(font_manager.findfont(_FONT)).get_charmap())
