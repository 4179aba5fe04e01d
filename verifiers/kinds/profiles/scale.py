"""On what scale values are: counts or logarithms, expression or effects."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from verifiers.readers.matrix import Floats, Positions, Source

Scale = Literal["counts", "mixed", "linear", "log", "signed"]
# Each reads well after "The values".
LOOKS = {
    "counts": "are whole numbers, like raw counts",
    "linear": "are too large to be logarithms",
    "log": "look log-normalised already",
    "signed": "are partly negative, like effects or scaled expression",
}

# A few whole numbers can be logarithms by chance.
_TELLING = 10
# log2 of a million is just below the first. Logarithms of intensities may reach the second, if all are large.
_LARGEST_LOG, _LARGEST_ANY_LOG = 20, 64
# log1p of a cell's whole total of 10,000 is just below this.
_ALWAYS_LOG = 10


class Rows:
    """What the values of each row show of its scale. They may come a few genes at a time."""

    def __init__(self, count: int) -> None:
        self.largest = np.zeros(count)
        self._whole = np.zeros(count, dtype=np.intp)
        self._other = np.zeros(count, dtype=bool)

    def see(self, rows: Positions, values: Any) -> None:
        """`values` is dense or CSR, and finite."""
        largest = _by_row(np.maximum, values, values.data if sparse.issparse(values) else values)
        self.largest[rows] = np.maximum(self.largest[rows], largest)
        # Its largest value clears nearly every row of logarithms.
        self._other[rows] |= largest != np.rint(largest)
        if len(open_rows := np.flatnonzero(~self._other[rows])):
            rest = values[open_rows]
            stored = rest.data if sparse.issparse(rest) else rest
            self._other[rows[open_rows]] = _by_row(np.logical_or, rest, (stored != np.rint(stored)) | (stored < 0))
            self._whole[rows[open_rows]] += _by_row(np.add, rest, (stored != 0).astype(np.intp))

    def without(self, hidden: NDArray[np.bool_]) -> "Rows":
        """As if those rows had not been seen."""
        rest = Rows(len(hidden))
        for own, seen in ((rest.largest, self.largest), (rest._whole, self._whole), (rest._other, self._other)):
            own[~hidden] = seen[~hidden]
        return rest

    @property
    def are_whole(self) -> bool:
        return not self._other.any()

    @property
    def counts(self) -> NDArray[np.bool_]:
        """Which rows hold counts."""
        return ~self._other & (self._whole >= _TELLING) & (self.largest > 1)

    def beyond(self, usual: "Rows") -> NDArray[np.bool_]:
        """Which rows have a value that no logarithm like those of `usual` comes near."""
        return np.asarray(self.largest > max(_ALWAYS_LOG, 3 * np.ceil(usual.largest.max(initial=0))))


def _by_row(operation: np.ufunc, like: Any, stored: NDArray[Any]) -> NDArray[Any]:
    if not sparse.issparse(like):
        return np.asarray(operation.reduce(stored, axis=1))
    found, filled = np.zeros(like.shape[0], dtype=stored.dtype), np.flatnonzero(np.diff(like.indptr))
    found[filled] = operation.reduceat(stored, like.indptr[filled])
    return found


def scale_of(count: int, blocks: Iterable[tuple[slice, Any]]) -> tuple[Scale, Rows]:
    """Of a matrix with `count` rows, in blocks. "linear" is normalised with no logarithm; "mixed" is partly counts."""
    rows, low, total, filled = Rows(count), 0.0, 0.0, 0
    numbers = np.arange(count)
    for span, block in blocks:
        stored = block.data if sparse.issparse(block) else block
        rows.see(numbers[span], block)
        low, total = min(low, stored.min(initial=0)), total + stored.sum(dtype=np.float64)
        filled += int(np.count_nonzero(stored))
    high = rows.largest.max(initial=0)
    if rows.counts.any() and not rows.are_whole:
        return "mixed", rows
    if low < 0:
        return "signed", rows
    if rows.are_whole:
        return "counts", rows
    is_linear = high > _LARGEST_ANY_LOG or (high > _LARGEST_LOG and high > 3 * total / filled)
    return "linear" if is_linear else "log", rows


def of_source(source: Source) -> tuple[Scale, Rows]:
    """A missing value counts as 0."""

    def blocks() -> Iterator[tuple[slice, Any]]:
        for block in source.blocks():
            np.nan_to_num(block.values if isinstance(block.values, np.ndarray) else block.values.data, copy=False)
            yield block.rows, block.values

    return scale_of(len(source.index), blocks())


def are_levels(values: Floats) -> bool:
    """Whether rows are expression and not changes in it: mostly one profile that all share.

    The more of the values are negative, the larger that profile's part must be. A few rows may share much by chance.
    """
    if not (squares := np.vdot(values, values)):
        return False
    common = values.mean(axis=0)
    shared, negative = len(values) * np.vdot(common, common) / squares, (values < 0).mean()
    if negative < 0.25:
        return bool(shared > (0.9 if negative else 0.5))
    return bool(shared > 0.95 and len(values) >= 5)
