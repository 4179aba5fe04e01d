"""What the public sees where nothing is sealed: three significant digits, and no group that gives a unit away."""

from typing import TypeVar

from verifiers.benchmark.spec import Spec
from verifiers.results.check import Check, ControlResult, Controls, Group, Quantities, Scored, Units
from verifiers.results.rounding import SMALLEST_GROUP, to_three_digits

Figures = TypeVar("Figures", Check, ControlResult)


def rounds(spec: Spec, controls: Controls) -> bool:
    """Whether nothing is sealed. A version that was published before sealing was the default stays as it was."""
    return spec.verifier.sealed is not None and not controls.in_force(spec).sealed


def coarsened(scored: Scored) -> Scored:
    """Its verdicts stay as they were judged. Its units stay exact, and are marked so that comparisons are coarse."""
    results = [
        each if each.value is None else each.model_copy(update={"value": to_three_digits(each.value)})
        for each in scored.check.criteria
    ]
    check = _figures(scored.check, _withheld(scored.units)).model_copy(update={"criteria": results})
    return scored.model_copy(update={"check": check, "units": scored.units and _marked(scored.units)})


def coarsened_controls(controls: Controls) -> Controls:
    """For showing beside coarse checks. Outputs must be scored with the exact ones."""
    withheld = _withheld(next(iter(controls.units.values()), None))
    results = {name: _figures(result, withheld) for name, result in controls.results.items()}
    units = {name: _marked(each) for name, each in controls.units.items()}
    return controls.model_copy(update={"results": results, "units": units})


def _marked(units: Units) -> Units:
    return units.model_copy(update={"coarse": True})


def _figures(exact: Figures, withheld: set[Group]) -> Figures:
    groups = {
        column: {name: _rounded(values) for name, values in members.items() if (column, name) not in withheld}
        for column, members in exact.groups.items()
    }
    score, interval = exact.score, exact.interval
    if interval:
        ends = {end: to_three_digits(getattr(interval, end), score or 0) for end in ("low", "high")}
        interval = interval.model_copy(update=ends)
    return exact.model_copy(
        update={
            "score": score and to_three_digits(score),
            "interval": interval,
            "quantities": _rounded(exact.quantities),
            "rescaled": _rounded(exact.rescaled),
            "groups": {column: members for column, members in groups.items() if members},
        }
    )


def _rounded(quantities: Quantities) -> Quantities:
    return {name: to_three_digits(value) for name, value in quantities.items()}


def _withheld(units: Units | None) -> set[Group]:
    """The small groups that no criterion names, and more until subtracting the rest from the whole shows no less."""
    if units is None:
        return set()
    withheld: set[Group] = set()
    for column, labels in units.groups.items():
        members: dict[str, set[str]] = {}
        for name, perturbation in zip(labels, units.perturbations, strict=True):
            members.setdefault(name, set()).add(perturbation)
        hidden: set[str] = set()
        for name in sorted(members, key=lambda name: (len(members[name]), name)):
            is_exposed = len(members[name]) < SMALLEST_GROUP or 0 < len(hidden) < SMALLEST_GROUP
            if is_exposed and (column, name) not in units.named:
                withheld.add((column, name))
                hidden |= members[name]
    return withheld
