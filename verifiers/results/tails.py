"""How far out a figure must lie, or how rarely it would, if nothing were behind it."""

import math
from collections.abc import Sequence

import numpy as np

_STEPS = 20_000


def critical(level: float, freedom: float = math.inf) -> float:
    """The number of standard errors that Student's t passes with probability `level`."""
    from scipy.special import stdtrit  # It takes long to load, and most checks ask nothing.

    return -float(stdtrit(min(freedom, 1e9), level))


def pooled(parts: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The error of a sum of independent figures, and its degrees of freedom (Welch), from each one's."""
    variance, spread = sum(error**2 for error, _ in parts), sum(error**4 / freedom for error, freedom in parts)
    return math.sqrt(variance), variance**2 / spread if spread else math.inf


def chance_of_signs(gains: Sequence[float]) -> float:
    """How often these gains would add up to as much if a coin chose each one's sign.

    Unlike a t test it is exact for a bet on a few units, which wins far more often than a bell curve says.
    """
    if not (size := sum(map(abs, gains))):
        return 1.0
    steps = [round(abs(gain) / size * _STEPS) for gain in gains]
    lost = sum(step for step, gain in zip(steps, gains, strict=True) if gain < 0)
    chances = np.zeros(lost + 1)  # Of each total of losses, up to the observed one.
    chances[0] = 1
    for step in steps:
        chances[step:] = chances[step:] + chances[: max(0, len(chances) - step)]
        chances /= 2
    return float(chances.sum())
