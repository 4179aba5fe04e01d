"""CSV and its relatives, read a row at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from verifiers.errors import Unreadable
from verifiers.readers.dialect import Dialect, Record, cell_label, is_comment, lines_of, records
from verifiers.readers.grid import SAMPLE_ROWS
from verifiers.readers.matrix import BLOCK_VALUES, Floats, require_rows
from verifiers.readers.numbers import DecimalMark, parse
from verifiers.text import quoted

_SAMPLE_CELLS = 1 << 19
_WIDE = 1 << 16


class TextGrid:
    """With `ragged`, a row may leave out its last cells, as some spreadsheets do when those are empty."""

    def __init__(
        self, path: Path, name: str, dialect: Dialect, *, max_rows: int, max_cells: int, ragged: bool = False
    ) -> None:
        self.path, self.name, self.dialect, self.header = path, name, dialect, dialect.header
        self.max_rows, self.max_cells, self.ragged = max_rows, max_cells, ragged
        self.warnings: list[str] = []
        self.has_row_above = dialect.has_row_above
        self._first_rows: list[list[str]] | None = None
        self._kept: tuple[Sequence[int], list[Record]] = ((), [])
        self._line_is_open = False
        self._may_have_decimal_commas = dialect.delimiter == ";"

    def sample(self, place: int) -> list[str]:
        if self._first_rows is None:
            height = min(SAMPLE_ROWS, 1 + _SAMPLE_CELLS // len(self.header))
            self._first_rows = [list(row) for _, row in islice(self._rows(), height)]
        return [cell_label(row[place]) for row in self._first_rows]

    def labels(self, places: Sequence[int], then: Sequence[int] = ()) -> tuple[Sequence[int], list[list[str]]]:
        self._first_rows = None
        if (width := len(self.header)) > _WIDE or self.path.stat().st_size > self.max_rows * width:
            # Counting whole lines is far quicker than splitting them.
            full = (1 for line in self._lines() if line.count(self.dialect.delimiter) >= width - 1 and line != "\n")
            height = sum(islice(full, self.max_rows + 1))
            require_rows(self.name, height, width, self.max_rows, self.max_cells)
        # A few columns among very many are kept, so that the rest need not be split again.
        self._kept = (then, []) if width > max(_WIDE, 64 * len(then)) else ((), [])
        lines, columns = [], [list[str]() for _ in places]
        for line, row in self._rows():
            lines.append(line)
            if len(lines) > self.max_rows or len(lines) * len(row) > self.max_cells:
                require_rows(self.name, len(lines), len(row), self.max_rows, self.max_cells)
            if self._kept[0]:
                self._kept[1].append((line, [row[place] for place in then]))
            for column, place in zip(columns, places, strict=True):
                column.append(cell_label(row[place]))
                row[place] = ""
            self._may_have_decimal_commas = self._may_have_decimal_commas or "," in "".join(row)
        if self._line_is_open:
            self.warnings = [
                f"{self.name} does not end with a line break. If it was cut short, its last value is wrong."
            ]
        return lines, columns

    def rows(self, positions: Sequence[int], places: Sequence[int]) -> list[list[str]]:
        first = enumerate(islice(self._rows(), max(positions) + 1))
        found = {at: [cell_label(row[place]) for place in places] for at, (_, row) in first if at in positions}
        return [found[position] for position in positions]

    def numbers(self, places: Sequence[int], skip: Collection[int] = ()) -> Iterator[Floats]:
        marks = DecimalMark(self.name, points_are_usual=self.dialect.delimiter != ";")
        if self._may_have_decimal_commas:
            for cells, where in self._cells(places, skip):
                marks.see(cells, where)
        mark = marks.settled()
        rows = (parse(cells, mark, self.name, where) for cells, where in self._cells(places, skip))
        while batch := list(islice(rows, max(1, BLOCK_VALUES // max(len(places), 32)))):
            yield np.array(batch)

    def _cells(self, places: Sequence[int], skip: Collection[int]) -> Iterator[tuple[list[str], Callable[[int], str]]]:
        def where(line: int, at: int) -> str:
            return f"line {line}, column {quoted(self.header[places[at]])}"

        read = ((line, [row[place] for place in places]) for line, row in self._rows())
        for position, (line, cells) in enumerate(self._kept[1] if places == self._kept[0] else read):
            if position not in skip:
                yield cells, partial(where, line)

    def _lines(self) -> Iterator[str]:
        for number, line in enumerate(lines_of(self.path, self.name), 1):
            self._line_is_open = not line.endswith("\n")
            yield line if number > self.dialect.header_line else "\n"

    def _rows(self) -> Iterator[Record]:
        width, dialect = len(self.header), self.dialect
        for line, row in records(self._lines(), dialect.delimiter, self.name):
            if is_comment(row) or (row == dialect.written and not row[-1].isdigit()):
                continue
            if len(row) != width:
                self._require_fit(line, row)
                row[width:] = [""] * (width - len(row))
            yield line, row

    def _require_fit(self, line: int, row: list[str]) -> None:
        width = len(self.header)
        misfit = f"{self.name}, line {line}: there are {len(row):,} values under {width:,} column names."
        if any(map(str.strip, row[width:])):
            raise Unreadable(f"{misfit} Put quotes around a value that holds {self.dialect.delimiter!r}.")
        if len(row) < width and (self._line_is_open or not self.ragged):
            raise Unreadable(f"{misfit} The file is truncated, or that line is not a row of the table.")
