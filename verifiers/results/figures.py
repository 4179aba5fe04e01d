"""How a check's figures follow from its conditions, under any weighting of them: all, a group, a draw or a mix.

Whoever weights them takes the mean of each of the `terms`, and hands those to `figure`. A quantity is the mean of its
values, or the ratio of two means where it has a `denominator`. Strata are scored alone, and then averaged.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from verifiers.readers.matrix import Floats
from verifiers.results.check import Units
from verifiers.results.rescaling import rescale

# The name of some values, and a stratum.
Term = tuple[str, str]
MeanOf = Callable[[Term], Any]

# The term that says how much of a stratum is there.
_PRESENCE = ""


def denominator(quantity: str) -> str:
    """The name of the values that it is divided by. A condition that is left out has 0 in both."""
    return f"{quantity}/denominator"


def quantities_of(units: Units) -> list[str]:
    denominators = set(map(denominator, units.values))
    return ["overall"] * bool(units.bounds) + [name for name in units.values if name not in denominators]


def terms(
    units: Units, quantities: Iterable[str], run: Mapping[str, Sequence[float]] | None = None
) -> dict[Term, Floats]:
    """Each has a value for each condition. With `run`, those are one seed's."""
    values = run or units.values
    metrics = [name for each in quantities for name in (units.bounds if each == "overall" else [each])]
    names = [name for each in dict.fromkeys(metrics) for name in (each, denominator(each)) if name in values]
    if not units.strata:
        return {(name, ""): np.array(values[name]) for name in names}
    found = {}
    for stratum in dict.fromkeys(units.strata):
        members = np.array(units.strata) == stratum
        found[_PRESENCE, stratum] = members / members.sum()
        found |= {(name, stratum): np.where(members, values[name], 0) for name in names}
    return found


def figure(units: Units, quantity: str, mean_of: MeanOf, *, rescaled: bool = False) -> Any:
    """A number or an array, as the means are. It is NaN where no condition has a value."""
    if not units.strata:
        return _in_stratum(units, quantity, "", mean_of, rescaled)
    strata = list(dict.fromkeys(units.strata))
    found = [_in_stratum(units, quantity, stratum, mean_of, rescaled) for stratum in strata]
    return _mean_of_known(found, [mean_of((_PRESENCE, stratum)) for stratum in strata])


def _in_stratum(units: Units, quantity: str, stratum: str, mean_of: MeanOf, rescaled: bool) -> Any:
    bounds = units.bounds_by_stratum.get(stratum, units.bounds)
    if quantity == "overall":
        found = [_in_stratum(units, name, stratum, mean_of, True) for name in units.bounds]
        may_be_missing = units.strata or any(denominator(name) in units.values for name in units.bounds)
        return _mean_of_known(found, [1] * len(found)) if may_be_missing else sum(found) / len(found)
    value = mean_of((quantity, stratum))
    if denominator(quantity) in units.values:
        value = _ratio(value, mean_of((denominator(quantity), stratum)))
    elif units.strata:
        value = _ratio(value, mean_of((_PRESENCE, stratum)) * units.strata.count(stratum))
    if not rescaled:
        return value
    return rescale(value, bounds[quantity]) if quantity in bounds else value * np.nan


def _ratio(above: Any, below: Any) -> Any:
    return above / np.where(below > 0, below, np.nan)


def _mean_of_known(values: Sequence[Any], weights: Sequence[Any]) -> Any:
    known = [np.where(np.isnan(value), 0, weight) for value, weight in zip(values, weights, strict=True)]
    return _ratio(sum(np.nan_to_num(value) * weight for value, weight in zip(values, known, strict=True)), sum(known))


def filled(drawn: Floats, observed: Any) -> Floats:
    """A draw in which a quantity has no value counts as the observed one."""
    return np.where(np.isnan(drawn), observed, drawn)
