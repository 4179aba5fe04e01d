"""HDF5 from a stranger. The format has three ways to read another file, and any of them could name the key."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from verifiers.errors import Unreadable
from verifiers.readers.files import require_regular
from verifiers.readers.guarded import allow
from verifiers.text import clipped, quoted

# The 32-bit integer that R writes for a missing one.
NA_IN_R = -(2**31)
MAX_OBJECTS = 20_000
MAX_CHUNKS = 1 << 18
MAX_CHUNK_BYTES = 1 << 29

_LINKS = {h5py.h5l.TYPE_SOFT: "a soft link", h5py.h5l.TYPE_EXTERNAL: "an external link"}
# What h5py raises for a damaged file depends on where the damage is.
_DAMAGE = (OSError, KeyError, ValueError, TypeError, RuntimeError, IndexError, OverflowError)


class Refused(Exception):
    """What is wrong with a file, as the rest of a sentence that starts with its name."""


@contextmanager
def opened(path: Path, name: str) -> Iterator[h5py.File]:
    """The file, once all of it is known to be self-contained. Use an entrant's under `guarded`.

    A refusal or damage met anywhere in the block becomes Unreadable.
    """
    require_regular(path, name)
    with _explained(path, name):
        if not h5py.is_hdf5(path):
            raise Refused("is not an HDF5 file. Write it with AnnData.write_h5ad.")
        with h5py.File(path, "r", locking=False) as file:
            _walk(file["/"])
            yield file


@contextmanager
def _explained(path: Path, name: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise Unreadable(f"{name} {refusal}") from refusal
    except _DAMAGE as error:
        if "truncated file" in str(error):
            size = path.stat().st_size
            raise Unreadable(f"{name} is truncated, at {size:,} bytes. Write it again, to its end.") from error
        cause = clipped(str(error).replace(str(path), name), 200)
        raise Unreadable(f"{name} is damaged or cannot be read ({cause}). Write it again.") from error


def _walk(root: h5py.Group) -> None:
    # A loop, not recursion: hard links can form cycles, and groups can nest deeper than any stack.
    seen = {h5py.h5o.get_info(root.id).addr}
    pending, count = [root], 0
    while pending:
        group = pending.pop()
        count += len(group)
        if count > MAX_OBJECTS:
            raise Refused(f"holds more than {MAX_OBJECTS:,} HDF5 objects, which is the limit.")
        for name in group.id:
            node = _open(group, name)
            if isinstance(node, h5py.Group) and (address := h5py.h5o.get_info(node.id).addr) not in seen:
                seen.add(address)
                pending.append(node)


def child(group: Any, name: str) -> Any:
    """The member of `group` called `name`, or None. Every read goes through here, and is checked again."""
    if not isinstance(group, h5py.Group) or name in ("", ".") or "/" in name:
        return None
    return _open(group, name.encode()) if group.id.links.exists(name.encode()) else None


def _open(group: h5py.Group, name: bytes) -> Any:
    # HDF5 would take such a name for a path, and follow the links along it.
    if b"/" in name:
        raise _outside(group, name, "a malformed link")
    kind = group.id.links.get_info(name).type
    if kind != h5py.h5l.TYPE_HARD:
        raise _outside(group, name, _LINKS.get(kind, "a user-defined link"))
    node = h5py.h5o.open(group.id, name)
    if isinstance(node, h5py.h5g.GroupID):
        return h5py.Group(node)
    if not isinstance(node, h5py.h5d.DatasetID):
        return None
    storage = node.get_create_plist()
    if storage.get_layout() == h5py.h5d.VIRTUAL:
        raise _outside(group, name, "a virtual dataset")
    if storage.get_external_count():
        raise _outside(group, name, "external storage")
    return h5py.Dataset(node, readonly=True)


def _outside(group: h5py.Group, name: bytes, what: str) -> Refused:
    place = f"{str(group.name).rstrip('/')}/{name.decode(errors='replace')}"
    return Refused(f"has {what} at {quoted(place)}. That is refused: store the values in the file itself.")


def read(dataset: Any, what: str, *, dimensions: int, max_items: int) -> Any:
    """Labels, whole."""
    checked(dataset, what, dimensions=dimensions, max_items=max_items)
    expect(dataset, dataset.size, labels=True)
    return dataset[()]


def expect(dataset: h5py.Dataset, items: int, *, labels: bool = False) -> None:
    """Allow time to read that many `items` at once: several times what a slow machine takes."""
    chunk = math.prod(dataset.chunks or ())
    size = (items + 2 * chunk) * dataset.dtype.itemsize
    # Unpacking is slow only for what a file really holds, whatever sizes it declares.
    is_packed = dataset.id.get_create_plist().get_nfilters()
    unpacking = min(size / 1e7, dataset.file.id.get_filesize() / 1e6) if is_packed else 0
    allow(size / 1e8 + unpacking + (items / chunk / 2e4 if chunk else 0) + items * labels / 1e6)


def checked(dataset: Any, what: str, *, dimensions: int, max_items: int) -> h5py.Dataset:
    """A dataset, ready to read, if the size that it declares is within `max_items`, at up to 16 bytes each."""
    if not isinstance(dataset, h5py.Dataset) or dataset.shape is None or len(dataset.shape) != dimensions:
        raise Refused(f"has no {dimensions}-dimensional array as {what}.")
    items, width = math.prod(dataset.shape), dataset.dtype.itemsize
    if items > max_items:
        raise Refused(f"declares {items:,} values in {what}; the limit is {max_items:,}.")
    # A chunk is unpacked whole, and may be declared far larger than its dataset.
    chunk = math.prod(dataset.chunks or ())
    if max(items, chunk) * width > max(16 * max_items, 1 << 26):
        raise Refused(f"declares {max(items, chunk) * width:,} bytes in {what}, far more than its values need.")
    if dataset.chunks and chunk * width > MAX_CHUNK_BYTES:
        raise Refused(f"stores {what} in chunks of more than {MAX_CHUNK_BYTES >> 20} MiB. Use smaller chunks.")
    if dataset.chunks and items // chunk > MAX_CHUNKS:
        raise Refused(f"stores {what} in more than {MAX_CHUNKS:,} chunks. Use larger chunks.")
    if not _is_plain(dataset.dtype):
        raise Refused(f"holds neither text nor numbers in {what}.")
    _load_filters(dataset, what)
    return dataset


def _load_filters(dataset: h5py.Dataset, what: str) -> None:
    storage = dataset.id.get_create_plist()
    for code, *_ in map(storage.get_filter, range(storage.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            # Importing it registers Blosc, Zstandard, LZ4 and the rest. Few files need them.
            import hdf5plugin  # noqa: F401
        if not h5py.h5z.filter_avail(code):
            raise Refused(f"compresses {what} with the unknown HDF5 filter {code}. Write it with gzip compression.")


def whole_numbers(numbers: Any) -> Any:
    """`numbers` as integers, or None if they are not whole. R keeps most whole numbers as doubles."""
    if numbers.dtype.kind == "f" and (np.abs(numbers) < 2.0**53).all() and (numbers == np.floor(numbers)).all():
        return numbers.astype(np.int64)
    return numbers if numbers.dtype.kind in "iu" else None


def _is_plain(dtype: Any) -> bool:
    # A damaged text type reads as a sequence of variable length, and converting that crashes the library.
    if dtype.names:
        return all(_is_plain(dtype[name]) for name in dtype.names)
    return not dtype.hasobject or h5py.check_string_dtype(dtype.base) is not None


def attribute(node: Any, name: str) -> Any:
    """A short attribute of text or numbers, or None."""
    if name not in node.attrs:
        return None
    declared = node.attrs.get_id(name)
    if not _is_plain(declared.dtype) or math.prod(declared.shape or ()) * declared.dtype.itemsize > 1 << 16:
        raise Refused(f"has a malformed attribute {name!r} at {quoted(node.name)}. Write it again.")
    return node.attrs[name]


def text_attribute(node: Any, name: str) -> str | None:
    value = attribute(node, name)
    # R writes a single string as an array of one.
    if getattr(value, "shape", None) == (1,):
        value = value[0]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str) else None
