"""What text and Parquet files share: a header over columns, each of labels or of numbers."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

from verifiers.errors import Unreadable
from verifiers.readers import column_key, places_called
from verifiers.readers.matrix import Floats
from verifiers.text import quoted

SAMPLE_ROWS = 20
# What pandas, R and readr call a column of row names that had no name.
UNNAMED = re.compile(
    r"|unnamed: \d+(\.\d+)?|__index_level_\d+__|_?index|x(\.\d+)?|\.\.\.\d+|row[._]?names?|obs_names", re.IGNORECASE
)


class Grid(Protocol):
    name: str
    header: list[str]
    warnings: list[str]
    # Whether a row above the header spans the table, as no title does.
    has_row_above: bool

    def sample(self, place: int) -> list[str]:
        """The first few cells of a column."""

    def labels(self, places: Sequence[int], then: Sequence[int] = ()) -> tuple[Sequence[int], list[list[str]]]:
        """The number that messages give to each row, and those columns as text. `then` is for `numbers`, later."""

    def rows(self, positions: Sequence[int], places: Sequence[int]) -> list[list[str]]:
        """Those rows of those columns, as text."""

    def numbers(self, places: Sequence[int], skip: Collection[int] = ()) -> Iterator[Floats]:
        """Those columns in batches of rows, without the rows at the positions in `skip`. Call `labels` first."""


def places_of(header: Sequence[str], name: str, columns: Sequence[str]) -> dict[str, int]:
    """Where each of `columns` is, if it is there in any spelling."""
    called, places = places_called(header, columns), {}
    for column in columns:
        alike = called.get(column_key(column), [])
        found = [place for place in alike if header[place] == column] or alike
        if len(found) > 1:
            raise Unreadable(f"{name} has {len(found)} columns called {quoted(column)}. Keep one.")
        if found:
            places[column] = found[0]
    return places
