"""A file's profile for each graded condition, and how well one file's profiles fit another's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np

from verifiers.kinds.cells.settings import OFFERED, Settings
from verifiers.kinds.profiles.aggregating import LEFT_OUT, Averages, average, log_fold_changes
from verifiers.kinds.profiles.cell_labels import controls_of, joined
from verifiers.readers.matrix import Floats, Positions, Source
from verifiers.results import grading
from verifiers.results.grading import Conditions, Label, PerCondition

# The controls' mean, saved with fewer digits, predicts no change. Its rounding would have a direction, by luck.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Profiles:
    """The slots of `averages` are the conditions, then the control of each set of peers, then all other cells.

    `origins` has the public controls' mean for each set of peers, where it takes the place of the file's own.
    """

    conditions: Conditions
    averages: Averages
    origins: Floats | None = None

    @property
    def cells(self) -> Positions:
        return self.averages.cells[: len(self.conditions.labels)]

    @property
    def average(self) -> Floats:
        return self.averages.means[: len(self.conditions.labels)]

    @cached_property
    def logfc(self) -> Floats:
        controls = self.averages.means[len(self.average) :] if self.origins is None else self.origins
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


def aggregate(
    table: Settings, source: Source, labels: Sequence[Label | None], conditions: Conditions, genes: Positions
) -> Profiles:
    """`labels` has each cell's condition, or None to leave the cell out."""
    named = [*conditions.labels, *controls_of(table, conditions)]
    places: dict[Label | None, int] = dict.fromkeys([None, *conditions.withheld], LEFT_OUT)
    places |= {label: place for place, label in enumerate(named)}
    slots = np.fromiter(map(places.get, labels, repeat(len(named))), dtype=np.intp, count=len(labels))
    among = len(conditions.labels) if table.origin == "train" else None
    return Profiles(conditions, average(source, slots, len(named) + 1, genes, scaled=table.uses("scaled"), among=among))


def aggregate_parts(
    table: Settings, source: Source, labels: Sequence[Label | None], parts: Sequence[Conditions], genes: Positions
) -> list[Profiles]:
    """`aggregate` for each, from one reading of the cells. But z-scores are taken over each part's own."""
    if len(parts) == 1 or table.uses("scaled"):
        return [aggregate(table, source, labels, part, genes) for part in parts]
    whole = joined(parts)
    averages, found = aggregate(table, source, labels, whole, genes).averages, []
    places = {label: place for place, label in enumerate([*whole.labels, *controls_of(table, whole)])}
    for part in parts:
        slots = [*(places[label] for label in (*part.labels, *controls_of(table, part))), len(places)]
        withheld = set(part.withheld)
        rows = averages.findings.rows.without(np.fromiter(map(withheld.__contains__, labels), dtype=bool))
        own = Averages(averages.cells[slots], averages.means[slots], None, replace(averages.findings, rows=rows))
        found.append(Profiles(part, own))
    return found


def compare(truth: Profiles, prediction: Profiles, quantities: Iterable[str]) -> PerCondition:
    values = {}
    for name in quantities:
        observed, predicted = (getattr(each, OFFERED[name].aggregation) for each in (truth, prediction))
        values[name] = grading.measure(name, observed, predicted, truth.conditions)
    return values
