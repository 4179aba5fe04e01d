"""The upper end of the scale: one half of the key's cells scored against the other, each with its own controls."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from verifiers.kinds.counts import ends, metrics
from verifiers.kinds.counts.baselines import canonical_order, generator_of
from verifiers.kinds.counts.gathering import Cells, Gathered
from verifiers.kinds.counts.key import File, Key, groups_of, open_key
from verifiers.kinds.counts.measuring import EXPRESSED, Measured, Origin
from verifiers.kinds.counts.metrics import Side
from verifiers.kinds.counts.settings import Settings
from verifiers.kinds.counts.threads import in_parallel
from verifiers.kinds.profiles import halving
from verifiers.metrics.of_counts import NMAE
from verifiers.results.figures import denominator
from verifiers.results.grading import Conditions, Label, PerCondition

SPLITS = 5


def measure(table: Settings, folder: Path, key: Key, conditions: Conditions) -> ends.Reference | None:
    """For the conditions that have two cells, and two controls. Its figures are the means of the splits' figures."""
    with open_key(table, folder) as file:
        sizes = Counter(file.labels)
        labels = [label for label in conditions.labels if min(sizes[label], sizes[*label[:-1], table.control]) > 1]
        if not labels:
            return None
        divisible = replace(conditions, labels=labels)
        replicates = halving.replicates_of_key(table, folder)
        return ends.mean_of(divisible, [_one_split(file, key, divisible, replicates, seed) for seed in range(SPLITS)])


def _by_replicate(file: File, replicates: list[str] | None, seed: int) -> dict[Label, list[int]]:
    """Each cell's half, in the file's order, for the conditions that have several replicates."""
    found = defaultdict(list)
    if replicates:
        for label, half in zip(
            file.labels, halving.by_replicate(file.labels, replicates, file.control, seed), strict=True
        ):
            if half != halving.UNDIVIDED:
                found[label].append(half)
    return found


def _halves(cells: Cells, label: Label, apart: dict[Label, list[int]], seed: int) -> tuple[Cells, Cells]:
    if label in apart:
        return cells[np.equal(apart[label], 0)], cells[np.equal(apart[label], 1)]
    order, half = generator_of("replicate", label, seed).permutation(canonical_order(cells)), len(cells) // 2
    return cells[order[:half]], cells[order[half : 2 * half]]


def _one_split(file: File, key: Key, conditions: Conditions, replicates: list[str] | None, seed: int) -> PerCondition:
    apart = _by_replicate(file, replicates, seed)
    origins: tuple[dict[Label, Origin], dict[Label, Origin]] = {}, {}
    for group, cells in file.controls(groups_of(conditions.labels)):
        first, second = _halves(cells, (*group, file.control), apart, seed)
        origins[0][group] = Origin.of(first, describe=key.genes.describer)
        origins[1][group] = Origin.of(second, origins[0][group].tested, key.genes.describer)

    def measured(found: Gathered) -> tuple[Label, list[Measured]]:
        halves = zip(origins, _halves(found.cells(), found.label, apart, seed), strict=True)
        return found.label, [own[found.label[:-1]].measure(half) for own, half in halves]

    both = dict(in_parallel(measured, file.perturbed(conditions.labels)))
    sides = [Side({label: each[half] for label, each in both.items()}, origins[half]) for half in (0, 1)]
    values = metrics.compare(key.genes, conditions, *sides)
    values[NMAE], values[denominator(NMAE)] = np.array(
        [_change_error(key, sides[0], sides[1], label) for label in conditions.labels]
    ).T
    return values


def _change_error(key: Key, first: Side, second: Side, label: Label) -> metrics.Ratio:
    """The genes and the denominator are the whole key's, as far as both halves test those genes."""
    whole, origin = key.measured[label], second.origins[label[:-1]]
    genes, in_whole, in_halves = np.intersect1d(key.origins[label[:-1]].tested, origin.tested, return_indices=True)
    kept = metrics.significant(whole)[in_whole] & (origin.levels[in_halves] > EXPRESSED)
    kept &= key.genes.without(key.genes.targets[label[-1]])[genes]
    errors = first.measured[label].changes - second.measured[label].changes
    return metrics.change_error(errors[in_halves[kept]], whole.changes[in_whole[kept]])
