"""Rank metrics: do other conditions' predictions fit an observed profile better than its own prediction does?"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from verifiers.metrics.rows import centred, squarable, sums_of_squares, unexplained
from verifiers.metrics.table import METRICS, Misfit
from verifiers.readers.matrix import Floats, Positions

TIE = 1e-12

_PAIRS_AT_ONCE = 1 << 20
# What a dot product's rounding can reach, as a share of its terms' size. Fits that differ by less are ties too.
_ROUNDING = 1e-14

# For some observed rows: each prediction's misfit (lower is better), and how far two misfits may differ and be equal.
Misfits = Callable[[slice], tuple[Floats, Floats]]


def rank(metric: str, truth: Floats, prediction: Floats, peers: Iterable[Positions]) -> Floats:
    """For each row, the share of its n `peers` whose predictions fit it better than its own. A tie counts a half.

    0 is best. One prediction for all gets (n − 1) / 2n, and a row that has no peer gets 0.
    """
    ranks, how = np.zeros(len(truth)), METRICS[metric].misfit
    assert how is not None
    for members in peers:
        whole = len(members) == len(truth)
        misfits = _MISFITS[how](*((truth, prediction) if whole else (truth[members], prediction[members])))
        for rows in _slices(len(members)):
            misfit, tolerance = misfits(rows)
            gaps = misfit - misfit.diagonal(rows.start)[:, None]
            # Its own prediction is one of the ties.
            beaten = (gaps < -tolerance).sum(axis=1) + ((np.abs(gaps) <= tolerance).sum(axis=1) - 1) / 2
            ranks[members[rows]] = beaten / len(members)
    return ranks


def normalised(ranks: Floats, peers: Iterable[Positions]) -> Floats:
    """The same as shares of the n − 1 others, so that the worst is 1 and chance is 0.5, however small the set."""
    shares = ranks.copy()
    for members in peers:
        shares[members] = ranks[members] * len(members) / max(len(members) - 1, 1)
    return shares


def chance(peers: Iterable[Positions]) -> float:
    """The mean rank of predictions that know nothing of their conditions."""
    sizes = np.array([len(members) for members in peers])
    return float((sizes - 1).sum() / 2 / sizes.sum())


def _slices(count: int) -> Iterator[slice]:
    step = max(1, _PAIRS_AT_ONCE // count)
    return (slice(start, start + step) for start in range(0, count, step))


def _squared_distances(truth: Floats, prediction: Floats, *, tie: float = TIE) -> Misfits:
    # |t − p|² = |t|² − 2 t·p + |p|² is one matrix product. From the predictions' centre, it loses few digits.
    centre = prediction.mean(axis=0)
    prediction = prediction - centre
    sizes = sums_of_squares(prediction)

    def misfits(rows: slice) -> tuple[Floats, Floats]:
        observed = truth[rows] - centre
        terms = sums_of_squares(observed)[:, None] + sizes
        distances = np.maximum(terms - 2 * (observed @ prediction.T), 0)
        return distances, tie * distances + _ROUNDING * terms

    return misfits


def _absolute_distances(truth: Floats, prediction: Floats) -> Misfits:
    from scipy.spatial.distance import cdist

    def misfits(rows: slice) -> tuple[Floats, Floats]:
        distances = cdist(truth[rows], prediction, "cityblock")
        return distances, TIE * distances

    return misfits


def _with_norms(rows: Floats) -> tuple[Floats, Floats]:
    rows, squares = squarable(rows)
    return rows, np.sqrt(np.where(squares > 0, squares, 1))


def _cosines(truth: Floats, prediction: Floats) -> Misfits:
    prediction, sizes = _with_norms(prediction)

    def misfits(rows: slice) -> tuple[Floats, Floats]:
        observed, norms = _with_norms(truth[rows])
        cosines = observed @ prediction.T / norms[:, None] / sizes
        return -cosines, TIE * np.abs(cosines) + _ROUNDING

    return misfits


def _unexplained(truth: Floats, prediction: Floats) -> Misfits:
    """1 − r2, whose denominator is each prediction's own spread."""
    squared, spreads = _squared_distances(truth, prediction), sums_of_squares(centred(prediction))

    def misfits(rows: slice) -> tuple[Floats, Floats]:
        distances, tolerance = squared(rows)
        return unexplained(distances, spreads), np.where(spreads > 0, unexplained(tolerance, spreads), 0)

    return misfits


_MISFITS: dict[Misfit, Callable[[Floats, Floats], Misfits]] = {
    "distance": lambda truth, prediction: _squared_distances(truth, prediction, tie=2 * TIE),
    "squared distance": _squared_distances,
    "absolute distance": _absolute_distances,
    "centred angle": lambda truth, prediction: _cosines(centred(truth), centred(prediction)),
    "angle": _cosines,
    "unexplained": _unexplained,
}
