"""The matrix of an AnnData file, a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from verifiers.readers import hdf5
from verifiers.readers.h5ad_labels import members
from verifiers.readers.hdf5 import Refused, child, text_attribute
from verifiers.readers.matrix import BLOCK_VALUES, DENSE_VALUES, Block, Floats

Shape = tuple[int, int]


@dataclass(frozen=True)
class Piece:
    """A block as the file stores it, which is the least to send between processes. A sparse one has `places`."""

    rows: slice
    genes: slice
    values: Any
    # CSR's indices and indptr.
    places: tuple[Any, Any] | None = None
    transposed: bool = False

    def block(self) -> Block:
        values: Any = _floats(self.values)
        if self.places:
            values = sparse.csr_array((values, *self.places), shape=(len(self.places[1]) - 1, self.genes.stop))
            values.sum_duplicates()
        block = Block(self.rows, self.genes, values)
        return block.transposed() if self.transposed else block


def shape_of(node: Any) -> tuple[int, ...]:
    """Of an array, a sparse matrix or a data frame. Empty for anything else."""
    if not isinstance(node, h5py.Group):
        return getattr(node, "shape", None) or ()
    if text_attribute(node, "encoding-type") == "dataframe" and (columns := members(node, "a data frame")):
        lengths = (getattr(child(node, path), "shape", None) for path in columns.values())
        return *next(filter(None, lengths), ()), len(columns) - 1
    declared = hdf5.attribute(node, "shape" if "shape" in node.attrs else "h5sparse_shape")
    return () if declared is None else tuple(np.ravel(declared).tolist())


def pieces_of(node: Any, what: str, shape: Shape, max_values: int) -> Callable[[], Iterator[Piece]]:
    """All that the matrix declares is checked now, and its values as they are read."""
    if isinstance(node, h5py.Dataset):
        _require_shape(node.shape, what, shape)
        if shape[0] * shape[1] > max_values:
            raise Refused(f"declares {shape[0]:,} × {shape[1]:,} values; the limit is {max_values:,}.")
        return partial(_dense, _numeric(node, what, 2, shape[0] * shape[1]))
    layout = (text_attribute(node, "encoding-type") or text_attribute(node, "h5sparse_format") or "")[:3]
    if layout not in ("csr", "csc"):
        raise Refused(f"stores {what} as neither a dense array nor a CSR or CSC matrix.")
    _require_shape(shape_of(node), what, shape)
    lines, width = shape if layout == "csr" else shape[::-1]
    data = _numeric(child(node, "data"), f"the data of {what}", 1, max_values)
    indices = _numeric(child(node, "indices"), f"the indices of {what}", 1, max_values)
    pointers = _numeric(child(node, "indptr"), f"the indptr of {what}", 1, lines + 1)
    hdf5.expect(pointers, len(pointers))
    starts = _whole(pointers[()], "indptr", what).astype(np.int64)
    if len(starts) != lines + 1 or starts[0] != 0 or (starts[1:] < starts[:-1]).any():
        raise Refused(f"has a malformed sparse {what}: indptr must rise from 0 and have {lines + 1:,} entries.")
    if not starts[-1] == len(indices) == len(data):
        raise Refused(f"has a malformed sparse {what}: indptr, indices and data disagree on the number of values.")
    if np.diff(starts).max(initial=0) > max(width, BLOCK_VALUES):
        raise Refused(f"has a malformed sparse {what}: a row or column stores more values than it has places.")
    by_line = partial(_sparse, data, indices, starts, width, what)
    return by_line if layout == "csr" else lambda: (replace(piece, transposed=True) for piece in by_line())


def _require_shape(declared: Sequence[Any], what: str, shape: Shape) -> None:
    if tuple(declared) != shape:
        size = " × ".join(f"{length:,}" for length in declared[:4]) or "no stated size"
        raise Refused(f"declares {size} for {what}, but names {shape[0]:,} rows and {shape[1]:,} genes.")


def _numeric(dataset: Any, what: str, dimensions: int, max_items: int) -> h5py.Dataset:
    if isinstance(dataset, h5py.Dataset) and dataset.dtype.kind not in "fiub":
        held = "complex numbers" if dataset.dtype.kind == "c" else "text or objects"
        raise Refused(f"holds {held} in {what}. Convert it to real numbers, such as with astype(float).")
    return hdf5.checked(dataset, what, dimensions=dimensions, max_items=max_items)


def _whole(numbers: Any, part: str, what: str) -> Any:
    if (whole := hdf5.whole_numbers(numbers)) is None:
        raise Refused(f"has a malformed sparse {what}: {part} must be whole numbers.")
    return whole


def _floats(values: Any) -> Floats:
    if values.dtype.kind == "i" and values.dtype.itemsize == 4 and (missing := values == hdf5.NA_IN_R).any():
        return np.where(missing, np.nan, values)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(values, dtype=np.float64)


def _dense(dataset: h5py.Dataset) -> Iterator[Piece]:
    height, width = dataset.shape
    # Blocks are made of whole chunks where those fit, so that none is unpacked twice.
    tall, wide = dataset.chunks or (1, max(width, 1))
    tall = min(tall, max(1, 2 * BLOCK_VALUES // wide))
    across = max(1, min(width, wide * max(1, BLOCK_VALUES // (tall * wide))))
    down = tall * max(1, DENSE_VALUES // (tall * across))
    hdf5.expect(dataset, min(down, height) * across)
    for top in range(0, height, down):
        for left in range(0, width, across):
            rows, genes = slice(top, min(top + down, height)), slice(left, min(left + across, width))
            yield Piece(rows, genes, dataset[rows, genes])


def _sparse(data: h5py.Dataset, indices: h5py.Dataset, starts: Any, width: int, what: str) -> Iterator[Piece]:
    for dataset in (data, indices):
        hdf5.expect(dataset, min(len(dataset), BLOCK_VALUES))
    first = 0
    while first < len(starts) - 1:
        last = max(first + 1, int(np.searchsorted(starts, starts[first] + BLOCK_VALUES, side="right")) - 1)
        stored = slice(int(starts[first]), int(starts[last]))
        places = _whole(indices[stored], "indices", what)
        if len(places) and (places.min() < 0 or places.max() >= width):
            raise Refused(f"has a malformed sparse {what}: an index lies outside 0 to {width - 1:,}.")
        offsets = (starts[first : last + 1] - starts[first]).astype(np.int32)
        yield Piece(slice(first, last), slice(0, width), data[stored], (places.astype(np.int32, copy=False), offsets))
        first = last
