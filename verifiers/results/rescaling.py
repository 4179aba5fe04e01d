"""The quantity `overall`: several metrics, each rescaled between its bounds, and then averaged."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from verifiers.benchmark.fields import Bounds


def rescale(value: Any, bounds: Bounds) -> Any:
    """clip((value − worst) / (best − worst), 0, 1), of a number or an array. It is 0 where the bounds are equal."""
    span = bounds.best - bounds.worst
    return np.clip((value - bounds.worst) / span, 0, 1) + 0.0 if span else np.zeros_like(value)


def overall(means: Mapping[str, Any], bounds: Mapping[str, Bounds]) -> Any:
    """The mean of the rescaled metrics."""
    return sum(rescale(means[name], ends) for name, ends in bounds.items()) / len(bounds)
