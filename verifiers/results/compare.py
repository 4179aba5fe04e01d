"""How sure is a score, and is a route better than another? A bootstrap over units, paired by its fixed seed."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from verifiers.benchmark.fields import Frozen
from verifiers.benchmark.spec import Spec
from verifiers.readers.matrix import Floats, Positions
from verifiers.results import rounding
from verifiers.results.check import Group, Interval, Units
from verifiers.results.rescaling import overall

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


def interval(spec: Spec, units: Units, group: Group | None = None) -> Interval | None:
    """None where the units are too few."""
    score = spec.verifier.score or "overall"
    if (scores := _resampled([units], [score], group).get(score)) is None:
        return None
    low, high = np.quantile(scores[1:, 0], [0.025, 0.975]).tolist()
    return Interval(low=low, high=high, units=len(set(np.array(units.perturbations)[_rows(units, group)])))


def versus(spec: Spec, route: Units, main: Units) -> Comparison | None:
    """Resample the units, each with all its conditions, and recompute both scores from the same draw."""
    return differences(spec, route, main, [score := spec.verifier.score or "overall"]).get(score)


def versus_each(
    spec: Spec, routes: Sequence[Units], other: Units, group: Group | None = None
) -> list[Comparison | None]:
    """The same for many routes at once, over all conditions or a group's."""
    if (values := _resampled([other, *routes], [score := spec.verifier.score or "overall"], group).get(score)) is None:
        return [None] * len(routes)
    return [*_gains(spec, score, values)]


def differences(
    spec: Spec, route: Units, other: Units, quantities: Sequence[str], group: Group | None = None
) -> dict[str, Comparison]:
    """The same for any quantities, over all conditions or a group's. Empty where the units are too few."""
    resampled = _resampled([other, route], quantities, group)
    return {quantity: _gains(spec, quantity, values)[0] for quantity, values in resampled.items()}


def _gains(spec: Spec, quantity: str, values: Floats) -> list[Comparison]:
    """Of each later column over the first."""
    ours, theirs = values[:, 1:], values[:, :1]
    gains = theirs - ours if spec.verifier.good(quantity) == "lower" else ours - theirs
    gains[abs(gains) <= rounding.slack(spec.verifier, quantity, theirs)] = 0.0
    ends = np.quantile(gains[1:], [0.025, 0.975], axis=0).tolist()
    return [
        Comparison(verdict="better" if low > 0 else "worse" if high < 0 else "tie", delta=delta, low=low, high=high)
        for delta, low, high in zip(gains[0].tolist(), *ends, strict=True)
    ]


def _rows(units: Units, group: Group | None) -> Positions | slice:
    return np.flatnonzero(np.array(units.groups[group[0]]) == group[1]) if group else slice(None)


def _resampled(checks: Sequence[Units], quantities: Sequence[str], group: Group | None) -> dict[str, Floats]:
    """For each quantity, a column for each check: its observed value, and below that its value in each draw."""
    first = checks[0]
    if any(
        (each.perturbations, each.groups, each.bounds) != (first.perturbations, first.groups, first.bounds)
        for each in checks
    ):
        raise ValueError("The checks are of different verifier versions, and cannot be compared.")
    rows = _rows(first, group)
    names, unit_of = np.unique(np.array(first.perturbations)[rows], return_inverse=True)
    if len(names) < SMALLEST_GROUP:
        return {}
    needed = list(
        dict.fromkeys(name for each in quantities for name in (first.bounds if each == "overall" else [each]))
    )
    sums = [np.bincount(unit_of, weights=np.array(each.values[name])[rows]) for name in needed for each in checks]
    totals = drawn_sums(np.column_stack([*sums, np.bincount(unit_of)]))
    means = dict(zip(needed, np.hsplit(totals[:, :-1] / totals[:, -1:], len(needed)), strict=True))
    return {each: overall(means, first.bounds) if each == "overall" else means[each] for each in quantities}


def drawn_sums(columns: Floats) -> Floats:
    """Of columns with a row for each unit, in the order of their names: the sums, and below them those of each draw."""
    return np.concatenate([columns.sum(axis=0, keepdims=True), *(chunk @ columns for chunk in _weights(len(columns)))])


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
