"""From a value for each condition to a check. Any kind whose quantities are such means can use this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError
from verifiers.metrics import ranks, rows
from verifiers.metrics.quantities import QUANTITIES
from verifiers.readers.matrix import Floats, Positions
from verifiers.results import compare, criteria, rescaling
from verifiers.results.check import Bounds, Check, ControlResult, Controls, Quantities, Scored, Units
from verifiers.text import quoted, suggestion

Label = tuple[str, ...]
PerCondition = dict[str, Floats]


@dataclass(frozen=True)
class Conditions:
    """What is graded. Each label has a value for each of `columns`, and then the perturbation."""

    columns: tuple[str, ...]
    labels: list[Label]
    # The other part of a sealed split. A prediction must have them, and nothing may depend on their values.
    withheld: tuple[Label, ...] = ()

    @property
    def perturbations(self) -> list[str]:
        return [label[-1] for label in self.labels]

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        return {column: [label[place] for label in self.labels] for place, column in enumerate(self.columns)}

    @cached_property
    def peers(self) -> list[Positions]:
        """The sets of conditions that differ in their perturbation alone."""
        members: dict[Label, list[int]] = {}
        for place, label in enumerate(self.labels):
            members.setdefault(label[:-1], []).append(place)
        return [np.array(places) for places in members.values()]


def measure(name: str, truth: Floats, prediction: Floats, conditions: Conditions) -> Floats:
    """A quantity of the table of metrics, for each condition. The matrices have a row for each."""
    if (quantity := QUANTITIES[name]).is_rank:
        return ranks.rank(quantity.metric.name, truth, prediction, conditions.peers)
    return rows.in_blocks(quantity.metric.function, truth, prediction)


def require_groups(spec: Spec, conditions: Conditions) -> None:
    for criterion in spec.criteria:
        for column, group in criterion.groups():
            if group not in (known := sorted(set(conditions.groups[column]))):
                raise BenchmarkError(
                    f"The criterion {quoted(criterion.name)} names the {column} {quoted(group)}, which no graded "
                    f"condition has. {suggestion(group, known)}"
                )


def summarise(spec: Spec, conditions: Conditions, values: PerCondition, bounds: dict[str, Bounds]) -> ControlResult:
    """Means over all conditions and within each group. With `bounds`, also their rescaled mean, `overall`."""

    def means(chosen: slice | Positions) -> Quantities:
        found = {name: float(each[chosen].mean()) for name, each in values.items()}
        return ({"overall": float(rescaling.overall(found, bounds))} if bounds else {}) | found

    quantities = means(slice(None))
    return ControlResult(
        score=quantities.get(spec.verifier.score or ""),
        interval=compare.interval(spec, units_of(spec, conditions, values, bounds))
        if spec.verifier.score in quantities
        else None,
        quantities=quantities,
        groups={
            column: {name: means(np.flatnonzero(np.array(labels) == name)) for name in sorted(set(labels))}
            for column, labels in conditions.groups.items()
        },
        rescaled={name: float(rescaling.rescale(quantities[name], ends)) for name, ends in bounds.items()},
    )


def grade(
    spec: Spec, conditions: Conditions, values: PerCondition, controls: Controls, warnings: list[str], fingerprint: str
) -> Scored:
    summary = summarise(spec, conditions, values, controls.bounds)
    results = criteria.evaluate(spec, summary.quantities, summary.groups, controls)
    check = Check(
        verdict=criteria.verdict(results),
        criteria=results,
        warnings=warnings,
        **summary.model_dump(include={"score", "interval", "quantities", "groups", "rescaled"}),
    )
    return Scored(check=check, units=units_of(spec, conditions, values, controls.bounds), fingerprint=fingerprint)


def units_of(spec: Spec, conditions: Conditions, values: PerCondition, bounds: dict[str, Bounds]) -> Units:
    lists = {name: each.tolist() for name, each in values.items()}
    named = sorted({group for criterion in spec.criteria for group in criterion.groups()})
    return Units(
        perturbations=conditions.perturbations, groups=conditions.groups, values=lists, bounds=bounds, named=named
    )
