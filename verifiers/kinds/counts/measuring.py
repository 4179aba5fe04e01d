"""All that the metrics need to know of one condition's cells, and of the control cells that they are tested against."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from verifiers.kinds.counts.describing import Described, Describer
from verifiers.kinds.counts.gathering import Cells
from verifiers.kinds.counts.ranking import Singles, SortedControls
from verifiers.kinds.counts.threads import in_parallel
from verifiers.metrics.of_counts import PROFILE_TOTAL
from verifiers.readers.matrix import Floats, Positions

CELL_TOTAL = 1_000_000
# A gene is tested if its mean in the controls is above this many in a million.
EXPRESSED = 5
PSEUDOCOUNT = 1e-9
# Genes are worked on in bands, which for some hundred cells stay in the processor's cache.
BAND = 128

_VALUES_AT_ONCE = 1 << 16


class Bulk(NamedTuple):
    """`profile` is the logarithm of the cells' scaled sum, and `noise` its jackknife variance over all genes."""

    profile: Floats
    noise: float
    # Of the raw counts.
    means: Floats


@dataclass(frozen=True)
class Measured:
    """`changes`, in log2, and the two-sided `p` are over the tested genes."""

    bulk: Bulk
    changes: Floats
    p: Floats
    described: Described | None = None


@dataclass(frozen=True)
class Origin:
    """One group's control cells. `tested` are positions among the genes, and `levels` their means in a million."""

    bulk: Bulk
    tested: Positions
    levels: Floats
    bands: list[SortedControls]
    # Where a listed see-through quantity needs more of the cells.
    describe: Describer | None = None
    described: Described | None = None

    @classmethod
    def of(cls, cells: Cells, tested: Positions | None = None, describe: Describer | None = None) -> Self:
        bulk, scales, levels = _summed(cells)
        genes = np.flatnonzero(levels > EXPRESSED) if tested is None else tested
        bands = in_parallel(lambda band: SortedControls.of(_tile(cells, band, scales)), _bands(genes))
        return cls(bulk, genes, levels[genes], list(bands), describe, describe(cells) if describe else None)

    def measure(self, cells: Cells) -> Measured:
        bulk, scales, levels = _summed(cells)
        pairs = zip(self.bands, _bands(self.tested), strict=True)
        z = np.concatenate([[], *(controls.z_scores(_tile(cells, genes, scales)) for controls, genes in pairs)])
        described = self.describe(cells) if self.describe else None
        return Measured(bulk, log_fold_changes(levels[self.tested], self.levels), 2 * ndtr(-z), described)


def log_fold_changes(levels: Floats, controls: Floats) -> Floats:
    """Rounded, so that the order in which cells were summed decides no sign and breaks no tie."""
    changes: Floats = np.log2((levels + PSEUDOCOUNT) / (controls + PSEUDOCOUNT))
    return changes.round(11)


def _scales(depths: Floats) -> Floats:
    return CELL_TOTAL / np.where(depths > 0, depths, np.inf)


def _bands(genes: Positions) -> list[Positions]:
    return [genes[start : start + BAND] for start in range(0, len(genes), BAND)]


def _rows(cells: Cells) -> Iterator[slice]:
    step = max(1, _VALUES_AT_ONCE // cells.shape[1])
    return (slice(start, start + step) for start in range(0, len(cells), step))


def _tile(cells: Cells, genes: Positions, scales: Floats) -> Singles:
    """A row for each gene. Rounding from double precision makes equal shares tie, such as 1 in 10 and 3 in 30."""
    band = np.ascontiguousarray(cells[:, genes[0] : genes[-1] + 1].T[genes - genes[0]])
    np.multiply(band, scales, out=(tile := np.empty(band.shape, dtype=np.float32)), casting="same_kind")
    return tile


def _summed(cells: Cells) -> tuple[Bulk, Floats, Floats]:
    """With each cell's factor to a million, and each gene's mean on that scale."""
    depths, totals = np.empty(len(cells)), np.zeros((2, cells.shape[1]))
    for rows in _rows(cells):
        values = cells[rows].astype(np.float64)
        depths[rows] = values @ np.ones(values.shape[1])
        totals += np.stack([np.ones(len(values)), _scales(depths[rows])]) @ values
    sums, total = totals[0], depths.sum()
    shares = sums * (PROFILE_TOTAL / total if total else 0)
    noise = _jackknife(cells, sums, depths, shares) if len(cells) > 1 else 0.0
    return Bulk(np.log1p(shares), noise, sums / len(cells)), _scales(depths), totals[1] / len(cells)


def _jackknife(cells: Cells, sums: Floats, depths: Floats, shares: Floats) -> float:
    """Without a cell, a gene's profile moves by log(1 + q (r (1 − count / sum) − 1)).

    There q is share / (1 + share), and r the total over what is left of it.
    """
    q, rest = shares / (1 + shares), depths.sum() - depths
    slopes, r = q / np.where(sums > 0, sums, 1), depths.sum() / np.where(rest > 0, rest, np.inf)
    moved, squares = np.zeros(len(sums)), 0.0
    for rows in _rows(cells):
        moves: NDArray[np.float64] = cells[rows] * -slopes
        moves += q
        moves *= r[rows, None]
        moves += 1 - q
        np.log(moves, out=moves)
        moved += moves.sum(axis=0)
        squares += float(np.vdot(moves, moves))
    return max(0.0, float((len(cells) - 1) / len(cells) * (squares - moved @ moved / len(cells))))
