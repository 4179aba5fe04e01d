"""The ends of each metric's scale, in each group: the mean response's value and a replicate's, or pinned ones."""

from collections.abc import Sequence
from itertools import product
from statistics import fmean

import numpy as np

from verifiers.benchmark.sealing import CannotSeal
from verifiers.errors import BenchmarkError
from verifiers.kinds.counts.settings import Settings, between
from verifiers.metrics.of_counts import SIX
from verifiers.metrics.quantities import SEE_THROUGH
from verifiers.results.check import AllBounds, Controls
from verifiers.results.figures import denominator
from verifiers.results.grading import Conditions, PerCondition, stratum_of
from verifiers.text import joined

# No skill and a perfect result are about 1 apart on every metric. Between nearer ends than this, one metric's noise
# would outweigh the other five.
LEAST_SPAN = 0.05

Reference = tuple[Conditions, PerCondition]


def mean_of(conditions: Conditions, draws: Sequence[PerCondition]) -> Reference:
    """Values whose figure, in each group, is the mean of the figures of those draws that have one."""
    found = {name: np.zeros(len(conditions.labels)) for name in draws[0]}
    for values, name, members in product(draws, SIX, conditions.peers):
        if (total := values[denominator(name)][members].sum()) > 0:
            for each in (name, denominator(name)):
                found[each][members] += values[each][members] / total
    for name in found.keys() & SEE_THROUGH.keys():
        found[name] = np.mean([values[name] for values in draws], axis=0)
    return conditions, found


def of(
    table: Settings, conditions: Conditions, worst: Reference | None, best: Reference | None, like: Controls | None
) -> Controls:
    """A metric on which a replicate hardly beats the mean response has no scale, and is left out of `overall`.

    The sealed part is `like` the open one: it has the same metrics, and takes the ends that it lacks from there.
    """
    pinned, found = table.pinned_bounds(), {}
    if len(pinned) == len(SIX):
        return Controls(bounds=pinned)
    for stratum in dict.fromkeys(map(stratum_of, conditions.labels)):
        own: AllBounds = {}
        for name in SIX:
            low, high = _value(worst, name, stratum), _value(best, name, stratum)
            if (high - low) * (1 if SIX[name].better == "higher" else -1) >= LEAST_SPAN:
                own[name] = between(name, low, high)
        known = like.bounds_by_stratum.get(stratum, like.bounds) if like else own
        found[stratum] = {
            name: pinned.get(name) or own.get(name) or known[name] for name in SIX if name in pinned or name in known
        }
    ends = {name: [each[name] for each in found.values() if name in each] for name in SIX}
    bounds = {
        name: between(name, fmean(x.worst for x in each), fmean(x.best for x in each))
        for name, each in ends.items()
        if each
    }
    if not bounds and conditions.withheld:
        raise CannotSeal("With a part sealed, the rest would be too small for any metric to have a scale.")
    if not bounds:
        raise BenchmarkError(
            f"On no metric does one half of {table.truth} predict the other better than the mean response does, so "
            "nothing can be rescaled. It needs more cells for each perturbation, or stronger effects."
        )
    return Controls(bounds=bounds, bounds_by_stratum=found if len(found) > 1 else {})


def _value(reference: Reference | None, name: str, stratum: str) -> float:
    if reference is None:
        return np.nan
    members = np.array([stratum_of(label) == stratum for label in reference[0].labels])
    above, below = (float(reference[1][each][members].sum()) for each in (name, denominator(name)))
    return above / below if below > 0 else np.nan


def warnings(controls: Controls) -> list[str]:
    """Of the metrics that `overall` lacks."""
    groups = controls.bounds_by_stratum.values() or [controls.bounds]
    if not (lacking := [name for name in SIX if not all(name in each for each in groups)]):
        return []
    where = " in some groups" if any(name in controls.bounds for name in lacking) else ""
    return [
        f"overall leaves out {joined(lacking)}{where}: on this key, a replicate hardly beats the mean response there."
    ]
