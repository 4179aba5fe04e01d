"""A part's evidence: the figures that a confirmation needs, with their errors and with what chance gets."""

from collections.abc import Iterator, Mapping

import numpy as np

from verifiers.benchmark.spec import Spec
from verifiers.kinds.table.measuring import Joined
from verifiers.results.check import Controls
from verifiers.results.evidence import Estimate, Part, label, pseudo_values
from verifiers.results.parts import asked_about

SEED = 0
# The spread of random answers needs at least the first number of them. A long key gets no more.
_DRAWS = (40, 400)
_DRAWN_VALUES = 1 << 22


def part(spec: Spec, joined: Mapping[str, Joined], controls: Controls, *, accepted: bool = True) -> Part:
    estimates, folds = {}, {}
    for name, answer, group in _asked(spec, joined):
        if (value := answer.value(group)) is None:
            continue
        without_each = [value if each is None else each for each in answer.without_each_fold(group)]
        folds[name] = pseudo_values(value, without_each)
        estimate = Estimate.of_folds(value, folds[name], answer.size(group))
        more: dict[str, float] = {"units": min(estimate.units, answer.rarest(group))}
        if name in controls.by_chance:
            more["chance"], more["chance_error"] = controls.by_chance[name]
        estimates[name] = estimate.model_copy(update=more)
    return Part(estimates=estimates, folds=folds.get(spec.verifier.score or "", []), accepted=accepted)


def by_chance(spec: Spec, joined: Mapping[str, Joined]) -> dict[str, tuple[float, float]]:
    """The mean and the standard deviation of random answers in the place of these."""
    found = {}
    for name, answer, group in _asked(spec, joined):
        draws = int(np.clip(_DRAWN_VALUES // len(answer.key.listed or answer.key.ids), *_DRAWS))
        if len(values := answer.by_chance(np.random.RandomState(SEED), draws, group)):
            found[name] = (float(values.mean()), float(values.std(ddof=1)))
    return found


def _asked(spec: Spec, joined: Mapping[str, Joined]) -> Iterator[tuple[str, Joined, str | None]]:
    for quantity, group in asked_about(spec):
        if quantity in joined:
            yield label(quantity, group), joined[quantity], group[1] if group else None
