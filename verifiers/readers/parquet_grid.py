"""Parquet files, read in batches. Import this only for such a file: pyarrow takes long to load."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from verifiers.errors import Unreadable
from verifiers.readers import label, number_labels
from verifiers.readers.grid import SAMPLE_ROWS
from verifiers.readers.matrix import BLOCK_VALUES, Floats, require_rows
from verifiers.readers.numbers import DecimalMark, parse
from verifiers.text import clipped, quoted

MAX_FOOTER_BYTES = 1 << 27


class ParquetGrid:
    has_row_above = False

    def __init__(self, path: Path, name: str, *, max_rows: int, max_cells: int, max_bytes: int) -> None:
        self.path, self.name = path, name
        self.warnings: list[str] = []
        _require_footer(path, name)
        with self._explained():
            self._metadata = metadata = pq.read_metadata(path)
            schema = metadata.schema.to_arrow_schema()
            groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
            self._height = max(metadata.num_rows, sum(abs(group.num_rows) for group in groups))
            require_rows(name, self._height, metadata.num_columns, max_rows, max_cells)
            if sum(abs(group.total_byte_size) for group in groups) > max_bytes:
                raise Unreadable(f"{name} unpacks to more than the limit of {max_bytes >> 20:,} MiB.")
            # Lists could unpack to any size, so columns of them are never read.
            self._fields = [field.name for field in schema if not pa.types.is_nested(field.type)]
            self._texts = [field.name for field in schema if _is_text(field.type)]
        if len(set(self._fields)) < len(self._fields):
            repeated = next(field for field in self._fields if self._fields.count(field) > 1)
            raise Unreadable(f"{name} has several columns called {quoted(repeated)}. Keep one.")
        self.header = [label(field) for field in self._fields]
        self._range: range | None = None
        if index := _range_index(schema, self._height):
            self.header.append(index[0])
            self._range = index[1]

    def sample(self, place: int) -> list[str]:
        if self._range is not None and place == len(self._fields):
            return [str(number) for number in self._range[:SAMPLE_ROWS]]
        return [] if self._first is None else _labels(self._first.column(place))

    def labels(self, places: Sequence[int], then: Sequence[int] = ()) -> tuple[Sequence[int], list[list[str]]]:
        stored = sorted({place for place in places if place < len(self._fields)})
        columns = {place: list[str]() for place in stored}
        for batch in self._batches(stored) if stored else ():
            for place, column in zip(stored, batch.columns, strict=True):
                columns[place] += _labels(column)
        found = [columns[place] if place in columns else [*map(str, self._range or ())] for place in places]
        return range(1, self._height + 1), found

    def rows(self, positions: Sequence[int], places: Sequence[int]) -> list[list[str]]:
        found, top = {}, 0
        for batch in self._batches(places):
            for position in positions:
                if top <= position < top + batch.num_rows:
                    found[position] = [_labels(column.take([position - top]))[0] for column in batch.columns]
            top += batch.num_rows
        return [found[position] for position in positions]

    def numbers(self, places: Sequence[int], skip: Collection[int] = ()) -> Iterator[Floats]:
        top = 0
        for batch in self._batches(places):
            kept = [row for row in range(batch.num_rows) if top + row not in skip]
            values = np.empty((len(kept), len(places)), order="F")
            for at, column in enumerate((batch.take(pa.array(kept, pa.int64())) if skip else batch).columns):
                values[:, at] = self._floats(column, places[at], top, kept)
            top += batch.num_rows
            yield values

    def _floats(self, column: Any, place: int, top: int, rows: list[int]) -> Any:
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            return column.to_numpy(zero_copy_only=False)
        if pa.types.is_boolean(column.type):
            return column.cast(pa.float64()).to_numpy(zero_copy_only=False)

        def where(at: int) -> str:
            return f"row {top + rows[at] + 1}, column {quoted(self.header[place])}"

        cells, marks = _labels(column), DecimalMark(self.name)
        marks.see(cells, where)
        return parse(cells, marks.settled(), self.name, where)

    @cached_property
    def _first(self) -> Any:
        return next(self._batches(range(len(self._fields)), SAMPLE_ROWS), None)

    def _batches(self, places: Sequence[int], rows: int = 0) -> Iterator[Any]:
        fields = [self._fields[place] for place in places]
        # Text stays a dictionary: one long label, repeated by reference, could otherwise fill the memory.
        options = {"read_dictionary": self._texts, "buffer_size": 1 << 14, "pre_buffer": False}
        with self._explained(), pq.ParquetFile(self.path, metadata=self._metadata, **options) as file:
            rows, total = rows or max(1, 2 * BLOCK_VALUES // max(len(fields), 64)), 0
            for batch in file.iter_batches(rows, columns=fields, use_threads=False):
                total += batch.num_rows
                yield batch.select(fields)
        if total != self._height:
            raise Unreadable(f"{self.name} is damaged: it declares {self._height:,} rows and holds {total:,}.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            cause = clipped(str(error).replace(str(self.path), self.name).strip(), 200)
            raise Unreadable(f"{self.name} is damaged or cannot be read ({cause}). Write it again.") from error


def _require_footer(path: Path, name: str) -> None:
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(4, size - 8))
        tail = file.read()
    if tail[4:] != b"PAR1":
        raise Unreadable(f"{name} is truncated, at {size:,} bytes: it is Parquet with no footer. Write it again.")
    if int.from_bytes(tail[:4], "little") > MAX_FOOTER_BYTES:
        raise Unreadable(f"{name} has a footer of more than {MAX_FOOTER_BYTES >> 20} MiB. Use larger row groups.")


def _is_text(kind: Any) -> bool:
    return str(kind) in ("string", "large_string", "binary", "large_binary")


def _labels(column: Any) -> list[str]:
    if pa.types.is_dictionary(column.type):
        known = [*_labels(column.dictionary), ""]
        return [known[-1 if code is None else code] for code in column.indices.to_pylist()]
    if pa.types.is_floating(column.type):
        return number_labels(column.to_numpy(zero_copy_only=False))
    items = (item.decode(errors="replace") if isinstance(item, bytes) else item for item in column.to_pylist())
    return ["" if item is None else label(str(item)) for item in items]


def _range_index(schema: Any, height: int) -> tuple[str, range] | None:
    """pandas stores an index of evenly spaced numbers as a note, and not as a column."""
    with suppress(LookupError, TypeError, ValueError, OverflowError, RecursionError):
        (index,) = json.loads(schema.metadata[b"pandas"])["index_columns"]
        numbers = range(index["start"], index["stop"], index["step"])
        if len(numbers) == height and index["name"] not in schema.names:
            return label(str(index["name"] or "")), numbers
    return None
