"""Risk as the mix of two sides changes. Risk is a metric, negated where higher is better. Models are the last axis."""

import numpy as np
from numpy.typing import NDArray

from verifiers.readers.matrix import Floats

Flags = NDArray[np.bool_]


def mixed(a: Floats, b: Floats, shares: Floats) -> Floats:
    """λ·a + (1 − λ)·b, a row for each share λ of side A."""
    return np.multiply.outer(shares, a) + np.multiply.outer(1 - shares, b)


def regrets(risks: Floats) -> Floats:
    return np.asarray(risks - risks.min(axis=-1, keepdims=True))


def winners(risks: Floats, tolerance: float) -> Flags:
    return regrets(risks) <= tolerance


def ranks(risks: Floats, tolerance: float) -> Floats:
    """From 1, the lowest. Risks within `tolerance` of the first of their run tie, and share its average rank."""
    rows = np.atleast_2d(risks)
    order = rows.argsort(axis=1, kind="stable")
    ordered, count = np.take_along_axis(rows, order, axis=1), rows.shape[1]
    first, each = np.zeros(rows.shape, dtype=int), np.arange(len(rows))
    for place in range(1, count):
        tied = ordered[:, place] - ordered[each, first[:, place - 1]] <= tolerance
        first[:, place] = np.where(tied, first[:, place - 1], place)
    runs = first + count * each[:, None]
    found = np.empty(rows.shape)
    np.put_along_axis(found, order, first + (np.bincount(runs.ravel())[runs] + 1) / 2, axis=1)
    return found.reshape(risks.shape)


def tau_b(first: Floats, second: Floats) -> Floats:
    """Kendall's tau-b between rankings. NaN where one of them ties all models."""
    agreement = np.zeros(np.broadcast_shapes(first.shape, second.shape)[:-1])
    untied = np.zeros((2, *agreement.shape))
    for model in range(1, first.shape[-1]):
        ours, theirs = (np.sign(each[..., :model] - each[..., model, None]) for each in (first, second))
        agreement += (ours * theirs).sum(axis=-1)
        untied[0] += abs(ours).sum(axis=-1)
        untied[1] += abs(theirs).sum(axis=-1)
    with np.errstate(invalid="ignore"):
        return np.asarray(agreement / np.sqrt(untied[0] * untied[1]))


def crossing(at_a: Floats, at_b: Floats, tolerance: float) -> Floats:
    """The share in [0, 1] at which a difference in risk, given on each side, is zero. NaN if no one share is."""
    slope = at_a - at_b
    with np.errstate(all="ignore"):
        share = -at_b / slope
    # Adding zero turns -0 into 0.
    return np.where((abs(slope) > tolerance) & (share >= 0) & (share <= 1), share + 0.0, np.nan)


def crossing_status(at_a: float, at_b: float, tolerance: float) -> str:
    if abs(at_a - at_b) <= tolerance:
        return "coincident_all_compositions" if abs(at_b) <= tolerance else "parallel_no_crossover"
    crosses = np.isfinite(crossing(np.array(at_a), np.array(at_b), tolerance))
    return "interior_or_endpoint_crossover" if crosses else "no_crossover_in_unit_interval"
