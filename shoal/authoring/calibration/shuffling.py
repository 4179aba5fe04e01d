"""A random answer in the form of a real one: the same labels, with the values dealt out anew."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from verifiers.matching import ID
from verifiers.readers import column_key
from verifiers.readers.numbers import is_number


def shuffle(source: Path, target: Path, generator: np.random.RandomState) -> bool:
    """Write `target`. Return False if `source` is no table with values, and was only copied."""
    target.parent.mkdir(parents=True, exist_ok=True)
    name = source.name.lower().removesuffix(".gz")
    try:
        if name.endswith(".h5ad"):
            return _matrix(source, target, generator)
        if name.endswith(".parquet"):
            table = pd.read_parquet(source)
            if _columns(table, generator, first=0 if any(table.index.names) else 1):
                table.to_parquet(target)
                return True
        elif name.endswith((".csv", ".tsv")):
            delimiter = "\t" if name.endswith(".tsv") else ","
            # As text, and with the header as a row, so that nothing is respelled.
            whole = pd.read_csv(source, sep=delimiter, header=None, dtype=str, keep_default_na=False)
            whole.columns = pd.Index(whole.iloc[0])
            if _columns(body := whole.iloc[1:].copy(), generator, first=1):
                pd.concat([whole.iloc[:1], body]).to_csv(target, sep=delimiter, header=False, index=False)
                return True
    except (ValueError, OSError, csv.Error):
        pass  # Only the scorer knows this format. The report says that chance was not measured.
    shutil.copyfile(source, target)
    return False


def _columns(table: pd.DataFrame, generator: np.random.RandomState, *, first: int) -> bool:
    """Shuffle each column of numbers from the place `first` on, or else the last column."""
    # Ids that moved would contradict the labels beside them.
    places = [at for at in range(first, table.shape[1]) if column_key(str(table.columns[at])) != ID]
    numeric = [at for at in places if all(is_number(str(cell)) for cell in table.iloc[:50, at] if str(cell))]
    for at in numeric or places[-1:]:
        table.isetitem(at, table.iloc[:, at].array.take(generator.permutation(len(table))))
    return bool(places)


def _matrix(source: Path, target: Path, generator: np.random.RandomState) -> bool:
    import anndata as ad

    answer = ad.read_h5ad(source)
    shuffled = answer[generator.permutation(answer.n_obs)].copy()
    shuffled.obs = answer.obs
    shuffled.write_h5ad(target)
    return True
