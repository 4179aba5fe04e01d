"""The additive baseline: a combination does what its singles do, added up."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from verifiers.matching.perturbations import parts
from verifiers.readers.matrix import Floats
from verifiers.results.grading import Label

NOTE = "The sum of the single perturbations' effects"


def has_combinations(labels: Sequence[Label], separator: str) -> bool:
    return any(len(parts(label[-1], separator)) > 1 for label in labels)


def added_effects(
    labels: Sequence[Label], effects: Mapping[Label, Floats], separator: str, typical: Callable[[Label], Floats]
) -> Floats:
    """For each label, the sum of its singles' `effects`. A condition's own effect is never used.

    A single that was not seen in the label's group has its mean effect in the others, or else the `typical` one.
    """
    singles: dict[str, dict[Label, Floats]] = {}
    for label, effect in effects.items():
        if len(names := parts(label[-1], separator)) == 1:
            singles.setdefault(names[0], {})[label[:-1]] = effect

    def effect_of(single: str, label: Label, *, alone: bool) -> Floats:
        seen = singles.get(single, {})
        if label[:-1] in seen and not alone:
            return seen[label[:-1]]
        elsewhere = [effect for group, effect in seen.items() if group != label[:-1]]
        return np.asarray(np.mean(elsewhere, axis=0)) if elsewhere else typical(label)

    def added(label: Label) -> Floats:
        names = parts(label[-1], separator) or (label[-1],)
        return np.asarray(np.sum([effect_of(name, label, alone=len(names) == 1) for name in names], axis=0))

    return np.stack([added(label) for label in labels])
