"""What a reader of matrices is asked for and returns, whatever the file's format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from verifiers.errors import Unreadable

if TYPE_CHECKING:
    from scipy import sparse

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]

# Past this, a sum of squares could overflow.
LARGEST = 1e100
MAX_VALUES = 1 << 27
MAX_LABELS = 2_000_000
MAX_COLUMNS = 1 << 20
BLOCK_VALUES = 1 << 21
# A dense block of a megabyte stays in the cache between being made float64 and being summed.
DENSE_VALUES = 1 << 17

PREDICTION = "prediction"
# How many of a prediction's other columns are searched for what they say of its rows.
OTHER_COLUMNS = 64


@dataclass(frozen=True)
class Wanted:
    """The matrix to read ("X" is an h5ad file's main one), and the label `columns` that are present.

    With one name in `layers`, that is read. With ("prediction", "X"), a file that lacks the first must have one matrix
    only. Known `genes` show the header, the orientation and which columns are labels. `rows` are the perturbations,
    for a matrix that could lie either way. `max_values` bounds the values that are stored and, for a matrix that is
    read whole, rows × genes. `others` is how many of the file's other columns of labels to read too.
    """

    layers: Sequence[str]
    columns: Sequence[str] = ()
    genes: Sequence[str] = ()
    max_values: int = MAX_VALUES
    others: int = 0
    rows: Sequence[str] = ()

    @classmethod
    def prediction(cls, columns: Sequence[str], genes: Sequence[str], rows: Sequence[str], max_values: int) -> Self:
        return cls((PREDICTION, "X"), columns, genes, max_values, OTHER_COLUMNS, rows)

    @property
    def is_prediction(self) -> bool:
        return len(self.layers) > 1


@dataclass(frozen=True)
class Block:
    """One tile of a matrix, in float64. The caller may change `values`."""

    rows: slice
    genes: slice
    values: "Floats | sparse.csr_array"

    def transposed(self) -> "Block":
        values = self.values.T
        return Block(self.genes, self.rows, values if isinstance(values, np.ndarray) else values.tocsr())


@dataclass(frozen=True)
class Labelled:
    """Rows × genes. `columns` holds those labels of the rows that were asked for and found; "" is a missing one."""

    name: str
    genes: list[str]
    index: list[str]
    columns: dict[str, list[str]]
    warnings: tuple[str, ...]
    is_table: bool = field(default=False, kw_only=True)
    others: dict[str, list[str]] = field(default_factory=dict, kw_only=True)

    @property
    def labels_place(self) -> str:
        """Where this format keeps the labels of rows, to follow "in its" in a message."""
        return "columns" if self.is_table else "obs"


@dataclass(frozen=True)
class Source(Labelled):
    """`blocks` tile the matrix, and can be gone through several times while the file is open."""

    blocks: Callable[[], Iterator[Block]]


@dataclass(frozen=True)
class Matrix(Labelled):
    values: Floats


def most_columns(most: int, rows: int) -> int:
    """How many of `most` columns that nobody asked for by name are worth their memory."""
    return min(most, 4 * MAX_LABELS // max(rows, 1))


def require_size(name: str, rows: int, columns: int, max_values: int) -> None:
    if rows * columns > max_values:
        raise Unreadable(f"{name} declares {rows:,} × {columns:,} values; the limit is {max_values:,}.")


def require_rows(name: str, rows: int, columns: int, max_rows: int, max_cells: int) -> None:
    if rows > max_rows:
        raise Unreadable(f"{name} has more than {max_rows:,} rows, which is the limit.")
    require_columns(name, columns)
    if rows * columns > max_cells:
        raise Unreadable(f"{name} has at least {rows:,} × {columns:,} values; the limit is {max_cells:,}.")


def require_columns(name: str, columns: int, max_columns: int = MAX_COLUMNS) -> None:
    if columns > max_columns:
        raise Unreadable(
            f"{name} has more than {max_columns:,} columns, which is the limit. Leave out those not needed."
        )
