"""The energy distance, which compares two sets of cells and not only their means."""

import numpy as np

from verifiers.metrics.rows import sums_of_squares
from verifiers.readers.matrix import Floats

# What a dot product's rounding can reach, as a share of its terms' size.
_ROUNDING = 1e-13


def energy_distance(observed: Floats, predicted: Floats) -> float:
    """mean ‖x − y‖ − (mean ‖x − x′‖ + mean ‖y − y′‖) / 2 over all pairs of rows, as PerturBench has it.

    A cell is paired with itself too. Without those pairs, two predicted cells far apart would get less than the truth.
    """
    centre = observed.mean(axis=0)
    x, y = observed - centre, predicted - centre
    return max(0.0, _mean_distance(x, y) - (_mean_distance(x, x) + _mean_distance(y, y)) / 2)


def _mean_distance(left: Floats, right: Floats) -> float:
    terms = sums_of_squares(left)[:, None] + sums_of_squares(right)
    squares = terms - 2 * (left @ right.T)
    return float(np.sqrt(np.where(squares > _ROUNDING * terms, squares, 0)).mean())
