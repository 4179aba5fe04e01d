"""How sure is a score, and is a route better than another? A bootstrap over units, paired by its fixed seed."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from verifiers import rounding
from verifiers.check import Group, Interval, Units
from verifiers.fields import Frozen
from verifiers.metrics import overall
from verifiers.readers.matrix import Floats
from verifiers.spec import Spec

DRAWS = 2000
SEED = 0
# With fewer units, a percentile interval is narrower than it should be.
ENOUGH_UNITS = 20
# With fewer there is no interval: its ends would give single units' scores away, and luck would often pass for a gain.
SMALLEST_GROUP = 5

_WEIGHTS_AT_ONCE = 1 << 21


class Comparison(Frozen):
    """`delta` is the route's gain, positive when it is better. `low` and `high` span 95 % of the resampled gains."""

    verdict: Literal["better", "tie", "worse"]
    delta: float
    low: float
    high: float


def caveat(interval: Interval | None) -> str:
    """What a reader must know of a score's interval, if anything."""
    if interval is None:
        return "This verifier has too few units to resample, so no interval exists: any difference may be noise."
    if interval.units < ENOUGH_UNITS:
        return f"With only {interval.units} of the {ENOUGH_UNITS} units that it needs, the interval is too narrow."
    return ""


def interval(spec: Spec, units: Units) -> Interval | None:
    """None where the units are too few."""
    score = spec.verifier.score or "overall"
    if (scores := _resampled([units], [score], None).get(score)) is None:
        return None
    low, high = np.quantile(scores[1:, 0], [0.025, 0.975]).tolist()
    return Interval(low=low, high=high, units=len(set(units.perturbations)))


def versus(spec: Spec, route: Units, main: Units) -> Comparison | None:
    """Resample the units, each with all its conditions, and recompute both scores from the same draw."""
    return differences(spec, route, main, [score := spec.verifier.score or "overall"]).get(score)


def differences(
    spec: Spec, route: Units, other: Units, quantities: Sequence[str], group: Group | None = None
) -> dict[str, Comparison]:
    """The same for any quantities, over all conditions or a group's. Empty where the units are too few."""
    if (route.perturbations, route.groups, route.bounds) != (other.perturbations, other.groups, other.bounds):
        raise ValueError("The two checks are of different verifier versions, and cannot be compared.")
    found = {}
    for quantity, values in _resampled([route, other], quantities, group).items():
        ours, theirs = values.T
        gains = theirs - ours if spec.verifier.good(quantity) == "lower" else ours - theirs
        gains[abs(gains) <= rounding.slack(spec.verifier, quantity, theirs)] = 0.0
        low, high = np.quantile(gains[1:], [0.025, 0.975]).tolist()
        found[quantity] = Comparison(
            verdict="better" if low > 0 else "worse" if high < 0 else "tie", delta=float(gains[0]), low=low, high=high
        )
    return found


def _resampled(checks: Sequence[Units], quantities: Sequence[str], group: Group | None) -> dict[str, Floats]:
    """For each quantity, a column for each check: its observed value, and below that its value in each draw."""
    first = checks[0]
    rows = np.flatnonzero(np.array(first.groups[group[0]]) == group[1]) if group else slice(None)
    names, unit_of = np.unique(np.array(first.perturbations)[rows], return_inverse=True)
    if len(names) < SMALLEST_GROUP:
        return {}
    needed = list(
        dict.fromkeys(name for each in quantities for name in (first.bounds if each == "overall" else [each]))
    )
    sums = [np.bincount(unit_of, weights=np.array(each.values[name])[rows]) for name in needed for each in checks]
    columns = np.column_stack([*sums, np.bincount(unit_of)])
    totals = np.concatenate([columns.sum(axis=0, keepdims=True), *(chunk @ columns for chunk in _weights(len(names)))])
    means = dict(zip(needed, np.hsplit(totals[:, :-1] / totals[:, -1:], len(needed)), strict=True))
    return {each: overall(means, first.bounds) if each == "overall" else means[each] for each in quantities}


def _weights(units: int) -> Iterator[Floats]:
    """How often each unit is drawn, a row for each draw."""
    return iter([_all_weights(units)]) if units * DRAWS <= _WEIGHTS_AT_ONCE else _draw(units)


@lru_cache(maxsize=4)
def _all_weights(units: int) -> Floats:
    return next(_draw(units))


def _draw(units: int) -> Iterator[Floats]:
    # numpy promises this generator's stream for ever.
    generator, step = np.random.RandomState(SEED), max(1, _WEIGHTS_AT_ONCE // units)
    for start in range(0, DRAWS, step):
        draws = min(step, DRAWS - start)
        drawn = generator.randint(units, size=(draws, units), dtype=np.int64) + units * np.arange(draws)[:, None]
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
