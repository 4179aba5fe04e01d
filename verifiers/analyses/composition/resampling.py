"""How stable the curves are when each side's conditions are drawn again."""

from collections.abc import Sequence

import numpy as np

from verifiers.analyses.composition.curves import mixed
from verifiers.readers.matrix import Floats

# It decides which random number goes where, and so is part of the method.
CHUNK = 500
_SHARES_AT_ONCE = 32


def side_means(a: Floats, b: Floats, draws: int, seed: int) -> tuple[Floats, Floats]:
    """Each side has a row for each condition. Its resampled means have a row for each draw, which all columns share."""
    generator = np.random.Generator(np.random.PCG64(seed))
    means = np.empty((draws, a.shape[1])), np.empty((draws, b.shape[1]))
    for start in range(0, draws, CHUNK):
        for side, found in zip((a, b), means, strict=True):
            drawn = generator.integers(0, len(side), size=(min(CHUNK, draws - start), len(side)))
            for column, values in enumerate(side.T):
                found[start : start + CHUNK, column] = values[drawn].mean(axis=1)
    return means


def risk_band(a: Floats, b: Floats, shares: Floats, levels: Sequence[float]) -> Floats:
    """Quantiles of one model's risk, from its draws on each side: a row for each level, a column for each share."""
    # Without the slope that all draws have in common, far fewer of them can hold a quantile within a block.
    centre_a, centre_b = a.mean(), b.mean()
    spread = _quantiles((a - centre_a)[None], (b - centre_b)[None], shares, levels)
    return np.asarray(spread + mixed(centre_a, centre_b, shares))


def regret_band(a: Floats, b: Floats, model: int, shares: Floats, levels: Sequence[float]) -> Floats:
    """The same for the regret of `model`, from the draws of all models."""
    behind_a, behind_b = (np.ascontiguousarray(side[:, model] - side.T) for side in (a, b))
    return _quantiles(behind_a, behind_b, shares, levels)


def _quantiles(a: Floats, b: Floats, shares: Floats, levels: Sequence[float]) -> Floats:
    """Linear quantiles over draws (columns) of the highest of some lines (rows), as np.quantile would give.

    Within a block of shares each draw stays between two bounds, and so does each order statistic. Only the draws
    whose bounds overlap the statistic's need to be evaluated and sorted.
    """
    found, last = np.empty((len(levels), len(shares))), a.shape[1] - 1
    for start in range(0, len(shares), _SHARES_AT_ONCE):
        block = shares[start : start + _SHARES_AT_ONCE]
        ends = mixed(a, b, np.array([block.min(), block.max()]))
        lowest, highest = np.minimum(*ends).max(axis=0), np.maximum(*ends).max(axis=0)
        for row, level in enumerate(levels):
            lower = int(level * last)
            upper = min(lower + 1, last)
            floor, ceiling = np.partition(lowest, lower)[lower], np.partition(highest, upper)[upper]
            below = highest <= floor
            open_draws = np.flatnonzero(~below & (lowest < ceiling))
            values = np.empty((len(block), len(open_draws) + 2))
            values[:, 0], values[:, -1] = floor, ceiling
            values[:, 1:-1] = mixed(a[:, open_draws], b[:, open_draws], block).max(axis=1).clip(floor, ceiling)
            values.sort(axis=1)
            places = (np.array([lower, upper]) - np.count_nonzero(below) + 1).clip(0, len(open_draws) + 1)
            left, right = values[:, places].T
            found[row, start : start + len(block)] = left + (right - left) * (level * last - lower)
    return found
