"""The endpoints of a gate. Arrays go in, and a number comes out, or None where the key leaves it undefined.

Rows with equal values always count alike, so their order never matters.
"""

import math

import numpy as np
from numpy.typing import NDArray

from verifiers.metrics import table
from verifiers.readers.matrix import Floats

Mask = NDArray[np.bool_]


def auroc(values: Floats, positive: Mask) -> float | None:
    """The probability that a positive scores above a negative. A tie counts a half."""
    return _above(values[positive], values[~positive])


def signed_auroc(values: Floats, signs: Floats) -> float | None:
    """The AUROC of value × the key's sign, against the rows whose sign is 0.

    Those have no right sign, so each counts once with either. Chance is then 0.5, even with the right sizes.
    """
    nulls = values[signs == 0]
    return _above(values[signs != 0] * np.sign(signs[signs != 0]), np.concatenate([nulls, -nulls]))


def _above(positives: Floats, negatives: Floats) -> float | None:
    if not len(positives) or not len(negatives):
        return None
    ordered = np.sort(negatives)
    beaten = np.searchsorted(ordered, positives, "left").sum() + np.searchsorted(ordered, positives, "right").sum()
    return float(beaten / 2 / len(positives) / len(negatives))


def spearman(values: Floats, targets: Floats) -> float | None:
    """The correlation of average ranks. 0 for constant values."""
    if len(targets) < 2 or targets.min() == targets.max():
        return None
    return float(table.spearman(targets[None], values[None])[0])


def recall(values: Floats, positive: Mask, *, top: float | None, fraction: float | None, tails: str) -> float | None:
    """The share of positives among the `top` values, or the extreme `fraction`; by default, as many as are positive.

    Both tails get half of the places each. Rows that tie for the last places share them.
    """
    if not positive.any():
        return None
    places = min(len(values), top or (fraction * len(values) if fraction else positive.sum()))
    ends = {"high": [values], "low": [-values], "both": [values, -values]}[tails]
    return float(sum(_chosen(end, places / len(ends))[positive].mean() for end in ends))


def _chosen(values: Floats, places: float) -> Floats:
    cut = len(values) - math.ceil(places)
    last = np.partition(values, cut)[cut]
    above, tied = values > last, values == last
    return np.asarray(above + tied * (places - above.sum()) / tied.sum())


def separation(values: Floats, positive: Mask) -> float | None:
    """How often a positive scores above a negative, less how often below: 2 × AUROC − 1.

    For calls of 0 and 1, that is sensitivity + specificity − 1. It goes by order, so no value weighs more than another.
    """
    return None if (above := auroc(values, positive)) is None else 2 * above - 1


def mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def without_outliers(values: Floats) -> Floats:
    """With the largest tenth pulled in to ten times the size of the rest. Calls of 0 and ±1 have no outliers."""
    sizes = np.sort(np.abs(values))
    if len(values) < 3 or np.isin(sizes, (0, 1)).all():
        return values
    limit = 10 * sizes[-1 - max(1, len(values) // 10)]
    return np.asarray(np.clip(values, -limit, limit))


def coarse(values: Floats, bits: int) -> Floats:
    """Rounded to that many binary digits of the largest."""
    exponent = math.frexp(np.abs(values).max(initial=0))[1] - bits
    return np.asarray(np.ldexp(np.round(np.ldexp(values, -exponent)), exponent))
