"""AnnData files, read with h5py alone: importing anndata would take longer than a whole check."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from verifiers.readers import hdf5
from verifiers.readers.h5ad_labels import read_column, read_index
from verifiers.readers.hdf5 import Refused, child, text_attribute
from verifiers.readers.matrix import Floats, Matrix
from verifiers.text import quoted, some

MAX_VALUES = 1 << 27


def read_h5ad(
    path: Path, name: str, *, layers: Sequence[str], columns: Sequence[str] = (), max_values: int = MAX_VALUES
) -> Matrix:
    """The first of `layers` that the file has ("X" is its main matrix), as float64. Messages call the file `name`."""
    with hdf5.opened(path, name) as file:
        index, genes = read_index(file, "obs"), read_index(file, "var")
        shape = (len(index), len(genes))
        if shape[0] * shape[1] > max_values:
            raise Refused(f"declares {shape[0]:,} × {shape[1]:,} values; the limit is {max_values:,}.")
        found = {column: read_column(file, column, len(index)) for column in columns}
        what, node = _first_layer(file, layers)
        values = _dense(node, what, shape) if isinstance(node, h5py.Dataset) else _sparse(node, what, shape, max_values)
    return Matrix(name, values, genes, index, {key: labels for key, labels in found.items() if labels is not None})


def _first_layer(file: h5py.File, wanted: Sequence[str]) -> tuple[str, Any]:
    layers = child(file, "layers")
    names = {layer: "X" if layer == "X" else f"layer {quoted(layer)}" for layer in wanted}
    for layer, what in names.items():
        node = child(layers, layer)
        if node is None and layer == "X":
            node = child(file, "X")
        if node is not None and getattr(node, "shape", ()) is not None:
            return what, node
    present = [quoted(layer) for layer in layers] if isinstance(layers, h5py.Group) else []
    raise Refused(f"has no {' and no '.join(names.values())}. Its layers: {some(present, 12) or 'none'}.")


def _dense(dataset: h5py.Dataset, what: str, shape: tuple[int, int]) -> Floats:
    _require_shape(dataset.shape, what, shape)
    return _numbers(dataset, what, dimensions=2, max_items=shape[0] * shape[1])


def _require_shape(declared: Sequence[Any], what: str, shape: tuple[int, int]) -> None:
    if tuple(declared) != shape:
        size = " × ".join(f"{length:,}" for length in declared[:4]) or "no stated size"
        raise Refused(f"declares {size} for {what}, but names {shape[0]:,} rows and {shape[1]:,} genes.")


def _numbers(dataset: Any, what: str, *, dimensions: int, max_items: int) -> Floats:
    if isinstance(dataset, h5py.Dataset) and dataset.dtype.kind not in "fiub":
        held = "complex numbers" if dataset.dtype.kind == "c" else "text or objects"
        raise Refused(f"holds {held} in {what}. Convert it to real numbers, such as with astype(float).")
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(hdf5.read(dataset, what, dimensions=dimensions, max_items=max_items), dtype=np.float64)


def _sparse(group: h5py.Group, what: str, shape: tuple[int, int], max_values: int) -> Floats:
    layout = (text_attribute(group, "encoding-type") or text_attribute(group, "h5sparse_format") or "")[:3]
    if layout not in ("csr", "csc"):
        raise Refused(f"stores {what} as neither a dense array nor a CSR or CSC matrix.")
    declared = hdf5.attribute(group, "shape" if "shape" in group.attrs else "h5sparse_shape")
    _require_shape([] if declared is None else np.ravel(declared).tolist(), what, shape)
    lines, width = shape if layout == "csr" else shape[::-1]
    data = _numbers(child(group, "data"), f"the data of {what}", dimensions=1, max_items=max_values)
    indices = _whole_numbers(group, "indices", what, max_values)
    starts = _whole_numbers(group, "indptr", what, lines + 1)
    if len(starts) != lines + 1 or starts[0] != 0 or (starts[1:] < starts[:-1]).any():
        raise Refused(f"has a malformed sparse {what}: indptr must rise from 0 and have {lines + 1:,} entries.")
    if not starts[-1] == len(indices) == len(data):
        raise Refused(f"has a malformed sparse {what}: indptr, indices and data disagree on the number of values.")
    if len(indices) and (indices.min() < 0 or indices.max() >= width):
        raise Refused(f"has a malformed sparse {what}: an index lies outside 0 to {width - 1:,}.")
    cells = np.repeat(np.arange(lines), np.diff(starts)) * width + indices
    # Repeated entries add up, as they do in scipy.
    values = np.bincount(cells, weights=data, minlength=lines * width).astype(np.float64, copy=False)
    return values.reshape(shape) if layout == "csr" else values.reshape(lines, width).T


def _whole_numbers(group: h5py.Group, part: str, what: str, max_items: int) -> Any:
    numbers = hdf5.read(child(group, part), f"the {part} of {what}", dimensions=1, max_items=max_items)
    if numbers.dtype.kind not in "iu":
        raise Refused(f"has a malformed sparse {what}: {part} must be whole numbers.")
    return numbers.astype(np.int64)
