"""Small tables of text, as people and spreadsheets save them."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from verifiers.errors import Unreadable
from verifiers.readers import column_key, label
from verifiers.readers.files import require_regular
from verifiers.text import clipped, decode, joined, quoted

MAX_BYTES = 1 << 26
HEADER_WITHIN = 50

_DELIMITERS = ",;\t| "


@dataclass(frozen=True)
class TextTable:
    """The columns that were asked for and found, and the line of the file that each row ends on."""

    columns: dict[str, list[str]]
    lines: list[int]


def read_table(path: Path, name: str, *, required: Sequence[str], optional: Sequence[str] = ()) -> TextTable:
    """The header is the first row that has every `required` column, which also tells the delimiter."""
    text = _text(path, name)
    delimiter, header_line, header = _find_header(text, name, required)
    places = _places(header, name, [*required, *optional])
    columns: dict[str, list[str]] = {column: [] for column in places}
    lines = []
    for line, cells in _rows(text, delimiter, name):
        if line <= header_line or cells == header or _is_comment(cells):
            continue
        if any(cells[len(header) :]):
            raise Unreadable(
                f"{name}, line {line}: there are {len(cells)} values under {len(header)} column names. "
                f"Put quotes around a value that holds {delimiter!r}."
            )
        lines.append(line)
        for column, place in places.items():
            columns[column].append(cells[place] if place < len(cells) else "")
    return TextTable(columns, lines)


def _text(path: Path, name: str) -> str:
    if require_regular(path, name) > MAX_BYTES:
        raise Unreadable(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    try:
        text = decode(path.read_bytes(), legacy="cp1252")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Unreadable(f"{name} is not a text file. Save it as CSV, in UTF-8.")
    return text


def _rows(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [label(cell) for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise Unreadable(f"{name}, line {reader.line_num}: {error}. Look for a quote that is not closed.") from error


def _find_header(text: str, name: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    wanted = {column_key(column) for column in required}
    for delimiter in _DELIMITERS:
        for line, cells in islice(_rows(text[: 1 << 16], delimiter, name), HEADER_WITHIN):
            if wanted <= {column_key(cell) for cell in cells}:
                return delimiter, line, cells
    first = clipped(text.strip().partition("\n")[0])
    found = f"It starts with {first!r}." if first else "It is empty."
    raise Unreadable(f"{name} has no header row with the columns {joined([quoted(c) for c in required])}. {found}")


def _places(header: list[str], name: str, columns: Sequence[str]) -> dict[str, int]:
    places = {}
    for column in columns:
        exact = [place for place, cell in enumerate(header) if cell == column]
        found = exact or [place for place, cell in enumerate(header) if column_key(cell) == column_key(column)]
        if len(found) > 1:
            raise Unreadable(f"{name} has {len(found)} columns called {quoted(column)}. Keep one.")
        if found:
            places[column] = found[0]
    return places


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ") or (cells[0].startswith("#") and not any(cells[1:]))
