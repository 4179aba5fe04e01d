"""Finding a text file's encoding, delimiter and header, and going through its records."""

import codecs
import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from verifiers.errors import Unreadable
from verifiers.readers import label
from verifiers.text import encoding_of

HEADER_WITHIN = 50
MAX_LINE = 1 << 24

# Commas and spaces also occur inside numbers and names, so they are tried last.
_DELIMITERS = "\t;|, "

Record = tuple[int, list[str]]

codecs.register_error(
    "shoal-cp1252",
    lambda error: (error.object[error.start : error.end].decode("cp1252", "replace"), error.end),  # type: ignore[attr-defined]
)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    header: list[str]
    header_line: int
    # The header as it stands in the file, to know it when it is repeated.
    written: list[str]


def lines_of(path: Path, name: str) -> Iterator[str]:
    with path.open("rb") as raw:
        encoding = encoding_of(raw.read(4))
    try:
        with path.open(encoding=encoding, errors="shoal-cp1252" if encoding == "utf-8" else "strict") as file:
            while line := file.readline(MAX_LINE):
                if "\0" in line:
                    raise Unreadable(f"{name} is not a text file, h5ad or Parquet. Save it as CSV, in UTF-8.")
                if len(line) == MAX_LINE:
                    raise Unreadable(f"{name} has a line longer than the limit of {MAX_LINE:,} characters.")
                if line := line.lstrip("\ufeff").removesuffix("\x1a"):
                    # A table that was pasted from a chat may still be fenced as code.
                    yield "\n" if line.startswith("```") else line
    except UnicodeError as error:
        raise Unreadable(f"{name} is not a text file, or is truncated. Save it as CSV, in UTF-8.") from error


def records(lines: Iterable[str], delimiter: str, name: str) -> Iterator[Record]:
    """Each row that is not blank, with the line that it ends on."""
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
    readings = {delimiter: _reading(lines, delimiter) for delimiter in ",;\t| "}
    best, most = None, 0
    for delimiter, rows in readings.items():
        for place, (_, cells) in enumerate(rows[:HEADER_WITHIN]):
            count = recognised(_names(cells))
            # A comment may list the columns too.
            if count > most or (best and count == most and is_comment(readings[best[0]][best[1]][1])):
                best, most = (delimiter, place), count
    if best is None and by_shape:
        best = next(filter(None, (_by_shape(delimiter, readings[delimiter]) for delimiter in _DELIMITERS)), None)
    if best is None:
        return None
    delimiter, place = best
    line, written = readings[delimiter][place]
    header = _names(written)
    below = [cells for _, cells in readings[delimiter][place + 1 :] if not is_comment(cells)]
    # Elsewhere, one value too many in each row is likelier to be a label or a decimal that was split in two.
    plausible = delimiter not in ", " or lines[line - 1].startswith('"') or len(header) > 20
    if plausible and _has_row_names(header, below):
        header = ["", *header]
    while len(header) > 1 and not header[-1] and not any("".join(row[len(header) - 1 :]).strip() for row in below):
        header.pop()
    return Dialect(delimiter, header, line, written)


def _first_lines(path: Path, name: str) -> list[str]:
    lines, filled, size, beyond = [], 0, 0, 0
    for line in lines_of(path, name):
        lines.append(line)
        filled, size = filled + bool(line.strip(",;\t \n")), size + len(line)
        beyond += size > 1 << 17
        if filled > HEADER_WITHIN + 10 or beyond > 5:
            break
    return lines


def _reading(lines: list[str], delimiter: str) -> list[Record]:
    rows: list[Record] = []
    # The wrong delimiter, or the end of the sample, may break a quotation. Real faults are met when the file is read.
    with suppress(Unreadable):
        rows.extend(records(lines, delimiter, ""))
    return rows


def _names(cells: list[str]) -> list[str]:
    # numpy.savetxt writes the header as a comment.
    return [cell_label(cells[0].lstrip().removeprefix("# ")), *map(cell_label, cells[1:])]


def _by_shape(delimiter: str, rows: list[Record]) -> tuple[str, int] | None:
    filled = {place: sum(map(bool, map(str.strip, row))) for place, (_, row) in enumerate(rows) if not is_comment(row)}
    widths = Counter(len(rows[place][1]) for place in reversed(filled))
    if not widths or (width := widths.most_common(1)[0][0]) < 2:
        return None
    most = max(count for place, count in filled.items() if len(rows[place][1]) == width)
    return next((delimiter, place) for place, count in filled.items() if count >= max(most - 1, min(most, 2)))


def _has_row_names(header: list[str], below: list[list[str]]) -> bool:
    """R's write.table leaves the column of row names out of the header."""
    longer = all(len(row) == len(header) + 1 for row in below) and any(row[-1].strip() for row in below)
    return longer and len({row[0] for row in below}) == len(below)
