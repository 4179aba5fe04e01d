"""From a value for each condition to a check. Any kind whose quantities are such means can use this."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError
from verifiers.metrics import ranks, rows, see_through
from verifiers.metrics.quantities import QUANTITIES, SeeThrough
from verifiers.readers.matrix import Floats, Positions
from verifiers.results import compare, criteria, figures, rounding
from verifiers.results.check import AllBounds, Check, ControlResult, Controls, Quantities, Scored, Units
from verifiers.text import quoted, suggestion

Label = tuple[str, ...]
PerCondition = dict[str, Floats]
ByStratum = dict[str, AllBounds]


@dataclass(frozen=True)
class Conditions:
    """What is graded. Each label has a value for each of `columns`, and then the perturbation."""

    columns: tuple[str, ...]
    labels: list[Label]
    # The other part of a sealed split. A prediction must have them, and nothing may depend on their values.
    withheld: tuple[Label, ...] = ()
    # Each set of peers is a stratum: it is scored alone, and the figures are averaged.
    stratified: bool = False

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


def stratum_of(label: Label) -> str:
    return "\t".join(label[:-1])


def measure(
    name: str, truth: Floats, prediction: Floats, conditions: Conditions, spread: see_through.Spread | None = None
) -> Floats:
    """A quantity of the table of metrics, for each condition. The matrices have a row for each.

    `spread` is that of the cells behind `truth`, if there are any.
    """
    quantity, peers = QUANTITIES[name], conditions.peers
    if isinstance(quantity.metric, SeeThrough):
        return see_through.measure(name, truth, prediction, peers, spread)
    if quantity.is_rank:
        found = ranks.rank(quantity.metric.name, truth, prediction, peers)
        return ranks.normalised(found, peers) if quantity.is_normalised else found
    return rows.in_blocks(quantity.metric.function, truth, prediction)


def require_groups(spec: Spec, conditions: Conditions) -> None:
    for criterion in spec.criteria:
        for column, group in criterion.groups():
            if group not in (known := sorted(set(conditions.groups[column]))):
                raise BenchmarkError(
                    f"The criterion {quoted(criterion.name)} names the {column} {quoted(group)}, which no graded "
                    f"condition has. {suggestion(group, known)}"
                )


def summarise(
    spec: Spec, conditions: Conditions, values: PerCondition, bounds: AllBounds, by_stratum: ByStratum | None = None
) -> ControlResult:
    """The figures of all conditions and of each group. With `bounds`, also their rescaled mean, `overall`."""
    units = units_of(spec, conditions, values, bounds, by_stratum)
    names = figures.quantities_of(units)
    terms = figures.terms(units, names)

    def of(chosen: slice | Positions, names: Iterable[str], *, rescaled: bool = False) -> Quantities:
        means = {term: each[chosen].mean() for term, each in terms.items()}
        found = {name: float(figures.figure(units, name, means.__getitem__, rescaled=rescaled)) for name in names}
        # A control at the end of its scale is at 0, and not at what the order of a sum leaves.
        ends = {
            name: 0.0 for name in found if (rescaled or name == "overall") and abs(found[name]) < rounding.ARITHMETIC
        }
        return {name: value for name, value in (found | ends).items() if not np.isnan(value)}

    quantities = of(slice(None), names)
    return ControlResult(
        score=quantities.get(spec.verifier.score or ""),
        interval=compare.interval(spec, units) if spec.verifier.score in quantities else None,
        quantities=quantities,
        groups={
            column: {name: of(np.flatnonzero(np.array(labels) == name), names) for name in sorted(set(labels))}
            for column, labels in conditions.groups.items()
        },
        rescaled=of(slice(None), bounds, rescaled=True),
    )


def grade(
    spec: Spec, conditions: Conditions, values: PerCondition, controls: Controls, warnings: list[str], fingerprint: str
) -> Scored:
    summary = summarise(spec, conditions, values, controls.bounds, controls.bounds_by_stratum)
    results = criteria.evaluate(spec, summary.quantities, summary.groups, controls)
    check = Check(
        verdict=criteria.verdict(results),
        criteria=results,
        warnings=warnings,
        **summary.model_dump(include={"score", "interval", "quantities", "groups", "rescaled"}),
    )
    units = units_of(spec, conditions, values, controls.bounds, controls.bounds_by_stratum)
    return Scored(check=check, units=units, fingerprint=fingerprint)


def units_of(
    spec: Spec, conditions: Conditions, values: PerCondition, bounds: AllBounds, by_stratum: ByStratum | None = None
) -> Units:
    lists = {name: each.tolist() for name, each in values.items()}
    named = sorted({group for criterion in spec.criteria for group in criterion.groups()})
    return Units(
        perturbations=conditions.perturbations,
        groups=conditions.groups,
        values=lists,
        bounds=bounds,
        named=named,
        strata=[*map(stratum_of, conditions.labels)] if conditions.stratified and len(conditions.peers) > 1 else [],
        bounds_by_stratum=by_stratum or {},
    )
