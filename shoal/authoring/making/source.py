"""Reading a lab's h5ad: its labels, and the one matrix that is wanted."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import hdf5plugin  # noqa: F401  Importing it registers the compression filters.
import numpy as np
import pandas as pd
from scipy import sparse

from shoal.authoring.making.choices import Undecided
from verifiers.errors import BenchmarkError
from verifiers.readers import label
from verifiers.readers.h5ad_labels import members, read_column
from verifiers.readers.near_miss import instead_of
from verifiers.text import clipped, quoted

# A dense array or a CSR matrix.
Values = Any

_PARTS = ("X", "obs", "var", "layers", "obsm", "varm", "obsp", "varp", "uns")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever anndata raises becomes a sentence."""
    if not path.is_file():
        raise BenchmarkError(f"{path} is not a file.{instead_of(path)}")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (BenchmarkError, MemoryError):
        raise
    except Exception as error:
        raise BenchmarkError(f"{path} cannot be read as an h5ad file: {clipped(str(error), 200)}") from error


def read_obs(path: Path) -> pd.DataFrame:
    with reading(path), h5py.File(path) as file:
        obs = ad.read_h5ad(path, backed="r").obs if _is_old(file) else _element(file["obs"])
    return with_factors(obs, path)


def read_var(path: Path, layer: str) -> pd.DataFrame:
    with reading(path), h5py.File(path) as file:
        if _is_old(file):
            whole = ad.read_h5ad(path, backed="r")
            return pd.DataFrame((whole.raw if layer == "raw" else whole).var)
        return pd.DataFrame(_element(file["raw/var" if layer == "raw" else "var"]))


def read_whole(path: Path) -> ad.AnnData:
    with reading(path), h5py.File(path) as file:
        if _is_numbered(file["obs"]):
            whole = ad.AnnData(**{name: _element(file[name]) for name in _PARTS if name in file})
        else:
            whole = ad.read_h5ad(path)
    whole.obs = with_factors(whole.obs, path)
    return whole


def _element(node: Any) -> Any:
    """anndata reads the tables and mappings of its version 0.14 only from that version on."""
    if not _is_numbered(node):
        return ad.io.read_elem(node)
    paths = members(node, "the names of its members")
    if node.attrs["encoding-type"] == "dict":
        return {name: _element(node[path]) for name, path in paths.items()}
    index = f"column_{np.squeeze(node.attrs['df:index'])}"
    found = {name: _element(node[path]) for name, path in paths.items() if path != index}
    return pd.DataFrame(found, index=pd.Index(np.asarray(_element(node[index]), dtype=object)))


def _is_numbered(node: Any) -> bool:
    encoding = node.attrs.get("encoding-type"), node.attrs.get("encoding-version")
    return encoding in (("dataframe", "0.3.0"), ("dict", "0.2.0"))


def with_factors(obs: pd.DataFrame, path: Path) -> pd.DataFrame:
    """SeuratDisk writes a factor's levels without the pointer to them, so anndata returns only its codes."""
    with reading(path), h5py.File(path) as file:
        for name in file.get("obs/__categories", ()):
            if name in obs and pd.api.types.is_numeric_dtype(obs[name]):
                obs[name] = pd.Categorical([text or None for text in read_column(file, name, len(obs)) or ()])
    return obs


def layers_of(path: Path) -> list[str]:
    with reading(path), h5py.File(path) as file:
        main = ["X"] if "X" in file and getattr(file["X"], "shape", ()) is not None else []
        return [*main, *_layers(file), *(["raw"] if "raw/X" in file or "raw.X" in file else [])]


def _layers(file: h5py.File) -> dict[str, str]:
    return members(file.get("layers"), "the names of its layers")


def choose_layer(path: Path, layer: str | None) -> str:
    present = layers_of(path)
    if not present:
        raise BenchmarkError(f"{path} holds no matrix.")
    if layer is None and (len(present) == 1 or "X" in present):
        return present[0]
    if layer is None or layer not in present:
        reason = f"{path.name} has no {'X, and several layers' if layer is None else f'layer {quoted(layer)}'}."
        raise Undecided("layer", "--layer", reason, present)
    return layer


def read_values(path: Path, layer: str) -> Values:
    """The file's other matrices stay on disk."""
    with reading(path), h5py.File(path) as file:
        if _is_old(file):
            whole = ad.read_h5ad(path)
            part = whole.raw if layer == "raw" else whole
            values = part.X if layer in ("X", "raw") else whole.layers[layer]
        else:
            paths = {name: f"layers/{member}" for name, member in _layers(file).items()} | {"X": "X", "raw": "raw/X"}
            values = ad.io.read_elem(file[paths[layer]])
        precision = np.float64 if values.dtype == np.float64 else np.float32
        if not sparse.issparse(values):
            return np.asarray(values, dtype=precision)
        values = sparse.csr_matrix(values, dtype=precision)
        values.sum_duplicates()
        values.eliminate_zeros()
        return values


def texts(column: pd.Series) -> pd.Series:
    """A column as trimmed text, by position. What is missing is ""."""
    codes, names = pd.factorize(column)
    # numpy's own floats print the shortest digits for their width, so a float32 0.1 stays "0.1".
    plain = [name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in np.asarray(names)]
    return pd.Series(np.array([*(" ".join(label(name).split()) for name in plain), ""], dtype=object)[codes])


def _is_old(file: h5py.File) -> bool:
    return "encoding-type" not in file.attrs and file["obs"].attrs.get("encoding-version") not in ("0.2.0", "0.3.0")


def renumbered(frame: pd.DataFrame) -> pd.DataFrame:
    """Unused categories go too: they would name what the rows that were left out hold."""
    frame = frame.set_axis([str(number) for number in range(len(frame))])
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    return frame
