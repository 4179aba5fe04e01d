"""Tables of labels and numbers, as people and spreadsheets save them: text, Parquet, or the obs of an h5ad file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from verifiers.errors import Unreadable
from verifiers.readers import column_key, hdf5, places_called
from verifiers.readers.dialect import Dialect, lines_of, sniff
from verifiers.readers.formats import unpacked
from verifiers.readers.grid import UNNAMED, Grid, places_of
from verifiers.readers.guarded import guarded
from verifiers.readers.h5ad_labels import column_names, read_column, read_index
from verifiers.readers.matrix import Floats, require_columns, require_rows
from verifiers.readers.numbers import DecimalMark, is_number, parse
from verifiers.readers.text_grid import TextGrid
from verifiers.text import joined, quoted, some

MAX_BYTES = 1 << 28
MAX_ROWS = 10_000_000
MAX_CELLS = 1 << 26
# Of a table whose every column is read.
MAX_COLUMNS_READ = 1 << 16
# Among `spare` columns, the index that has no name.
INDEX = ""


@dataclass(frozen=True)
class TextTable:
    """The columns that were asked for and found, and the names of all columns.

    `lines` has the line of the file that each row ends on or, where `unit` is "row", the row's number.
    """

    name: str
    header: list[str]
    columns: dict[str, list[str]]
    lines: Sequence[int]
    unit: str = "line"
    delimiter: str = ""
    warnings: tuple[str, ...] = ()

    def where(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def only(self, rows: Sequence[int]) -> "TextTable":
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=[self.lines[row] for row in rows])

    def numbers(self, column: str) -> Floats:
        """A column as float64, with NaN where a value is missing."""

        def where(row: int) -> str:
            return f"{self.where(row)}, column {quoted(column)}"

        marks = DecimalMark(self.name, points_are_usual=self.delimiter != ";")
        marks.see(self.columns[column], where)
        return parse(self.columns[column], marks.settled(), self.name, where)


@dataclass(frozen=True)
class _Asked:
    required: Sequence[str]
    optional: Sequence[str]
    spare: Sequence[str]
    others: bool


def read_table(
    path: Path,
    name: str,
    *,
    required: Sequence[str],
    optional: Sequence[str] = (),
    spare: Sequence[str] = (),
    others: bool = False,
) -> TextTable:
    """The header is the first row that has every `required` column. With `others`, every named column is read.

    A `spare` column is optional, and is passed over if there are two of its name.
    """
    asked = _Asked(required, optional, spare, others)
    with unpacked(path, name, MAX_BYTES) as (plain, found):
        if found == "h5ad":
            (table,) = guarded(lambda: _obs(plain, name, asked), name)
            return table
        grid: Grid
        if found == "parquet":
            from verifiers.readers.parquet_grid import ParquetGrid

            grid = ParquetGrid(plain, name, max_rows=MAX_ROWS, max_cells=MAX_CELLS, max_bytes=MAX_BYTES)
            unit, delimiter = "row", ""
        else:
            dialect = _dialect(plain, name, required)
            grid = TextGrid(plain, name, dialect, max_rows=MAX_ROWS, max_cells=MAX_CELLS, ragged=True)
            unit, delimiter = "line", dialect.delimiter
        places = _places(grid.header, name, asked)
        lines, columns = grid.labels(list(places.values()))
    by_name = dict(zip(places, columns, strict=True))
    return TextTable(name, grid.header, by_name, lines, unit, delimiter, tuple(grid.warnings))


def _dialect(path: Path, name: str, required: Sequence[str]) -> Dialect:
    wanted = {column_key(column) for column in required}

    def has_all(cells: list[str]) -> int:
        return bool(wanted) and wanted == {
            key for key, places in places_called(cells, wanted).items() if any(cells[at][:1] != "-" for at in places)
        }

    if dialect := sniff(path, name, has_all, by_shape=not required):
        return dialect
    first = next((line.strip() for line in lines_of(path, name) if line.strip()), "")
    if first and not required:
        return sniff(path, name, lambda cells: 1, by_shape=False) or Dialect(",", [], 0, [])
    # A first line with a number in it is not a header, and may be part of an answer key.
    has_values = any(map(is_number, first[:10_000].translate(str.maketrans(',;|"', "    ")).split()))
    found = "It starts with values." if has_values else f"It starts with {quoted(first)}." if first else "It is empty."
    columns = f" with the columns {joined([quoted(column) for column in required])}" if required else ""
    raise Unreadable(f"{name} has no header row{columns}. {found}")


def _places(header: list[str], name: str, asked: _Asked) -> dict[str, int]:
    places = places_of(header, name, [*asked.required, *asked.optional])
    if missing := [quoted(column) for column in asked.required if column not in places]:
        present = some([quoted(column) for column in header if column], 12) or "none"
        raise Unreadable(f"{name} has no column {joined(missing, 'or')}. Its columns: {present}.")
    called = places_called(header, filter(None, asked.spare))
    # Parquet keeps an index last.
    called[INDEX] = [place for place in {0, len(header) - 1} if header and UNNAMED.fullmatch(header[place])]
    for column in asked.spare:
        if len(found := called.get(column_key(column), [])) == 1 and found[0] not in places.values():
            places[column] = found[0]
    if asked.others:
        require_columns(name, len(header), MAX_COLUMNS_READ)
        rest = [column for place, column in enumerate(header) if column and place not in places.values()]
        places |= places_of(header, name, rest)
    return places


def _obs(path: Path, name: str, asked: _Asked) -> Iterator[TextTable]:
    with hdf5.opened(path, name) as file:
        index, header = read_index(file, "obs"), column_names(file, "obs")
        places = _places(header, name, replace(asked, spare=[*filter(None, asked.spare)]))
        require_rows(name, len(index), len(places), MAX_ROWS, MAX_CELLS)
        columns = {column: read_column(file, header[place], len(index)) or [] for column, place in places.items()}
    columns |= {INDEX: index} if INDEX in asked.spare else {}
    yield TextTable(name, header, columns, range(1, len(index) + 1), "row")
