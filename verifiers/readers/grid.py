"""What text and Parquet files share: a header over columns, each of labels or of numbers."""

from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

from verifiers.errors import Unreadable
from verifiers.readers import column_key
from verifiers.readers.matrix import Floats
from verifiers.text import quoted

SAMPLE_ROWS = 20


class Grid(Protocol):
    name: str
    header: list[str]
    warnings: list[str]

    def sample(self, place: int) -> list[str]:
        """The first few cells of a column."""

    def labels(self, places: Sequence[int]) -> tuple[Sequence[int], list[list[str]]]:
        """The number that messages give to each row, and those columns as text."""

    def rows(self, positions: Sequence[int], places: Sequence[int]) -> list[list[str]]:
        """Those rows of those columns, as text."""

    def numbers(self, places: Sequence[int], skip: Collection[int] = ()) -> Iterator[Floats]:
        """Those columns in batches of rows, without the rows at the positions in `skip`. Call `labels` first."""


def places_of(header: Sequence[str], name: str, columns: Sequence[str]) -> dict[str, int]:
    """Where each of `columns` is, if it is there in any spelling."""
    keys, places = [column_key(cell) for cell in header], {}
    for column in columns:
        key = column_key(column)
        exact = [place for place, cell in enumerate(header) if cell == column]
        found = exact or [place for place, cell in enumerate(keys) if cell == key]
        if len(found) > 1:
            raise Unreadable(f"{name} has {len(found)} columns called {quoted(column)}. Keep one.")
        if found:
            places[column] = found[0]
    return places
