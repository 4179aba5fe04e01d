"""A snapshot's tables as people read them, for pages and for LaTeX."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from shoal.snapshots.contents import Contents, Interval, Row, SealedRow
from verifiers.metrics.quantities import label

# More would not fit the width of a page, so the rest go into further tables.
_FIGURES_ACROSS = 5


@dataclass(frozen=True)
class Line:
    rank: int | None
    name: str
    marks: list[str]
    figures: list[str]
    kind: str
    check: int | None = None


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    caption: str
    headings: list[str]
    lines: list[Line]


Shown = TypeVar("Shown", Row, SealedRow, Line)


def tables(contents: Contents) -> list[Table]:
    return [_leaderboard(contents), *_sealed(contents), *_quantities(contents), *_groups(contents)]


def first_of(rows: list[Shown], most: int) -> list[Shown]:
    """Main and the references give the others their meaning, so the last routes make room for them."""
    landmarks: list[int] = [place for place, row in enumerate(rows) if row.kind != "route"][: most // 2]
    kept = list(dict.fromkeys([*landmarks, *range(len(rows))]))[:most]
    return [rows[place] for place in sorted(kept)]


def number_format(values: Iterable[float | None]) -> Callable[[float | None], str]:
    """With the fewest decimals, from three to six, that show different values differently."""
    different = {float(f"{value:.7g}") for value in values if value is not None}
    decimals = next((n for n in range(3, 6) if len({round(value, n) for value in different}) == len(different)), 6)
    if all(value.is_integer() and abs(value) > 1 for value in different if value) and any(different):
        decimals = 0
    largest = max(map(abs, different), default=0)

    def written(value: float | None) -> str:
        if value is None:
            return ""
        # Beside larger values, a tiny one may round to zero.
        is_extreme = abs(value) >= 1e7 or (value != 0 and max([abs(value), largest]) < 0.001)
        return (f"{value:.2e}" if is_extreme else f"{round(value, decimals) + 0.0:.{decimals}f}").replace("-", "−")

    return written


def _span(interval: Interval | None, written: Callable[[float | None], str]) -> str:
    return f"{written(interval.low)} to {written(interval.high)}" if interval else ""


def _table(name: str, title: str, caption: str, rows: list[Row], columns: list[tuple[str, list[str]]]) -> Table:
    """Without the columns that are empty."""
    columns = [(heading, cells) for heading, cells in columns if any(cells)]
    lines = [
        Line(row.rank, row.title, row.marks, [cells[place] for _, cells in columns], row.category, row.check)
        for place, row in enumerate(rows)
    ]
    return Table(name, title, caption, [heading for heading, _ in columns], lines)


def _leaderboard(contents: Contents) -> Table:
    rows, details = contents.rows, contents.benchmark
    written = number_format(row.score for row in rows)
    columns = [
        (label(details.verifier.score or ""), [written(row.score) for row in rows]),
        ("95 % interval", [_span(row.interval, written) for row in rows]),
        ("Verdict", ["" if details.verifier.score else row.verdict or "" for row in rows]),
        ("Tries", [str(row.tries or "") for row in rows]),
    ]
    part = " on the open part" if details.sealed else ""
    caption = f"Results{part}, by verifier v{details.verifier.version}."
    caption += f" They are ranked by {contents.score_label}." if contents.score_label else ""
    caption += " A tie is a result that cannot be told from the leader's." * any(row.tied for row in rows)
    caption += " Tries are those of the author and their agents, up to this one." * any(row.tries for row in rows)
    return _table("leaderboard", "Leaderboard", caption, rows, columns)


def _sealed(contents: Contents) -> list[Table]:
    if not contents.final or not (results := contents.final.results):
        return []
    written = number_format(each.sealed_score for each in results)

    def figures(row: SealedRow) -> list[str]:
        sealed = [written(row.sealed_score), _span(row.sealed_interval, written)]
        return [*sealed, written(row.open_score), str(row.open_rank or "")]

    lines = [Line(row.sealed_rank, row.title, row.marks, figures(row), row.kind) for row in results]
    caption = f"{contents.score_label} on the sealed part, which nobody saw until the benchmark closed."
    caption += "" if contents.final.is_final else " Jobs or checks were still under way."
    return [Table("sealed", "The sealed part", caption, ["Sealed", "95 % interval", "Open", "Open rank"], lines)]


def _quantities(contents: Contents) -> list[Table]:
    names = [name for name in contents.quantities if name != contents.benchmark.verifier.score]
    columns = [(label(name), [row.quantities.get(name) for row in contents.rows]) for name in names]
    return _in_parts("quantities", "Other quantities", "The quantities that do not rank.", contents.rows, columns)


def _groups(contents: Contents) -> list[Table]:
    if not (score := contents.benchmark.verifier.score):
        return []
    rows = [row for row in contents.rows if row.groups]
    columns = [
        (name, [row.groups.get(column, {}).get(name, {}).get(score) for row in rows])
        for column, name in contents.groups
    ]
    return _in_parts("groups", "By group", f"{contents.score_label} within each group.", rows, columns)


def _in_parts(
    name: str, title: str, caption: str, rows: list[Row], columns: list[tuple[str, list[float | None]]]
) -> list[Table]:
    cells = [(heading, list(map(number_format(values), values))) for heading, values in columns]
    parts = [cells[start : start + _FIGURES_ACROSS] for start in range(0, len(cells), _FIGURES_ACROSS)]
    if len(parts) == 1:
        return [_table(name, title, caption, rows, parts[0])]
    return [
        _table(f"{name}-{n}", f"{title}, {n} of {len(parts)}", caption, rows, part) for n, part in enumerate(parts, 1)
    ]
