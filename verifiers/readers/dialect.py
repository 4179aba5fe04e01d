"""Finding a text file's delimiter and header, and going through its records."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from verifiers.errors import Unreadable
from verifiers.readers import label
from verifiers.readers.decoding import decode_lines
from verifiers.readers.matrix import MAX_COLUMNS, require_columns

HEADER_WITHIN = 50
MAX_LINE = 1 << 24

# Commas and spaces also occur inside numbers and names, so they are tried last.
_DELIMITERS = "\t;|, "

Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    header: list[str]
    header_line: int
    # The header as it stands in the file, to know it when it is repeated.
    written: list[str]
    has_row_above: bool = False


@dataclass(frozen=True)
class _Outline:
    """What finding the header needs of a row. The cells themselves are not kept, as they may be a million."""

    line: int
    first: str
    width: int
    filled: int
    # How far its last cell that is filled lies.
    reach: int
    is_comment: bool
    recognised: int


def lines_of(path: Path, name: str) -> Iterator[str]:
    with path.open("rb") as content:
        for line in decode_lines(content, name, longest=MAX_LINE):
            if "\0" in line:
                raise Unreadable(f"{name} is not a text file, h5ad or Parquet. Save it as CSV, in UTF-8.")
            if len(line) > MAX_COLUMNS:
                require_columns(name, _separators(line) + 1)
            # A table that was pasted from a chat may still be fenced as code.
            yield "\n" if line.startswith("```") else line


def _separators(line: str) -> int:
    most = max(line.count(delimiter) if delimiter in line else 0 for delimiter in ",;\t|")
    return most if most > 1000 else re.subn(" +", "", line, count=MAX_COLUMNS)[1]


def records(lines: Iterable[str], delimiter: str, name: str) -> Iterator[Record]:
    """Each row that is not blank, with the line that it ends on. It is emptied before the next is read."""
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        for line in lines:
            # A comment may hold a lone quote, which would swallow the rows after it.
            yield line.replace('"', "") if line.startswith("# ") and line.count('"') % 2 else line
        ended = True

    reader, start = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for row in reader:
            if ended:
                raise Unreadable(f"{name}, line {start}: a quote is not closed. The file may be truncated.")
            if any(map(str.strip, row)):
                yield reader.line_num, row
            row.clear()
            start = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"{name}, line {start}: {error}. Look for a quote that is not closed.") from error


def cell_label(cell: str) -> str:
    text = label(cell)
    # Exports for spreadsheets write ="007" to keep a label from becoming a number or a date.
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def is_comment(cells: list[str]) -> bool:
    first = cells[0].lstrip()
    return first.startswith("# ") or (first.startswith("#") and not any(map(str.strip, cells[1:])))


def sniff(path: Path, name: str, recognised: Callable[[list[str]], int], *, by_shape: bool) -> Dialect | None:
    """The header is the row with most `recognised` names; failing that, `by_shape`, the first that spans the table."""
    lines = _first_lines(path, name)
    readings = {delimiter: _outlines(lines, delimiter, recognised) for delimiter in ",;\t| "}
    best, most = None, 0
    for delimiter, rows in readings.items():
        for place, row in enumerate(rows[:HEADER_WITHIN]):
            # A comment may list the columns too.
            if row.recognised > most or (best and row.recognised == most and readings[best[0]][best[1]].is_comment):
                best, most = (delimiter, place), row.recognised
    if best is None and by_shape:
        best = next(filter(None, (_by_shape(delimiter, readings[delimiter]) for delimiter in _DELIMITERS)), None)
    if best is None:
        return None
    delimiter, place = best
    line = readings[delimiter][place].line
    written = next(list(cells) for at, cells in records(lines, delimiter, name) if at == line)
    header = _names(written)
    below = [row for row in readings[delimiter][place + 1 :] if not row.is_comment]
    # Elsewhere, one value too many in each row is likelier to be a label or a decimal that was split in two.
    plausible = delimiter not in ", " or lines[line - 1].startswith('"') or len(header) > 20
    if plausible and _has_row_names(header, below):
        header.insert(0, "")
    del header[max(1, _reach(header), *(row.reach for row in below)) :]
    above = any(row.filled >= max(2, len(header) - 1) and not row.is_comment for row in readings[delimiter][:place])
    return Dialect(delimiter, header, line, written, above)


def _first_lines(path: Path, name: str) -> list[str]:
    lines, filled, size, beyond = [], 0, 0, 0
    for line in lines_of(path, name):
        lines.append(line)
        filled, size = filled + bool(line.strip(",;\t \n")), size + len(line)
        beyond += size > 1 << 17
        if filled > HEADER_WITHIN + 10 or beyond > (5 if size < MAX_LINE // 8 else 1):
            break
    return lines


def _outlines(lines: list[str], delimiter: str, recognised: Callable[[list[str]], int]) -> list[_Outline]:
    rows = []
    # The wrong delimiter, or the end of the sample, may break a quotation. Real faults are met when the file is read.
    with suppress(Unreadable):
        for line, cells in records(lines, delimiter, ""):
            names = _names(cells)
            sizes = len(cells), len(names) - names.count(""), _reach(cells)
            rows.append(_Outline(line, cells[0], *sizes, is_comment(cells), recognised(names)))
            names.clear()
    return rows


def _reach(cells: list[str]) -> int:
    return len(cells) - next((at for at, cell in enumerate(reversed(cells)) if cell.strip()), len(cells))


def _names(cells: list[str]) -> list[str]:
    text = "".join(cells)
    names = list(map(str.strip if text.isascii() and '="' not in text else cell_label, cells))
    # numpy.savetxt writes the header as a comment.
    names[0] = cell_label(cells[0].lstrip().removeprefix("# "))
    return names


def _by_shape(delimiter: str, rows: list[_Outline]) -> tuple[str, int] | None:
    table = {place: row for place, row in enumerate(rows) if not row.is_comment}
    widths = Counter(row.width for row in reversed(table.values()))
    if not widths or (width := widths.most_common(1)[0][0]) < 2:
        return None
    most = max(row.filled for row in table.values() if row.width == width)
    return next((delimiter, place) for place, row in table.items() if row.filled >= max(most - 1, min(most, 2)))


def _has_row_names(header: list[str], below: list[_Outline]) -> bool:
    """R's write.table leaves the column of row names out of the header."""
    longer = all(row.width == len(header) + 1 for row in below) and any(row.reach == row.width for row in below)
    return longer and len({row.first for row in below}) == len(below)
