"""A matrix from a file of any format, told by its content."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from verifiers.readers.h5ad import open_h5ad
from verifiers.readers.matrix import Matrix, Source, Wanted, require_size


@contextmanager
def open_matrix(path: Path, name: str, wanted: Wanted) -> Iterator[Source]:
    """Messages call the file `name`. Opening it and going through its blocks can both raise Unreadable."""
    with open_h5ad(path, name, wanted) as source:
        yield source


def read_matrix(path: Path, name: str, wanted: Wanted) -> Matrix:
    with open_matrix(path, name, wanted) as source:
        require_size(name, len(source.index), len(source.genes), wanted.max_values)
        values = np.empty((len(source.index), len(source.genes)))
        for block in source.blocks():
            values[block.rows, block.genes] = (
                block.values if isinstance(block.values, np.ndarray) else block.values.toarray()
            )
    return Matrix(name, source.genes, source.index, source.columns, source.warnings, values, is_table=source.is_table)
