"""Standard errors of means over conditions, from leaving out one fold of the units at a time."""

import numpy as np

from verifiers.benchmark.spec import Spec
from verifiers.results import figures, parts
from verifiers.results.check import Controls, Group, Scored, Units, within
from verifiers.results.evidence import FOLDS, Estimate, Part, label, pseudo_values


def together(spec: Spec, shown: Scored, sealed: Scored, controls: Controls) -> Scored:
    """Both parts as one result, with evidence from their `units`."""
    return parts.together(
        shown, sealed, (_part(spec, shown, Controls()), _part(spec, sealed, controls.sealed or Controls()))
    )


def _part(spec: Spec, scored: Scored, controls: Controls) -> Part:
    estimates, folds = {}, {}
    for quantity, group in parts.asked_about(spec):
        if (value := within(scored.check.quantities, scored.check.groups, group).get(quantity)) is not None:
            name = label(quantity, group)
            without_each, size = _without_each(scored.units, quantity, group) if scored.units else ([], 0)
            folds[name] = pseudo_values(value, without_each)
            margins = {
                control: np.subtract(folds[name], theirs).tolist()
                for control, theirs in _of_controls(controls, quantity, group).items()
            }
            estimates[name] = Estimate.of_folds(value, folds[name], size).model_copy(update={"margins": margins})
    return Part(estimates=estimates, folds=folds.get(spec.verifier.score or "", []))


def _of_controls(controls: Controls, quantity: str, group: Group | None) -> dict[str, list[float]]:
    """The folds of each control that has this figure, and whose units were kept."""
    found = {}
    for name, units in controls.units.items():
        result = controls.results[name]
        if (value := within(result.quantities, result.groups, group).get(quantity)) is not None:
            found[name] = pseudo_values(value, _without_each(units, quantity, group)[0])
    return found


def _without_each(units: Units, quantity: str, group: Group | None) -> tuple[list[float], int]:
    """The quantity without each fold, and the number of units."""
    rows = np.array(units.groups[group[0]]) == group[1] if group else slice(None)
    names, unit_of = np.unique(np.array(units.perturbations)[rows], return_inverse=True)
    if len(names) < 2:
        return [], len(names)
    fold_of, whole, means = unit_of % FOLDS, {}, {}
    for term, values in figures.terms(units, [quantity]).items():
        sums = np.bincount(fold_of, weights=values[rows])
        whole[term] = sums.sum() / len(fold_of)
        means[term] = (sums.sum() - sums) / (len(fold_of) - np.bincount(fold_of))
    without_each, value = (figures.figure(units, quantity, each.__getitem__) for each in (means, whole))
    return figures.filled(without_each, value).tolist(), len(names)
