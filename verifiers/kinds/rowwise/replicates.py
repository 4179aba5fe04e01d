"""The ceiling's file: the key's effects, measured twice from cells or replicates that share nothing."""

from pathlib import Path

import numpy as np

from verifiers.errors import BenchmarkError, blaming
from verifiers.kinds.rowwise.key import Key, read_answers
from verifiers.kinds.rowwise.settings import Settings
from verifiers.matching import match_genes
from verifiers.readers.matrix import Floats

LAYERS = ("first", "second")
NOTE = (
    "One half of the key's measurements scored against the other. It shows the noise, "
    "which is larger in halves than in the whole key"
)


def halves(table: Settings, folder: Path, key: Key) -> tuple[Floats, Floats] | None:
    """The two layers, with the rows and genes of `key.truth`. None if the table names no such file."""
    if not table.replicates:
        return None
    found = []
    for layer in LAYERS:
        matrix, rows = read_answers(table, folder, table.replicates, layer, key.rows)
        with blaming(BenchmarkError):
            genes = match_genes(matrix, key.genes).positions
        found.append(matrix.values[np.ix_(rows[key.graded], genes)])
    if np.array_equal(found[0], found[1]):
        raise BenchmarkError(
            f"The layers first and second of {table.replicates} are the same. "
            "Measure each from cells or replicates of its own, and against its own controls."
        )
    return found[0], found[1]
