"""Is a route better than main? A paired bootstrap over units."""

from typing import Any, Literal

from verifiers.check import Units
from verifiers.fields import Frozen
from verifiers.spec import Spec

DRAWS = 2000
SEED = 0

_DRAWS_AT_ONCE = 250
# Two sums of the same numbers in another order differ by about this much, which must not count as a win.
_ROUNDING = 1e-12


class Comparison(Frozen):
    """`delta` is the route's gain, positive when it is better. `low` and `high` span 95 % of the resampled gains."""

    verdict: Literal["better", "tie", "worse"]
    delta: float
    low: float
    high: float


def versus(spec: Spec, route: Units, main: Units) -> Comparison:
    """Resample the units, each with all its rows, and recompute both scores from the same draw."""
    # The web process imports this module, and most of its requests never need numpy.
    import numpy as np

    if (route.perturbations, route.groups, route.bounds) != (main.perturbations, main.groups, main.bounds):
        raise ValueError("The two checks are of different verifier versions, and cannot be compared.")
    names, unit_of = np.unique(route.perturbations, return_inverse=True)
    count, generator = len(names), np.random.RandomState(SEED)
    offsets = count * np.arange(_DRAWS_AT_ONCE)[:, None]
    gains = []
    for _ in range(DRAWS // _DRAWS_AT_ONCE):
        drawn = generator.randint(count, size=(_DRAWS_AT_ONCE, count), dtype=np.int64) + offsets
        weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
        gains.append(_gain(spec, route, main, weights[:, unit_of]))
    low, high = np.quantile(np.concatenate(gains), [0.025, 0.975]).tolist()
    delta = float(_gain(spec, route, main, np.ones((1, len(unit_of))))[0])
    return Comparison(verdict="better" if low > 0 else "worse" if high < 0 else "tie", delta=delta, low=low, high=high)


def _gain(spec: Spec, route: Units, main: Units, weights: Any) -> Any:
    ours, theirs = (_scores(spec.verifier.score or "overall", units, weights) for units in (route, main))
    gain = ours - theirs if spec.verifier.better == "higher" else theirs - ours
    gain[abs(gain) <= _ROUNDING * abs(theirs)] = 0.0
    return gain


def _scores(quantity: str, units: Units, weights: Any) -> Any:
    """The quantity for each row of `weights`, which says how often each condition was drawn."""
    from verifiers.metrics import overall

    means = {metric: weights @ values / weights.sum(axis=1) for metric, values in units.values.items()}
    return overall(means, units.bounds) if quantity == "overall" else means[quantity]
