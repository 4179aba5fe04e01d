"""The columns of the two input tables, each under the source's name or a plain one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from verifiers.analyses.composition.curves import Flags
from verifiers.errors import Unreadable
from verifiers.readers.delimited import TextTable, read_table
from verifiers.readers.matrix import LARGEST, Floats
from verifiers.text import quoted, some

_FLAGS = {**dict.fromkeys(("true", "t", "yes", "y", "1"), True), **dict.fromkeys(("false", "f", "no", "n", "0"), False)}


def read_columns(path: Path, names: Mapping[str, Sequence[str]], required: Sequence[str]) -> TextTable:
    """The table, with each column that it has under its key in `names`."""
    every = [spelling for spellings in names.values() for spelling in spellings]
    for anchor in ("condition_id", "condition"):
        try:
            table = read_table(path.resolve(), path.name, required=[anchor], optional=every)
            break
        except Unreadable as error:
            if anchor == "condition" or not ("has no header row" in str(error) or "has no column" in str(error)):
                raise
    columns = {}
    for key, spellings in names.items():
        if found := [spelling for spelling in spellings if spelling in table.columns]:
            columns[key] = table.columns[found[0]]
        elif key in required:
            present = some([quoted(column) for column in table.header if column], 12)
            raise Unreadable(
                f"{table.name} has no column {' or '.join(map(quoted, spellings))}. Its columns: {present}."
            )
    if not table.lines:
        raise Unreadable(f"{table.name} has no rows.")
    return replace(table, columns=columns)


def filled(table: TextTable, column: str) -> list[str]:
    if "" in (cells := table.columns[column]):
        raise Unreadable(f"{_place(table, cells.index(''))} has no {column}.")
    return cells


def finite(table: TextTable, column: str) -> Floats:
    values = table.numbers(column)
    if (bad := ~(abs(values) <= LARGEST)).any():
        raise Unreadable(f"{_place(table, int(bad.argmax()))} has no finite {column}. Nothing is imputed.")
    return values


def flags(table: TextTable, column: str) -> Flags:
    found = [_FLAGS.get(cell.casefold().removesuffix(".0")) for cell in table.columns[column]]
    if None in found:
        cell = table.columns[column][found.index(None)]
        raise Unreadable(f"{_place(table, found.index(None))} has {quoted(cell)} for {column}. Write True or False.")
    return np.array(found, dtype=bool)


def _place(table: TextTable, row: int) -> str:
    names = [key for key in ("model", "condition", "metric") if key in table.columns and table.columns[key][row]]
    about = ", ".join(f"{key} {quoted(table.columns[key][row])}" for key in names)
    return f"{table.name}, {table.where(row)}" + (f" ({about})" if about else "")
