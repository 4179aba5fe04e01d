"""How sure is a score, and is a route better than another? A bootstrap over units, paired by its fixed seed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from verifiers.benchmark.fields import Frozen
from verifiers.benchmark.spec import Spec
from verifiers.readers.matrix import Floats, Positions
from verifiers.results import figures, rounding, tails
from verifiers.results.check import Group, Interval, Units
from verifiers.results.evidence import standard_error
from verifiers.results.rounding import SMALLEST_GROUP as SMALLEST_GROUP

DRAWS = 2000
SEED = 0
# With fewer units, a percentile interval is narrower than it should be.
ENOUGH_UNITS = 20

_WEIGHTS_AT_ONCE = 1 << 21

Verdict = Literal["better", "tie", "worse"]


class Comparison(Frozen):
    """`delta` is the route's gain, positive when it is better. `low` and `high` span 95 % of the resampled gains."""

    verdict: Verdict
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
    if (drawn := _resampled([units], [score], group).get(score)) is None:
        return None
    value, ends = float(drawn.values[0, 0]), np.quantile(drawn.values[1:, 0], [0.025, 0.975]).tolist()
    low, high = _widened(value, ends[0], ends[1], drawn.runs)
    if drawn.is_coarse:
        low, high = (rounding.to_three_digits(end, value) for end in (low, high))
    return Interval(low=low, high=high, units=len(set(np.array(units.perturbations)[_rows(units, group)])))


def versus(spec: Spec, route: Units, main: Units) -> Comparison | None:
    """Resample the units, each with all its conditions, and recompute both scores from the same draw."""
    return differences(spec, route, main, [score := spec.verifier.score or "overall"]).get(score)


def versus_each(
    spec: Spec, routes: Sequence[Units], other: Units, group: Group | None = None
) -> list[Comparison | None]:
    """The same for many routes at once, over all conditions or a group's."""
    if (drawn := _resampled([other, *routes], [score := spec.verifier.score or "overall"], group).get(score)) is None:
        return [None] * len(routes)
    return [*_gains(spec, score, drawn)]


def differences(
    spec: Spec, route: Units, other: Units, quantities: Sequence[str], group: Group | None = None
) -> dict[str, Comparison]:
    """The same for any quantities, over all conditions or a group's. Empty where the units are too few."""
    resampled = _resampled([other, route], quantities, group)
    return {quantity: _gains(spec, quantity, drawn)[0] for quantity, drawn in resampled.items()}


def resampled_scores(spec: Spec, checks: Sequence[Units]) -> Floats | None:
    """A row for each draw, and a column for each check. None where the units are too few."""
    drawn = _resampled(checks, [score := spec.verifier.score or "overall"], None).get(score)
    return None if drawn is None else drawn.values[1:]


@dataclass(frozen=True)
class _Drawn:
    """One quantity of several checks."""

    # A column for each check: its observed value, and below that its value in each draw.
    values: Floats
    # For each check, the observed value of each of its runs.
    runs: list[list[float]]
    is_coarse: bool


def _gains(spec: Spec, quantity: str, drawn: _Drawn) -> list[Comparison]:
    """Of each later column over the first."""
    ours, theirs = drawn.values[:, 1:], drawn.values[:, :1]
    sign = -1 if spec.verifier.good(quantity) == "lower" else 1
    gains = sign * (ours - theirs)
    gains[abs(gains) <= rounding.slack(spec.verifier, quantity, theirs)] = 0.0
    ends, found = np.quantile(gains[1:], [0.025, 0.975], axis=0).tolist(), []
    other, *observed = drawn.values[0].tolist()
    for delta, low, high, own, runs in zip(gains[0].tolist(), *ends, observed, drawn.runs[1:], strict=True):
        # The same runs on both sides have the same luck.
        if runs != drawn.runs[0]:
            low, high = _widened(delta, low, high, [runs, drawn.runs[0]])
        if drawn.is_coarse:
            coarse = partial(rounding.to_three_digits, like=max(abs(own), abs(other)))
            delta = delta and coarse(sign * (rounding.to_three_digits(own) - rounding.to_three_digits(other)))
            low, high = min(coarse(low), delta), max(coarse(high), delta)
        verdict: Verdict = "better" if low > 0 else "worse" if high < 0 else "tie"
        found.append(Comparison(verdict=verdict, delta=delta, low=low, high=high))
    return found


def _widened(value: float, low: float, high: float, checks: Sequence[Sequence[float]]) -> tuple[float, float]:
    """Each half of an interval, with the spread between the seeds of `checks` added in quadrature."""
    errors = [(error, len(runs) - 1) for runs in checks if (error := standard_error(runs))]
    if not errors:
        return low, high
    error, freedom = tails.pooled(errors)
    reach = tails.critical(0.025, freedom) * error
    return value - math.hypot(value - low, reach), value + math.hypot(high - value, reach)


def _rows(units: Units, group: Group | None) -> Positions | slice:
    return np.flatnonzero(np.array(units.groups[group[0]]) == group[1]) if group else slice(None)


def _resampled(checks: Sequence[Units], quantities: Sequence[str], group: Group | None) -> dict[str, _Drawn]:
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
    runs = [figures.terms(first, quantities, run) for each in checks for run in each.runs or [each.values]]
    sums = [np.bincount(unit_of, weights=run[term][rows]) for term in runs[0] for run in runs]
    totals = drawn_sums(np.column_stack([*sums, np.bincount(unit_of)]))
    means = dict(zip(runs[0], np.hsplit(totals[:, :-1] / totals[:, -1:], len(runs[0])), strict=True))
    values = {each: figures.figure(first, each, means.__getitem__) for each in quantities}
    return {
        quantity: _by_check(figures.filled(each, each[0]), checks)
        for quantity, each in values.items()
        if not np.isnan(each[0]).any()
    }


def _by_check(values: Floats, checks: Sequence[Units]) -> _Drawn:
    """From a column for each run."""
    counts = np.array([len(each.runs) or 1 for each in checks])
    starts = counts.cumsum() - counts
    means = np.add.reduceat(values, starts, axis=1) / counts if counts.max() > 1 else values
    runs = [each.tolist() for each in np.split(values[0], starts[1:])]
    return _Drawn(means, runs, any(each.coarse for each in checks))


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
