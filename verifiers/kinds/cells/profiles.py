"""A file's profile for each graded condition, and how well one file's profiles fit another's."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import repeat

import numpy as np

from verifiers.kinds.cells.settings import OFFERED, Settings
from verifiers.kinds.profiles import sampling
from verifiers.kinds.profiles.aggregating import LEFT_OUT, Averages, average, log_fold_changes, variation
from verifiers.kinds.profiles.cell_labels import controls_of, joined
from verifiers.metrics import changed_genes
from verifiers.metrics.energy import energy_distance
from verifiers.metrics.see_through import Spread
from verifiers.readers.matrix import Floats, Positions, Source
from verifiers.results import grading
from verifiers.results.grading import Conditions, Label, PerCondition

# The controls' mean, saved with fewer digits, predicts no change. Its rounding would have a direction, by luck.
_ROUNDING = 1e-4
_TESTED_AT_ONCE = 32


@dataclass(frozen=True)
class Origins:
    """The control cells' mean for each set of peers, and their variance if a quantity needs it."""

    means: Floats
    variances: Floats | None


@dataclass(frozen=True)
class Profiles:
    """The slots of `averages` are the conditions, then the control of each set of peers, then all other cells.

    `origins` are the public controls, where they take the place of the file's own. `sample` has some cells of each
    condition, if a quantity needs them.
    """

    conditions: Conditions
    averages: Averages
    origins: Origins | None = None
    sample: Sequence[Floats] = ()

    @property
    def cells(self) -> Positions:
        return self.averages.cells[: len(self.conditions.labels)]

    @property
    def average(self) -> Floats:
        return self.averages.means[: len(self.conditions.labels)]

    @cached_property
    def logfc(self) -> Floats:
        controls = self.averages.means[len(self.average) :] if self.origins is None else self.origins.means
        if len(self.conditions.peers) == 1:
            return self._changes(self.average, controls[0])
        changes = np.empty_like(self.average)
        for control, members in zip(controls, self.conditions.peers, strict=False):
            changes[members] = self._changes(self.average[members], control)
        return changes

    def _changes(self, means: Floats, control: Floats) -> Floats:
        changes = log_fold_changes(means, control)
        if self.origins is not None:
            changes[np.abs(means - control).max(axis=1) <= _ROUNDING] = 0
        return changes

    @property
    def scaled(self) -> Floats:
        assert self.averages.scaled is not None
        return self.averages.scaled[: len(self.conditions.labels)]

    @property
    def spread(self) -> Spread | None:
        variances = self.averages.variances
        return None if variances is None else Spread(self.cells, variances[: len(self.cells)])

    @cached_property
    def var(self) -> Floats:
        assert self.spread is not None
        return variation(self.average, self.spread.variances, self.cells)

    def tested(self, test: Callable[[Positions, Floats, Floats, Floats], Floats]) -> Floats:
        """`test` takes a few conditions, their changes from the controls, their variances, and the controls'."""
        variances, count = self.averages.variances, len(self.cells)
        assert variances is not None
        origins = self.origins or Origins(self.averages.means[count:], variances[count:])
        assert origins.variances is not None
        found = np.empty_like(self.average)
        for members, mean, variance in zip(self.conditions.peers, origins.means, origins.variances, strict=False):
            for block in np.array_split(members, -(-len(members) // _TESTED_AT_ONCE)):
                changes = self.average[block] - mean
                changes[np.abs(changes).max(axis=1) <= _ROUNDING] = 0
                found[block] = test(block, changes, variances[block], variance)
        return found


def aggregate(
    table: Settings, source: Source, labels: Sequence[Label | None], conditions: Conditions, genes: Positions
) -> Profiles:
    """`labels` has each cell's condition, or None to leave the cell out."""
    named = [*conditions.labels, *controls_of(table, conditions)]
    places: dict[Label | None, int] = dict.fromkeys([None, *conditions.withheld], LEFT_OUT)
    places |= {label: place for place, label in enumerate(named)}
    slots = np.fromiter(map(places.get, labels, repeat(len(named))), dtype=np.intp, count=len(labels))
    among = len(conditions.labels) if table.origin == "train" else None
    scaled, variances = table.uses("scaled"), table.needs_variances()
    averages = average(source, slots, len(named) + 1, genes, scaled=scaled, among=among, variances=variances)
    if not table.uses("sample"):
        return Profiles(conditions, averages)
    sample = sampling.sample(source, slots, len(conditions.labels), genes, most_cells(conditions, len(genes)))
    return Profiles(conditions, averages, sample=sample)


def most_cells(conditions: Conditions, genes: int) -> int:
    """The same for both parts of a sealed split."""
    return sampling.most_cells(len(conditions.labels) + len(conditions.withheld), genes)


def aggregate_parts(
    table: Settings, source: Source, labels: Sequence[Label | None], parts: Sequence[Conditions], genes: Positions
) -> list[Profiles]:
    """`aggregate` for each, from one reading of the cells. But z-scores are taken over each part's own."""
    if len(parts) == 1 or table.uses("scaled"):
        return [aggregate(table, source, labels, part, genes) for part in parts]
    whole = joined(parts)
    together, found = aggregate(table, source, labels, whole, genes), []
    averages = together.averages
    places = {label: place for place, label in enumerate([*whole.labels, *controls_of(table, whole)])}
    for part in parts:
        slots = [*(places[label] for label in (*part.labels, *controls_of(table, part))), len(places)]
        withheld = set(part.withheld)
        rows = averages.findings.rows.without(np.fromiter(map(withheld.__contains__, labels), dtype=bool))
        findings = replace(averages.findings, rows=rows)
        variances = None if averages.variances is None else averages.variances[slots]
        own = Averages(averages.cells[slots], averages.means[slots], None, findings, variances)
        sample = [together.sample[places[label]] for label in part.labels] if together.sample else ()
        found.append(Profiles(part, own, sample=sample))
    return found


def compare(truth: Profiles, prediction: Profiles, quantities: Iterable[str]) -> PerCondition:
    @cache
    def pair(aggregation: str) -> tuple[Floats, Floats]:
        if aggregation == "changes":
            # A prediction is held to the controls' variance, so one row will do, and its own variance gains nothing.
            return (
                truth.tested(lambda _, changes, own, control: changed_genes.standardised(changes, own + control)),
                prediction.tested(lambda _, changes, own, control: changed_genes.standardised(changes, control)),
            )
        if aggregation == "logp":
            return truth.tested(log_p), prediction.tested(log_p)
        return getattr(truth, aggregation), getattr(prediction, aggregation)

    def log_p(block: Positions, changes: Floats, own: Floats, control: Floats) -> Floats:
        # With its own number of cells, a prediction could make any change significant.
        return changed_genes.signed_log_p(changes, own, control, truth.cells[block])

    def measured(name: str) -> Floats:
        if (aggregation := OFFERED[name].aggregation) == "sample":
            return np.array([energy_distance(*each) for each in zip(truth.sample, prediction.sample, strict=True)])
        return grading.measure(name, *pair(aggregation), truth.conditions, truth.spread)

    return {name: measured(name) for name in quantities}
