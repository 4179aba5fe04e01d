"""An output's other columns may say which row is which too. Only public files are compared, so any row may be named."""

from collections import Counter
from pathlib import Path

from verifiers.errors import Unreadable
from verifiers.kinds.table.columns import Id, ids_of, where
from verifiers.kinds.table.key import fold
from verifiers.kinds.table.measures import Measure
from verifiers.readers.delimited import INDEX, TextTable, read_table
from verifiers.text import joined, quoted

_MOST_COMPARED = 16


def require_agreement(measure: Measure, folder: Path, path: Path, table: TextTable, ids: list[Id]) -> None:
    """`table` was read from `path`, and `ids` are its own, in the benchmark's spelling. Raises Unreadable."""
    written, index = table.columns[measure.ids[0]], table.columns.get(INDEX, [])
    # Numbers in an index are most often positions.
    if len(measure.ids) == 1 and not all(map(str.isdigit, index)) and (row := _first_moved(index, written)) is not None:
        raise Unreadable(
            f"{where(table, row)}: {quoted(measure.ids[0])} is {quoted(written[row])}, but the index says "
            f"{quoted(index[row])}. Correct or leave out whichever is wrong."
        )
    others = [column for column in table.header[:_MOST_COMPARED] if column and column not in table.columns]
    if not (others and measure.rows and measure.lists_publicly) or measure.unordered:
        return
    public = read_table((folder / measure.rows).resolve(), measure.rows, required=measure.ids, spare=others)
    if not (shared := [column for column in others if column in public.columns]):
        return
    places = {each: place for place, each in enumerate(ids_of(measure, public))}
    rows = [row for row, each in enumerate(ids) if each in places]
    own = read_table(path, table.name, required=list(table.columns.keys() - {INDEX}), spare=shared).columns
    for column in (column for column in shared if column in own):
        found, listed = [own[column][row] for row in rows], [public.columns[column][places[ids[row]]] for row in rows]
        if (at := _first_moved(found, listed)) is not None:
            raise Unreadable(
                f"{where(table, rows[at])}: {quoted(column)} is {quoted(found[at])}, but {measure.rows} has "
                f"{quoted(listed[at])} for that {joined(measure.ids)}. Correct or leave out whichever is wrong."
            )


def _first_moved(found: list[str], expected: list[str]) -> int | None:
    """Where the two first differ, if they are the same labels in another order."""
    found, expected = [*map(fold, found)], [*map(fold, expected)]
    if found == expected or Counter(found) != Counter(expected):
        return None
    return next(row for row, label in enumerate(found) if label != expected[row])
