"""A submitted prediction, aligned with the key."""

from pathlib import Path

import numpy as np

from verifiers.errors import InvalidOutputs, blaming
from verifiers.matching import ID, Rows, match_genes, match_rows
from verifiers.readers.matrices import read_matrix
from verifiers.readers.matrix import LARGEST, Floats, Wanted
from verifiers.text import counted, quoted

# A prediction may carry extra genes and rows: up to this many values, or four times the key's if that is more.
MAX_VALUES = 1 << 25


def read_prediction(path: Path, name: str, wanted_rows: Rows, wanted_genes: list[str]) -> tuple[Floats, list[str]]:
    """The prediction in the key's order of rows and genes, all finite, and the warnings that it earned."""
    limit = max(MAX_VALUES, 4 * len(wanted_rows.ids) * len(wanted_genes))
    with blaming(InvalidOutputs):
        perturbations = [*wanted_rows.columns.values()][-1]
        wanted = Wanted.prediction([*wanted_rows.columns, ID], wanted_genes, perturbations, limit)
        matrix = read_matrix(path, name, wanted)
        genes, rows = match_genes(matrix, wanted_genes), match_rows(matrix, wanted_rows)
    values = matrix.values[np.ix_(rows.positions, genes.positions)]
    _refuse_huge_values(values, name, wanted_rows, wanted_genes)
    warnings = [*matrix.warnings, *genes.warnings, *rows.warnings]
    if (missing := np.isnan(values)).any():
        warnings.append(f"{name} has {counted(int(missing.sum()), 'missing value')} (NaN), counted as 0.")
        values[missing] = 0
    return values, warnings


def _refuse_huge_values(values: Floats, name: str, wanted_rows: Rows, wanted_genes: list[str]) -> None:
    if not (huge := np.abs(values) > LARGEST).any():
        return
    infinite = np.isinf(values)
    bad = infinite if infinite.any() else huge
    row, gene = np.unravel_index(bad.argmax(), bad.shape)
    count = int(bad.sum())
    what = counted(count, "infinite value") if infinite.any() else f"{counted(count, 'value')} beyond ±{LARGEST:g}"
    raise InvalidOutputs(
        f"{name} has {what}, the first for id {wanted_rows.ids[row]}, gene {quoted(wanted_genes[gene])}. "
        "Look for a division by zero or a fit that diverged."
    )
