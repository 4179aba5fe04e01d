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

from verifiers.errors import BenchmarkError
from verifiers.making.choices import Undecided
from verifiers.readers.h5ad_labels import read_column
from verifiers.text import clipped, quoted

# A dense array or a CSR matrix.
Values = Any


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever anndata raises becomes a sentence."""
    if not path.is_file():
        raise BenchmarkError(f"{path} is not a file.")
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
        obs = ad.read_h5ad(path, backed="r").obs if _is_old(file) else ad.io.read_elem(file["obs"])
    return with_factors(obs, path)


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
        return [*main, *file.get("layers", ()), *(["raw"] if "raw/X" in file or "raw.X" in file else [])]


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


def read_values(path: Path, layer: str) -> tuple[Values, list[str]]:
    """The matrix and its genes. The file's other matrices stay on disk."""
    with reading(path), h5py.File(path) as file:
        if _is_old(file):
            whole = ad.read_h5ad(path)
            part = whole.raw if layer == "raw" else whole
            values, genes = part.X if layer in ("X", "raw") else whole.layers[layer], part.var_names
        else:
            values = ad.io.read_elem(file[{"X": "X", "raw": "raw/X"}.get(layer, f"layers/{layer}")])
            genes = ad.io.read_elem(file["raw/var" if layer == "raw" else "var"]).index
        precision = np.float64 if values.dtype == np.float64 else np.float32
        if not sparse.issparse(values):
            return np.asarray(values, dtype=precision), [str(gene) for gene in genes]
        values = sparse.csr_matrix(values, dtype=precision)
        values.sum_duplicates()
        values.eliminate_zeros()
        return values, [str(gene) for gene in genes]


def texts(column: pd.Series) -> pd.Series:
    """A column as trimmed text, by position. What is missing is ""."""
    codes, names = pd.factorize(column)
    plain = [name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in names]
    return pd.Series(np.array([*(" ".join(name.split()) for name in plain), ""], dtype=object)[codes])


def _is_old(file: h5py.File) -> bool:
    return "encoding-type" not in file.attrs and file["obs"].attrs.get("encoding-version") != "0.2.0"
