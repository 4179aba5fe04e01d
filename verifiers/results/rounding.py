"""When two values of a quantity are one result, saved or summed in two ways, and how a figure is made coarse."""

import math
from typing import Any

from verifiers.benchmark.verifier_table import VerifierTable

# With fewer units, a figure's interval would give single units' scores away, and luck would often pass for a gain.
SMALLEST_GROUP = 5
# Two sums of the same numbers in another order differ by about this share.
ARITHMETIC = 1e-12
# A prediction kept in single precision, or to four decimals, moves what it lacks of perfection by less than this share.
_OF_THE_ERROR = 1e-4
# Of a quantity with no known perfect value, nothing more can be said than that it may be in single precision.
_OF_THE_VALUE = 1e-6
# Single precision, for a similarity that lacks next to nothing.
_LEAST = 1e-7


def slack(table: VerifierTable, quantity: str, value: Any) -> Any:
    """How far another result may lie from `value`, a number or an array, and still be the same."""
    if (perfect := table.perfect(quantity)) is None:
        return _OF_THE_VALUE * abs(value)
    return _OF_THE_ERROR * abs(perfect - value) + _LEAST * abs(perfect)


def to_three_digits(value: float, like: float = 0) -> float:
    """Significant ones. With `like`, no finer than that figure: a small difference must not show more than a score."""
    size = max(abs(value), abs(like))
    return round(value, 2 - math.floor(math.log10(size))) + 0.0 if size else 0.0
