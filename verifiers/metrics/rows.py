"""The arithmetic on rows of matrices that the metrics share."""

from collections.abc import Callable

import numpy as np

from verifiers.readers.matrix import Floats, Positions

_BLOCK = 1 << 15


def unexplained(squares: Floats, spreads: Floats) -> Floats:
    """squares / spreads, kept finite. It is 1, and so r2 is 0, for a constant prediction."""
    with np.errstate(all="ignore"):
        return np.where(spreads > 0, np.minimum(squares / spreads, 1e200), 1.0)


def average_ranks(values: Floats) -> Floats:
    """Ranks from 1 within each row. Equal values share the mean of their ranks."""
    rows, width = values.shape
    order, ordered = _sorted(values)
    opens_run = np.ones(values.size, dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=opens_run[1:])
    opens_run[::width] = True
    ranks = np.empty(values.size)
    if opens_run.all():
        ranks[order.reshape(rows, width)] = np.arange(1.0, width + 1)
    else:
        starts = np.flatnonzero(opens_run)
        lengths = np.diff(starts, append=values.size)
        ranks[order] = np.repeat(starts % width + (lengths + 1) / 2, lengths)
    return ranks.reshape(values.shape)


def _sorted(values: Floats) -> tuple[Positions, Floats]:
    """The flat positions that sort each row, and the values there.

    Sorting integers is much quicker than argsort. So each value becomes an integer of the same order, and gives up
    its last bits to its position. The rare row in which those bits mattered is sorted again.
    """
    rows, width = values.shape
    low, firsts = (1 << width.bit_length()) - 1, width * np.arange(rows)[:, None]
    bits = np.ascontiguousarray(values, dtype=np.float64).view(np.int64)
    order = bits >> 63
    order &= np.iinfo(np.int64).max
    order ^= bits
    order &= ~low
    order |= np.arange(width)
    order.sort(axis=1)
    order &= low
    order += firsts
    ordered = values.take(order)
    if (wrong := (ordered[:, 1:] < ordered[:, :-1]).any(axis=1)).any():
        order[wrong] = np.argsort(values[wrong], axis=1) + firsts[wrong]
        ordered = values.take(order)
    return order.ravel(), ordered.ravel()


def in_blocks(metric: Callable[[Floats, Floats], Floats], truth: Floats, prediction: Floats) -> Floats:
    """`metric`, a few rows at a time, which keeps its temporaries in the cache."""
    step, results = max(1, _BLOCK // truth.shape[1]), np.empty(len(truth))
    for start in range(0, len(truth), step):
        block = slice(start, start + step)
        # One memory layout means one order of summation, so equal values always give equal bits.
        results[block] = metric(np.ascontiguousarray(truth[block]), np.ascontiguousarray(prediction[block]))
    return results


def squarable(values: Floats) -> tuple[Floats, Floats]:
    """The rows and their sums of squares. A row whose squares would overflow or vanish is scaled first."""
    with np.errstate(over="ignore", under="ignore"):
        squares = dot(values, values)
    if (extreme := (squares < 1e-100) | (squares > 1e100)).any():
        largest = np.abs(values).max(axis=1)
        values = values / np.where(extreme & (largest > 0), largest, 1)[:, None]
        squares = dot(values, values)
    return values, squares


def sums_of_squares(values: Floats) -> Floats:
    return dot(values, values)


def dot(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", left, right))


def centred(values: Floats) -> Floats:
    # Taking the first value off first makes a constant row exactly zero, where its mean alone leaves rounding noise.
    shifted = values - values[:, :1]
    shifted -= shifted.mean(axis=1, keepdims=True)
    return shifted
