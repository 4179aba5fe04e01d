"""What somebody left in place of a file that is missing."""

import os
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from pathlib import Path, PurePosixPath

from verifiers.text import quoted

ZARR = "a Zarr store, which is not read. Save it as one file: anndata.read_zarr(…).write_h5ad(…)."

_MOST_SEEN = 2000
# Among more files than this, sharing a suffix says nothing.
_FEW = 3


def is_zarr(path: Path) -> bool:
    return any(os.path.lexists(path / marker) for marker in (".zgroup", ".zarray", "zarr.json"))


def near_miss(folder: Path, name: str, *, but: Collection[str] = ()) -> str:
    """A sentence, after a space, on what `folder` has for the output `name`, or nothing. `but` are other outputs."""
    if is_zarr(folder):
        return f" The folder itself is {ZARR}"
    if not (found := _most_like(folder, name, but)):
        return ""
    is_store = is_zarr(folder / found)
    return (
        f" {quoted(found)} is {ZARR}" if is_store else f" There is {quoted(found)}. If that is it, save it as {name}."
    )


def instead_of(path: Path) -> str:
    """The same for a `path` that a person gave, and that is no file."""
    if is_zarr(path):
        return f" It is {ZARR}"
    if not (found := _most_like(path.parent, path.name, ())):
        return ""
    return f" {quoted(found)} is {ZARR}" if is_zarr(path.parent / found) else f" Did you mean {quoted(found)}?"


def _most_like(folder: Path, name: str, but: Collection[str]) -> str:
    left, wanted = [path for path in _paths(folder) if path not in but], PurePosixPath(name.casefold())
    names = {PurePosixPath(path.casefold()).name: path for path in reversed(left)}
    likely = [
        *(each for each in names if each == wanted.name),
        *sorted(each for each in names if each.partition(".")[0] == wanted.name.partition(".")[0] and _is_data(each)),
        *get_close_matches(wanted.name, filter(_is_data, names), cutoff=0.75),
        *(each for each in names if len(left) <= _FEW and each.endswith((wanted.suffix or wanted.name, ".zarr"))),
    ]
    return names[likely[0]] if likely else ""


def _is_data(name: str) -> bool:
    return not name.endswith((".py", ".r", ".sh", ".ipynb", ".md", ".log"))


def _paths(folder: Path) -> list[str]:
    """The nearest files and Zarr stores. No link is followed or named."""
    paths, pending = [], deque([""])
    for path, entry in islice(_entries(folder, pending), _MOST_SEEN):
        if entry.is_dir(follow_symlinks=False) and not is_zarr(folder / path):
            pending.append(f"{path}/")
        elif not entry.is_symlink():
            paths.append(path)
    return sorted(paths, key=lambda path: (path.count("/"), path))


def _entries(folder: Path, pending: deque[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    while pending:
        above = pending.popleft()
        with suppress(OSError), os.scandir(folder / above) as entries:
            yield from ((above + entry.name, entry) for entry in entries if not entry.name.startswith("."))
