"""A matrix from a file of any format, told by its content."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from verifiers.errors import Unreadable
from verifiers.readers.dialect import sniff
from verifiers.readers.formats import unpacked
from verifiers.readers.h5ad import open_h5ad
from verifiers.readers.layout import header_score, source_of
from verifiers.readers.matrix import MAX_LABELS, Matrix, Source, Wanted, require_size
from verifiers.readers.room import unpacked_bytes
from verifiers.readers.text_grid import TextGrid

# For text, and for what gzip or Parquet unpacks to.
BYTES_PER_VALUE = 32
MAX_BYTES = 1 << 33

_LABEL_CELLS = 4 * MAX_LABELS


@contextmanager
def open_matrix(path: Path, name: str, wanted: Wanted) -> Iterator[Source]:
    """Messages call the file `name`. Opening it and going through its blocks can both raise Unreadable."""
    needed = max(BYTES_PER_VALUE * wanted.max_values, 1 << 24)
    max_bytes = min(needed, MAX_BYTES)
    with unpacked(path, name, max_bytes, min(needed, unpacked_bytes())) as (plain, found):
        if found == "h5ad":
            with open_h5ad(plain, name, wanted) as source:
                yield source
            return
        max_cells = wanted.max_values + _LABEL_CELLS
        if found == "parquet":
            from verifiers.readers.parquet_grid import ParquetGrid

            parquet = ParquetGrid(plain, name, max_rows=MAX_LABELS, max_cells=max_cells, max_bytes=max_bytes)
            yield source_of(parquet, wanted)
        elif dialect := sniff(plain, name, header_score(wanted), by_shape=True):
            yield source_of(TextGrid(plain, name, dialect, max_rows=MAX_LABELS, max_cells=max_cells), wanted)
        else:
            raise Unreadable(f"{name} is text, but not a table. Write a header, such as id,GENE,…, and then the rows.")


def read_matrix(path: Path, name: str, wanted: Wanted) -> Matrix:
    with open_matrix(path, name, wanted) as source:
        require_size(name, len(source.index), len(source.genes), wanted.max_values)
        values = np.empty((len(source.index), len(source.genes)))
        for block in source.blocks():
            values[block.rows, block.genes] = (
                block.values if isinstance(block.values, np.ndarray) else block.values.toarray()
            )
    labels = source.genes, source.index, source.columns, source.warnings
    return Matrix(name, *labels, values, is_table=source.is_table, others=source.others)
