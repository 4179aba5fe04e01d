"""A metric's place between its bounds. The quantity `overall` is the mean of several."""

from typing import Any

import numpy as np

from verifiers.benchmark.fields import Bounds


def rescale(value: Any, bounds: Bounds) -> Any:
    """(value − worst) / (best − worst), within its limits, of a number or an array. 0 where the bounds are equal."""
    span = bounds.best - bounds.worst
    return np.clip((value - bounds.worst) / span, *bounds.limits) + 0.0 if span else np.zeros_like(value)
