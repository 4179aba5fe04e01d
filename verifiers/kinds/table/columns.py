"""The ids and values of a table, whether it is an output or a key."""

from dataclasses import replace

import numpy as np

from verifiers.errors import Unreadable
from verifiers.kinds.table.measures import Measure
from verifiers.readers.delimited import TextTable
from verifiers.readers.matrix import LARGEST, Floats
from verifiers.text import counted, quoted

Id = tuple[str, ...]


_WORDS = {
    **dict.fromkeys(("true", "yes", "up", "+"), "1"),
    **dict.fromkeys(("false", "no"), "0"),
    "down": "-1",
}


def where(table: TextTable, row: int) -> str:
    return f"{table.name}, {table.where(row)}"


def filled(table: TextTable, column: str) -> list[str]:
    if "" in (cells := table.columns[column]):
        raise Unreadable(f"{where(table, cells.index(''))}: {quoted(column)} is empty.")
    return cells


def ids_of(measure: Measure, table: TextTable) -> list[Id]:
    ids = zip(*(filled(table, column) for column in measure.ids), strict=True)
    return [in_order(measure, each) for each in ids] if measure.unordered else list(ids)


def in_order(measure: Measure, each: Id) -> Id:
    """An unordered pair with its smaller member first."""
    if not measure.unordered:
        return each
    pair = iter(sorted(part for column, part in zip(measure.ids, each, strict=True) if column != measure.group))
    return tuple(
        part if column == measure.group else next(pair) for column, part in zip(measure.ids, each, strict=True)
    )


def numbers(table: TextTable, column: str, *, ranked: bool = False) -> Floats:
    """Words such as "true" and "down" count as 1, 0 or −1. Where only the order matters, infinity is a value too."""
    cells = table.columns[column]
    signs = _WORDS | ({"-": "-1"} if "+" in cells else {})
    values = replace(table, columns={column: [signs.get(cell.lower(), cell) for cell in cells]}).numbers(column)
    if (missing := np.isnan(values)).any():
        count = counted(int(missing.sum()), "missing value")
        raise Unreadable(
            f"{table.name} has {count} in {quoted(column)}, the first in {table.where(int(missing.argmax()))}."
        )
    if not ranked and (huge := np.abs(values) > LARGEST).any():
        raise Unreadable(f"{where(table, int(huge.argmax()))}: {quoted(column)} is infinite, or beyond ±{LARGEST:g}.")
    return np.nan_to_num(values)
