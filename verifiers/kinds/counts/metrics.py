"""The six metrics, for each condition. Those that can leave a condition out come with a denominator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from verifiers.kinds.counts import see_through
from verifiers.kinds.counts.describing import OF_CELLS, Describer
from verifiers.kinds.counts.measuring import Bulk, Measured, Origin
from verifiers.metrics.of_counts import FIDELITY, JACCARD, MSE, NMAE, PDS, REACH, SIX
from verifiers.readers.matrix import Floats, Positions
from verifiers.results.figures import denominator
from verifiers.results.grading import Conditions, Label, PerCondition

SIGNIFICANT = 0.05
PURITY = 0.9
FEWEST_FOR_NMAE = 10

# Cosines that differ by less are equal, and so are profiles.
_ROUNDING = 1e-12

Flags = NDArray[np.bool_]
# A value and its denominator.
Ratio = tuple[float, float]


@dataclass(frozen=True)
class Genes:
    """`targets` has the positions of each perturbation's, for all that the key has.

    `listed` are the see-through quantities to compute, and `conditions` is the number of the key's.
    """

    names: list[str]
    targets: dict[str, list[int]]
    listed: Sequence[str] = ()
    conditions: int = 0

    @cached_property
    def describer(self) -> Describer | None:
        is_needed = any(name in OF_CELLS for name in self.listed)
        return Describer(self.listed, self.names, self.untargeted, self.conditions) if is_needed else None

    @cached_property
    def alphabetical(self) -> Positions:
        """Each gene's place in the order of names."""
        return np.argsort(np.argsort(self.names))

    @cached_property
    def untargeted(self) -> Flags:
        return self.without([place for places in self.targets.values() for place in places])

    def without(self, places: Sequence[int]) -> Flags:
        kept = np.ones(len(self.names), dtype=bool)
        kept[list(places)] = False
        return kept


@dataclass(frozen=True)
class Side:
    """What was measured of a file's conditions, and the controls that it was measured against, by group."""

    measured: Mapping[Label, Measured]
    origins: Mapping[Label, Origin]


def compare(genes: Genes, conditions: Conditions, truth: Side, prediction: Side) -> PerCondition:
    """Both sides must have tested the same genes."""
    found = np.zeros((len(SIX), len(conditions.labels), 2))
    listed = {name: np.empty(len(conditions.labels)) for name in genes.listed}
    for members in conditions.peers:
        labels = [conditions.labels[place] for place in members]
        origin, own_origin = (side.origins[labels[0][:-1]] for side in (truth, prediction))
        observed, predicted = ([side.measured[label] for label in labels] for side in (truth, prediction))
        kept = np.stack([genes.without(genes.targets[label[-1]]) for label in labels])
        bulks = [[each.bulk for each in side] for side in (observed, predicted)]
        effects = [
            _effects(each, zero.bulk, genes.untargeted) for each, zero in zip(bulks, (origin, own_origin), strict=True)
        ]
        of_tests = [
            _of_tests(*each, genes.alphabetical[origin.tested])
            for each in zip(observed, predicted, kept[:, origin.tested], strict=True)
        ]
        ratios = {PDS: discrimination(*effects), MSE: squared_errors(bulks[0], bulks[1], origin.bulk, kept)}
        for place, name in enumerate(SIX):
            found[place, members] = ratios[name] if name in ratios else [each[name] for each in of_tests]
        for name in genes.listed:
            listed[name][members] = see_through.measure(
                name, (observed, origin), (predicted, own_origin), genes.untargeted
            )
    values = {}
    for name, each in zip(SIX, found, strict=True):
        values[name], values[denominator(name)] = each.T
    return values | listed


def _effects(bulks: Sequence[Bulk], origin: Bulk, kept: Flags) -> Floats:
    effects = np.stack([(each.profile - origin.profile)[kept] for each in bulks])
    effects[np.abs(effects).max(axis=1, initial=0) <= _ROUNDING] = 0
    return effects


def discrimination(observed: Floats, predicted: Floats) -> Floats:
    """1 − the place of the right effect among all, by cosine with the predicted one, over n − 1. Ties share places."""
    if (others := len(observed) - 1) == 0:
        return np.zeros((1, 2))
    sizes = np.outer(np.linalg.norm(predicted, axis=1), np.linalg.norm(observed, axis=1))
    cosines = predicted @ observed.T / np.where(sizes > 0, sizes, 1)
    gaps = cosines - cosines.diagonal()[:, None]
    places = (gaps > _ROUNDING).sum(axis=1) + ((np.abs(gaps) <= _ROUNDING).sum(axis=1) - 1) / 2
    return np.column_stack([1 - places / others, np.ones(len(places))])


def squared_errors(observed: Sequence[Bulk], predicted: Sequence[Bulk], origin: Bulk, kept: Flags) -> Floats:
    """Of the prediction and of no change, less what noise adds to each. `kept` is without each one's own target.

    A prediction is forgiven no more noise than the key has, nor more in all than its profiles really vary.
    """
    weights = kept / np.maximum(kept.sum(axis=1, keepdims=True), 1)
    per_gene, total = weights.max(axis=1), weights.sum(axis=0)
    ours, theirs = (np.stack([each.profile for each in side]) for side in (predicted, observed))

    def mean_squares(differences: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij,ij->i", differences, differences, weights))

    noise = np.array([each.noise for each in observed]) * per_gene
    claimed = np.minimum(np.array([each.noise for each in predicted]) * per_gene, noise)
    varied = mean_squares(ours - np.einsum("ij,ij->j", ours, weights) / np.where(total > 0, total, 1)).sum()
    forgiven = claimed * min(1, varied / claimed.sum()) if claimed.any() else claimed
    return np.column_stack(
        [
            mean_squares(ours - theirs) - forgiven - noise,
            mean_squares(theirs - origin.profile) - noise - origin.noise * per_gene,
        ]
    )


def adjusted(p: Floats) -> Floats:
    """Benjamini and Hochberg's."""
    order, found = np.argsort(p)[::-1], np.empty_like(p)
    found[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return found


def significant(measured: Measured) -> Flags:
    return adjusted(measured.p) < SIGNIFICANT


def _of_tests(observed: Measured, predicted: Measured, kept: Flags, alphabetical: Positions) -> dict[str, Ratio]:
    own_p = adjusted(predicted.p)
    real, called = significant(observed) & kept, (own_p < SIGNIFICANT) & kept
    is_signed = observed.changes != 0
    is_right = is_signed & (np.sign(predicted.changes) == np.sign(observed.changes))
    keys = alphabetical, -np.abs(predicted.changes), predicted.p, own_p
    in_order = is_right[real][np.lexsort([key[real] for key in keys])]
    pure = np.flatnonzero(np.cumsum(in_order) / np.arange(1, len(in_order) + 1) >= PURITY)
    either = (real | called).sum()
    return {
        FIDELITY: _share((is_right & called).sum(), max((called & is_signed).sum(), real.sum())),
        REACH: _share(pure[-1] + 1 if len(pure) else 0, real.sum()),
        JACCARD: _share((real & called).sum(), either) if either else (1, 1),
        NMAE: change_error(predicted.changes[real] - observed.changes[real], observed.changes[real]),
    }


def change_error(errors: Floats, changes: Floats) -> Ratio:
    """Over the genes that are significant in the key."""
    return _share(np.abs(errors).sum(), np.abs(changes).sum()) if len(changes) >= FEWEST_FOR_NMAE else (0, 0)


def _share(part: float, whole: float) -> Ratio:
    return (part / whole, 1) if whole else (0, 0)
