"""One quantity's value: over all rows, in each group, over resampled units, and for random answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from verifiers.kinds.table.key import Key
from verifiers.kinds.table.measures import Measure
from verifiers.metrics import endpoints
from verifiers.readers.matrix import Floats, Positions
from verifiers.results.evidence import FOLDS


@dataclass(frozen=True)
class Joined:
    """The output's value for each row of the key. `answered` is the number of rows that the output has."""

    measure: Measure
    key: Key
    values: Floats
    answered: int = 0
    fingerprint: str = ""

    def value(self, group: str | None = None) -> float | None:
        return self._over(self._rows(group))

    def has(self, group: str | None) -> bool:
        return bool(self.key.ids) if group is None else group in self.key.groups

    def size(self, group: str | None) -> int:
        """The number of units."""
        return len(np.unique(self.key.units[self._rows(group)]))

    def rarest(self, group: str | None) -> int:
        """The number of units in the smallest class that the value rests on."""
        rows = self._rows(group)
        targets, sets = self.key.targets[rows], self.key.sets[rows]
        match self.measure.endpoint:
            case "accuracy" | "mean":
                classes = [rows]
            case "overlap":
                classes = [rows[sets == number] for number in np.unique(sets)]
            case "spearman":
                values, counts = np.unique(targets, return_counts=True)
                classes = [rows[targets != values[counts.argmax()]]]
            case _:
                classes = [rows[targets != 0], rows[targets == 0]]
        return min(len(np.unique(self.key.units[members])) for members in classes)

    def without_each_fold(self, group: str | None) -> list[float | None]:
        """The value with each fold of the units left out in turn. The folds follow from the key alone."""
        rows = self._rows(group)
        units, unit_of = np.unique(self.key.units[rows], return_inverse=True)
        fold_of = np.random.RandomState(0).permutation(len(units))[unit_of] % FOLDS
        counts = np.isin(rows, self._counted(rows))
        samples = (rows[counts & (fold_of != fold)] for fold in range(min(FOLDS, len(units))))
        return [self._over(kept, len(kept) / int(counts.sum())) if len(kept) else None for kept in samples]

    def of_changed(self, change: Callable[[Floats], Floats], group: str | None) -> float | None:
        """A mean, of its values after `change`."""
        values = change(self.values[self._rows(group)])
        return endpoints.mean(np.abs(values) if self.measure.absolute else values)

    def resampled(self, generator: np.random.RandomState, draws: int, group: str | None = None) -> Floats:
        """The value for each of `draws` bootstrap samples of units, but for those that leave it undefined."""
        rows = self._counted(self._rows(group))
        units, unit_of = np.unique(self.key.units[rows], return_inverse=True)
        samples = (
            np.bincount(generator.randint(len(units), size=len(units)), minlength=len(units)) for _ in range(draws)
        )
        values = (self._over(np.repeat(rows, times[unit_of])) for times in samples)
        return np.array([value for value in values if value is not None])

    def by_chance(self, generator: np.random.RandomState, draws: int, group: str | None = None) -> Floats:
        answers = random_answers(self.measure, self.key, generator, draws)
        return np.array([answer.value(group) for answer in answers], dtype=float)

    def _rows(self, group: str | None) -> Positions:
        return np.arange(len(self.values)) if group is None else self.key.groups[group]

    def _counted(self, rows: Positions) -> Positions:
        """For an overlap, those of the accepted set that has the most hits."""
        return rows[self.key.sets[rows] == self._hits(rows).argmax()] if self.measure.endpoint == "overlap" else rows

    def _hits(self, rows: Positions) -> Floats:
        """Within each accepted set."""
        hit = (self.values[rows] == self.key.targets[rows]) & (self.values[rows] != 0)
        return np.asarray(np.bincount(self.key.sets[rows], weights=hit) - (np.bincount(self.key.sets[rows]) == 0))

    def _over(self, rows: Positions, kept: float = 1) -> float | None:
        """`kept` is the share that `rows` are of those that the value is meant to be over."""
        share = self.key.share * kept
        measure, values, targets = self.measure, self.values[rows], self.key.targets[rows]
        values = np.abs(values) if measure.absolute else values
        match measure.endpoint:
            case "auroc":
                return endpoints.auroc(values, targets == 1)
            case "signed_auroc":
                return endpoints.signed_auroc(values, targets)
            case "spearman":
                return endpoints.spearman(values, targets)
            case "recall":
                top = measure.top and measure.top * share
                return endpoints.recall(values, targets == 1, top=top, fraction=measure.fraction, tails=measure.tails)
            case "overlap":
                return float(self._hits(rows).max()) / share
            case "accuracy":
                return endpoints.mean((values == targets).astype(float))
            case "separation":
                return endpoints.separation(values, targets == 1)
            case "mean":
                return endpoints.mean(values)


def random_answers(measure: Measure, key: Key, generator: np.random.RandomState, draws: int) -> Iterator[Joined]:
    """None at all for a mean, which has no natural scale, or for an overlap with no list of candidates."""
    blank = Joined(measure, key, np.zeros(len(key.ids)))
    if measure.endpoint == "mean" or (measure.endpoint == "overlap" and key.listed is None):
        return
    for _ in range(draws):
        if measure.endpoint == "overlap":
            yield replace(blank, values=_random_set(measure, key, generator))
        elif measure.endpoint == "accuracy":
            yield replace(blank, values=generator.permutation(key.targets))
        else:
            yield replace(blank, values=generator.uniform(-1, 1, size=len(key.ids)))


def _random_set(measure: Measure, key: Key, generator: np.random.RandomState) -> Floats:
    """As large a set as is allowed, in each group."""
    assert key.listed is not None
    size = min(limit for limit in (measure.most, measure.most_per_sign and 2 * measure.most_per_sign) if limit)
    place = measure.ids.index(measure.group) if measure.group else None
    chosen: dict[tuple[str, ...], int] = {}
    for group in key.groups or [None]:
        candidates = key.listed if place is None else [each for each in key.listed if each[place] == group]
        for number, at in enumerate(generator.permutation(len(candidates))[:size]):
            chosen[candidates[at]] = -1 if measure.value and number % 2 else 1
    return np.array([chosen.get(each, 0) for each in key.ids], dtype=float)
