"""The entries that are an effect for each condition, which the kinds that compare profiles of genes share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from verifiers.audit.entries import SEED
from verifiers.audit.guessing import named_genes
from verifiers.matching.perturbations import parts
from verifiers.readers.matrix import Floats
from verifiers.results.grading import Label

# A change is large if this share of the training effects are smaller.
_LARGE = 0.99
# What is left of a target's expression, where training shows no example.
_KNOCKED_DOWN = 0.1


@dataclass(frozen=True)
class Blind:
    """All that an entry may know. `mean` is the mean response, with a row for each of the `wanted` conditions.

    `resting` has the control cells' expression in each group, where the `effects` are differences from that.
    `unscored` has the places of the genes that are left out of a perturbation's own score.
    """

    wanted: Sequence[Label]
    genes: Sequence[str]
    mean: Floats
    effects: Mapping[Label, Floats]
    separator: str
    resting: Mapping[Label, Floats] | None = None
    unscored: Mapping[str, Sequence[int]] = field(default_factory=dict)

    def entries(self) -> Iterator[tuple[str, Floats]]:
        """One at a time, as each is as large as the key."""
        # numpy promises this generator's stream for ever.
        generator = np.random.RandomState(SEED)
        yield "mean_response", self.mean
        yield "scaled_up", 2 * self.mean
        yield "scaled_down", self.mean / 2
        if not self.skipped():
            yield "target_alone", self._with_targets(np.zeros(self.mean.shape))
            yield "target_on_mean", self._with_targets(self.mean.copy())
        yield "shuffled_labels", np.stack([self._another(label, generator) for label in self.wanted])
        yield "noise", generator.normal(size=self.mean.shape) * self._spread_and_large[0]
        yield "every_gene", np.where(self.mean < 0, -1.0, 1.0) * self._spread_and_large[1]
        yield "no_gene", np.zeros(self.mean.shape)

    def skipped(self) -> dict[str, str]:
        if any({*self._targets[label[-1]]} - {*self.unscored.get(label[-1], ())} for label in self.wanted):
            return {}
        return dict.fromkeys(("target_alone", "target_on_mean"), "No open perturbation names a gene that is scored.")

    @cached_property
    def _targets(self) -> dict[str, list[int]]:
        return named_genes((label[-1] for label in (*self.wanted, *self.effects)), self.genes)

    @cached_property
    def _spread_and_large(self) -> tuple[Floats, float]:
        values = np.abs(np.stack(list(self.effects.values())))
        return np.sqrt(np.mean(values**2, axis=0)), float(np.quantile(values, _LARGE))

    def _with_targets(self, effects: Floats) -> Floats:
        """Each target changes as the median target does in training: by a share of its expression if that is a fall."""
        seen = [(label, place) for label in self.effects for place in self._targets[label[-1]]]
        change = np.median([self.effects[label][place] for label, place in seen] or [-self._spread_and_large[1]])
        levels = self.resting if change < 0 else None
        if levels:
            expressed = [(label, place) for label, place in seen if levels[label[:-1]][place] > 0]
            shares = [self.effects[label][place] / levels[label[:-1]][place] for label, place in expressed]
            change = np.median(shares or [_KNOCKED_DOWN - 1])
        for row, label in enumerate(self.wanted):
            places = self._targets[label[-1]]
            effects[row, places] = change * levels[label[:-1]][places] if levels else change
        return effects

    @cached_property
    def _to_draw_from(self) -> dict[Label | None, tuple[list[Label], dict[str, list[int]]]]:
        """By group, and under None for all: the training conditions, and the places of those that have each part."""
        found: dict[Label | None, tuple[list[Label], dict[str, list[int]]]] = {}
        for label in self.effects:
            for labels, places in (found.setdefault(group, ([], {})) for group in (label[:-1], None)):
                for single in parts(label[-1], self.separator):
                    places.setdefault(single, []).append(len(labels))
                labels.append(label)
        return found

    def _another(self, wanted: Label, generator: np.random.RandomState) -> Floats:
        """The effect of a perturbation that shares no part with this one, from the same group if there is one."""
        for labels, places in filter(None, map(self._to_draw_from.get, (wanted[:-1], None))):
            related = sorted({place for each in parts(wanted[-1], self.separator) for place in places.get(each, ())})
            if len(related) < len(labels):
                drawn = generator.randint(len(labels) - len(related))
                for place in related:
                    drawn += place <= drawn
                return self.effects[labels[drawn]]
        return np.zeros(len(self.genes))
