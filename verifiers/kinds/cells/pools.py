"""How the training cells vary. A baseline borrows that, so that merely returning real cells does not beat it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verifiers.kinds.cells.profiles import Profiles, most_cells
from verifiers.kinds.cells.settings import Settings
from verifiers.kinds.profiles import sampling
from verifiers.kinds.profiles.aggregating import LEFT_OUT, Averages, average
from verifiers.kinds.profiles.cell_labels import controls_of
from verifiers.readers.matrix import Floats, Positions, Source
from verifiers.results.grading import Conditions, Label

# A group, and whether these are its control cells or all its perturbed ones.
Pool = tuple[Label, bool]


@dataclass(frozen=True)
class Pools:
    """`places` has each pool's slot in `averages` and `samples`. The samples are there if a quantity needs them."""

    table: Settings
    places: dict[Pool, int]
    averages: Averages
    samples: Sequence[Floats]
    folding: Any

    def variances_of(self, controls: Sequence[Label]) -> Floats | None:
        """Of each one's cells."""
        variances = self.averages.variances
        return None if variances is None else variances[[self._slot(label, unperturbed=True) for label in controls]]

    def lent_to(self, profiles: Profiles, *, unperturbed: bool) -> Profiles:
        """As if each of its rows were the group's control or perturbed cells, moved so as to have that mean."""
        conditions, own = profiles.conditions, profiles.averages
        slots = [self._slot(label, unperturbed=unperturbed) for label in conditions.labels]
        if self.samples:
            shifts = (profiles.average - self.averages.means[slots]) @ self.folding
            sample = [self.samples[slot] + shift for slot, shift in zip(slots, shifts, strict=True)]
            profiles = replace(profiles, sample=sample)
        if self.averages.variances is None:
            return profiles
        slots += [self._slot(label, unperturbed=True) for label in controls_of(self.table, conditions)]
        lent = replace(own, cells=self.averages.cells[slots], variances=self.averages.variances[slots])
        return replace(profiles, averages=lent)

    def _slot(self, label: Label, *, unperturbed: bool) -> int:
        """The group's pool of that sort. If it has none, the largest of that sort, or of any."""
        if (slot := self.places.get((label[:-1], unperturbed))) is not None:
            return slot
        best = max(self.places, key=lambda pool: (pool[1] == unperturbed, self.averages.cells[self.places[pool]]))
        return self.places[best]


def read_pools(
    table: Settings, source: Source, labels: Iterable[Label | None], graded: Conditions, genes: Positions
) -> Pools | None:
    """`labels` has each cell's condition, or None to leave the cell out. None if no quantity needs them."""
    variances = table.uses("var", "logp", "changes")
    if not variances and not table.uses("sample"):
        return None
    pools = [None if label is None else (label[:-1], label[-1] == table.control) for label in labels]
    places = {pool: place for place, pool in enumerate(sorted({pool for pool in pools if pool}))}
    slots = np.array([places[pool] if pool else LEFT_OUT for pool in pools])
    averages = average(source, slots, len(places), genes, variances=variances)
    if not table.uses("sample"):
        return Pools(table, places, averages, (), None)
    samples = sampling.sample(source, slots, len(places), genes, most_cells(graded, len(genes)))
    return Pools(table, places, averages, samples, sampling.folding([source.genes[place] for place in genes]))
