"""An output's declared columns, checked before a frozen scorer can crash on them or misread them."""

import csv
import gzip
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Literal

import numpy as np

from verifiers.errors import InvalidOutputs, Unreadable
from verifiers.kinds.table.columns import filled, where
from verifiers.readers.delimited import TextTable, read_table
from verifiers.text import quoted

Columns = Mapping[str, str]


def check_columns(path: Path, name: str, columns: Columns) -> TextTable:
    """Raises Unreadable with the first fault."""
    table = read_table(path, name, required=list(columns))
    if not table.lines:
        raise Unreadable(f"{name} has no rows.")
    for column, kind in columns.items():
        if kind in ("text", "id"):
            filled(table, column)
        if kind.startswith("number"):
            values = table.numbers(column)
            if (bad := ~np.isfinite(values) if kind == "number" else np.isinf(values)).any():
                raise Unreadable(f"{where(table, int(bad.argmax()))}: {quoted(column)} must be a finite number.")
    seen: set[tuple[str, ...]] = set()
    for row, each in enumerate(
        zip(*(table.columns[name] for name, kind in columns.items() if kind == "id"), strict=True)
    ):
        if each in seen:
            raise Unreadable(f"{where(table, row)}: {', '.join(map(quoted, each))} is there twice. Keep one.")
        seen.add(each)
    return table


def for_the_scorer(
    declared: Mapping[str, Columns], files: Mapping[str, str], outputs: Path, spare: Path
) -> tuple[Path, list[str]]:
    """The folder to score, and warnings. Raises InvalidOutputs.

    `files` gives each output's real name. One that a plain reader would take differently is written afresh in `spare`.
    """
    problems, warnings, odd = [], list[str](), {}
    for output, columns in declared.items():
        path = outputs / files[output]
        try:
            table = check_columns(path, files[output], columns)
            warnings += table.warnings
            if files[output] != output or not _is_plain(path, table, columns):
                odd[output] = read_table(path, files[output], required=list(columns), others=True)
        except Unreadable as error:
            problems.append(str(error))
    if problems:
        raise InvalidOutputs(*problems)
    for output, name in files.items() if odd else ():
        (spare / output).parent.mkdir(parents=True, exist_ok=True)
        if output in odd:
            _write(spare / output, odd[output], declared[output])
            warnings.append(f"{name} is not saved as the scorer expects, so the scorer was given a plain copy of it.")
        else:
            (spare / output).symlink_to((outputs / name).absolute())
    return spare if odd else outputs, warnings


def _open(path: Path, mode: Literal["rt", "wt"]) -> IO[str]:
    if path.name.lower().endswith(".gz"):
        return gzip.open(path, mode, encoding="utf-8", newline="")
    return path.open(mode, encoding="utf-8", newline="")


def _delimiter(path: Path) -> str:
    return "\t" if path.name.lower().endswith((".tsv", ".tsv.gz")) else ","


def _is_plain(path: Path, table: TextTable, columns: Columns) -> bool:
    """Whether a reader that knows only the file's suffix finds the same values."""
    if path.suffix.lower() == ".parquet":
        return _is_plain_parquet(path, columns)
    try:
        with _open(path, "rt") as file:
            reader = csv.reader(file, delimiter=_delimiter(path))
            header = next(reader)
            places = [header.index(column) for column in columns]
            rows = [[row[place] for place in places] if len(row) == len(header) else [] for row in reader if row]
        return all(
            _agree([row[place] for row in rows], table, column, kind)
            for place, (column, kind) in enumerate(columns.items())
        )
    except (ValueError, IndexError, OSError, EOFError, csv.Error, StopIteration):
        return False


def _agree(cells: Sequence[str], table: TextTable, column: str, kind: str) -> bool:
    if not kind.startswith("number"):
        return cells == table.columns[column]
    return np.array_equal([float(cell or "nan") for cell in cells], table.numbers(column), equal_nan=True)


def _is_plain_parquet(path: Path, columns: Columns) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        schema = pq.read_schema(path)
        # pandas would give the scorer such a column as its index.
        indexes = {name for name in (schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)}
        types = [schema.field(column).type for column, kind in columns.items() if kind.startswith("number")]
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError, AttributeError):
        return False
    is_whole = set(columns) <= set(schema.names) - indexes
    return is_whole and all(pa.types.is_floating(t) or pa.types.is_integer(t) for t in types)


def _write(path: Path, table: TextTable, columns: Columns) -> None:
    is_parquet = path.suffix.lower() == ".parquet"
    values = {name: _typed(table, name, columns.get(name, "any"), is_parquet) for name in table.columns}
    if is_parquet:
        import pyarrow as pa
        import pyarrow.parquet as pq

        pq.write_table(pa.table(values), path)
        return
    with _open(path, "wt") as file:
        writer = csv.writer(file, delimiter=_delimiter(path), lineterminator="\n")
        writer.writerows([list(values), *zip(*values.values(), strict=True)])


def _typed(table: TextTable, column: str, kind: str, is_parquet: bool) -> Sequence[object]:
    """A column of no declared type becomes numbers where text would not read as the numbers that it holds."""
    cells = table.columns[column]
    if kind in ("text", "id") or (kind == "any" and not is_parquet and not any("," in cell for cell in cells)):
        return cells
    if kind == "any" and any(re.fullmatch(r"0\d+|\d{16,}", cell) for cell in cells):
        return cells  # Labels such as 007, which a float would change.
    try:
        values = table.numbers(column).tolist()
    except Unreadable:
        return cells
    return [
        None if math.isnan(x) else int(x) if not is_parquet and x.is_integer() and abs(x) < 1e15 else x for x in values
    ]
