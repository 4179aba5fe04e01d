"""What some see-through quantities need of a condition's cells, once they are log-normalised."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from verifiers.kinds.counts.gathering import Cells
from verifiers.kinds.profiles import sampling
from verifiers.kinds.profiles.aggregating import variances_of
from verifiers.metrics.quantities import WEIGHTED
from verifiers.readers.matrix import Floats

# The other see-through quantities take the profiles that the kind has anyway.
OF_CELLS = (*WEIGHTED, "top_recall", "energy_distance")
CELL_TOTAL = 10_000

_VALUES_AT_ONCE = 1 << 18


class Described(NamedTuple):
    """Over the genes that no perturbation aims at. `sample` is empty unless the energy distance is listed."""

    cells: int
    means: Floats
    variances: Floats
    sample: Floats


class Describer:
    """For a key with so many `conditions`, whose `genes` are scored where they are `kept`."""

    def __init__(self, listed: Collection[str], genes: Sequence[str], kept: NDArray[np.bool_], conditions: int) -> None:
        names = [gene for gene, is_kept in zip(genes, kept, strict=True) if is_kept]
        self._kept, self._weights, self._folding = kept, sampling.ordering(names), sampling.folding(names)
        self._most = sampling.most_cells(conditions, len(names)) if "energy_distance" in listed else 0

    def __call__(self, cells: Cells) -> Described:
        sums, squares = np.zeros((2, 1, len(self._weights)))
        totals, step = np.empty(len(cells)), max(1, _VALUES_AT_ONCE // cells.shape[1])
        for rows in (slice(start, start + step) for start in range(0, len(cells), step)):
            logs = self._logs(cells[rows])
            sums += logs.sum(axis=0)
            squares += np.einsum("ij,ij->j", logs, logs)
            totals[rows] = logs @ self._weights
        sample = self._logs(cells[sampling.spaced(np.argsort(totals), self._most)]) @ self._folding
        variances = variances_of(np.array([len(cells)]), sums, squares)[0]
        return Described(len(cells), sums[0] / len(cells), variances, sample)

    def _logs(self, cells: Cells) -> Floats:
        depths = cells.sum(axis=1, dtype=np.float64, keepdims=True)
        return np.asarray(np.log1p(cells[:, self._kept] * (CELL_TOTAL / np.where(depths > 0, depths, np.inf))))
