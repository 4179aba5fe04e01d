"""Methods across several data sets: each one's mean rank, and how far resampling moves that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verifiers.readers.matrix import Floats

_TAIL = 0.025


@dataclass(frozen=True)
class Column:
    """One data set. A key is lower for a better score, and NaN for a missing result.

    `draws` has the keys again for each resampling of its units, or is None if it has none.
    """

    keys: Floats
    draws: Floats | None = None


@dataclass(frozen=True)
class MeanRank:
    ranks: list[float]
    mean: float
    # These are None unless every data set can be resampled. The leader's `tied` is None too.
    low: float | None
    high: float | None
    tied: bool | None


def ranks_of(keys: Floats) -> Floats:
    """Along the last axis. Equal scores share the mean of their places, and each missing result has the very last."""
    from scipy.stats import rankdata  # It takes a second to load, and most sites have no suite.

    missing = np.isnan(keys)
    return np.asarray(np.where(missing, keys.shape[-1], rankdata(np.where(missing, np.inf, keys), axis=-1)))


def mean_ranks(columns: Sequence[Column]) -> list[MeanRank]:
    """A method ties with the leader if its mean rank is as good in at least 2.5 % of the draws."""
    ranks = np.array([ranks_of(each.keys) for each in columns])
    means, drawn = ranks.mean(axis=0), [each.draws for each in columns if each.draws is not None]
    if len(drawn) < len(columns) or not means.size:
        return [MeanRank(own.tolist(), float(mean), None, None, None) for own, mean in zip(ranks.T, means, strict=True)]
    # Data sets with as many units get the same draws, and must not rise and fall together.
    again = np.mean([np.roll(ranks_of(each), place, axis=0) for place, each in enumerate(drawn)], axis=0)
    lows, highs = np.quantile(again, [_TAIL, 1 - _TAIL], axis=0)
    leader = int(means.argmin())
    ties = ((again <= again[:, [leader]]).mean(axis=0) >= _TAIL) | (means == means[leader])
    return [
        MeanRank(
            own.tolist(),
            float(mean),
            float(min(low, mean)),
            float(max(high, mean)),
            None if at == leader else bool(tie),
        )
        for at, (own, mean, low, high, tie) in enumerate(zip(ranks.T, means, lows, highs, ties, strict=True))
    ]
