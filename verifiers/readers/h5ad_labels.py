"""The obs and var tables of an AnnData file, in each encoding that anndata has used, as lists of text."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import h5py
import numpy as np

from verifiers.readers import column_key, hdf5, label, number_labels
from verifiers.readers.grid import SAMPLE_ROWS
from verifiers.readers.hdf5 import Refused, child, text_attribute
from verifiers.readers.matrix import MAX_LABELS
from verifiers.text import quoted

# From anndata 0.14 on, these encodings list their names in an array, and number their members after a prefix.
_NUMBERED: dict[tuple[str | None, str | None], tuple[str, str]] = {
    ("dataframe", "0.3.0"): ("columns", "column"),
    ("dict", "0.2.0"): ("keys", "item"),
}


def members(group: Any, what: str) -> dict[str, str]:
    """The columns of a table or the entries of a mapping: each one's name, and its path in the group."""
    if not isinstance(group, h5py.Group):
        return {}
    if numbered := _NUMBERED.get(_encoding(group)):
        array, prefix = numbered
        names = _labels(hdf5.read(child(group, array), what, dimensions=1, max_items=hdf5.MAX_OBJECTS), what)
        return {name or "_index": f"{prefix}_{place}" for place, name in enumerate(names)}
    names = [name for name in group if isinstance(name, str) and name != "__categories"]
    # HDF5 took a slash in a column's name for a path, and made a group of what came before it.
    stated = [name for name in np.ravel(hdf5.attribute(group, "column-order")).tolist() if isinstance(name, str)]
    nested = [name for name in stated if "/" in name]
    folders = {name.partition("/")[0] for name in nested}.difference(stated)
    return {name: name for name in (*names, *nested) if name not in folders}


def _encoding(group: h5py.Group) -> tuple[str | None, str | None]:
    return text_attribute(group, "encoding-type"), text_attribute(group, "encoding-version")


def read_index(file: h5py.File, table: str) -> list[str]:
    node = child(file, table)
    if _is_record_table(node):
        return _labels(_read(node, table)[node.dtype.names[0]], table)
    if not isinstance(node, h5py.Group):
        raise Refused(f"is HDF5 but not AnnData: it has no {table} table. Write it with AnnData.write_h5ad.")
    path = text_attribute(node, "_index") or "_index"
    if _encoding(node) in _NUMBERED:
        path = f"column_{np.squeeze(hdf5.attribute(node, 'df:index'))}"
    return _member(node, path, f"the index of {table}")


def column_names(file: h5py.File, table: str) -> list[str]:
    return list(_columns(child(file, table), table))


def _columns(node: Any, table: str) -> dict[str, str]:
    if _is_record_table(node):
        return {name: name for name in node.dtype.names}
    return members(node, f"the names of the columns of {table}")


def read_column(file: h5py.File, column: str, length: int, table: str = "obs") -> list[str] | None:
    """A column of the table, or None if there is none. An index that has the column's name counts."""
    node, what = child(file, table), f"the {table} column {quoted(column)}"
    paths = _columns(node, table)
    name = _spelling(column, list(paths), table)
    if name is None:
        return None
    labels = _record_column(file, table, name, what) if _is_record_table(node) else _member(node, paths[name], what)
    if len(labels) != length:
        raise Refused(f"has {len(labels):,} labels in {what}, for {length:,} rows.")
    return labels


def label_columns(file: h5py.File, table: str) -> Iterator[str]:
    """The table's columns, but for those that start with fractions, as scores do and labels seldom."""
    node = child(file, table)
    return (name for name, path in _columns(node, table).items() if not _holds_fractions(child(node, path), name))


def _holds_fractions(dataset: Any, column: str) -> bool:
    if not isinstance(dataset, h5py.Dataset) or dataset.dtype.kind != "f":
        return False
    try:
        hdf5.expect(hdf5.checked(dataset, column, dimensions=1, max_items=MAX_LABELS), SAMPLE_ROWS)
    except Refused:
        return True
    return hdf5.whole_numbers(np.nan_to_num(dataset[:SAMPLE_ROWS])) is None


def _spelling(column: str, names: list[str], table: str) -> str | None:
    if column in names:
        return column
    alike = [name for name in names if column_key(name) == column_key(column)]
    if len(alike) > 1:
        raise Refused(f"has both {quoted(alike[0])} and {quoted(alike[1])} in {table}. Name one {quoted(column)}.")
    return alike[0] if alike else None


def _is_record_table(node: Any) -> bool:
    """Before version 0.7, anndata kept a table as one array of records, the index first."""
    return isinstance(node, h5py.Dataset) and bool(node.dtype.names)


def _record_column(file: h5py.File, table: str, name: str, what: str) -> list[str]:
    values = _read(child(file, table), table)[name]
    categories = child(child(file, "uns"), f"{name}_categories")
    return _labels(values, what) if categories is None else _decoded(values, _array(categories, what), what)


def _member(table: h5py.Group, path: str, what: str) -> list[str]:
    node = reduce(child, path.split("/"), table)
    if (codes := child(node, "codes")) is not None:
        return _decoded(_read(codes, what), _array(child(node, "categories"), what), what)
    # Version 0.7 also points at these by an object reference. That is never followed: it could reach a dataset
    # that no link leads to, and so one that was not checked.
    if (categories := child(child(table, "__categories"), path)) is not None:
        return _decoded(_read(node, what), _array(categories, what), what)
    return _array(node, what)


def _array(node: Any, what: str) -> list[str]:
    if not isinstance(node, h5py.Group):
        return _labels(_read(node, what), what)
    labels, mask = _labels(_read(child(node, "values"), what), what), _read(child(node, "mask"), what)
    if len(mask) != len(labels):
        raise Refused(f"has a mask of the wrong length in {what}.")
    return ["" if missing else text for text, missing in zip(labels, mask.tolist(), strict=True)]


def _decoded(codes: Any, categories: list[str], what: str) -> list[str]:
    if (codes := hdf5.whole_numbers(codes)) is not None:
        codes = codes.astype(np.int64)
        codes[codes == hdf5.NA_IN_R] = -1
    if codes is None or (len(codes) and (codes.min() < -1 or codes.max() >= len(categories))):
        raise Refused(f"has codes in {what} that name no category.")
    return list(np.array([*categories, ""], dtype=object)[codes])


def _read(dataset: Any, what: str) -> Any:
    # To R, a vector of one is a scalar.
    if getattr(dataset, "shape", None) == ():
        return hdf5.checked(dataset, what, dimensions=0, max_items=1)[...].reshape(1)
    return hdf5.read(dataset, what, dimensions=1, max_items=MAX_LABELS)


def _labels(values: Any, what: str) -> list[str]:
    if values.ndim == 1 and values.dtype.kind == "f":
        return number_labels(values)
    items = values.tolist()
    if not all(isinstance(item, bytes | int) for item in items):
        raise Refused(f"holds neither text nor numbers in {what}.")
    if values.dtype.kind == "i" and values.dtype.itemsize == 4:
        return ["" if item == hdf5.NA_IN_R else str(item) for item in items]
    return [label(item.decode(errors="replace")) if isinstance(item, bytes) else str(item) for item in items]
