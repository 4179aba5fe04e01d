"""Predictions that need no method: control cells, drawn again and scaled gene by gene."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

import numpy as np

from verifiers.errors import BenchmarkError
from verifiers.kinds.counts import ends
from verifiers.kinds.counts.gathering import Cells
from verifiers.kinds.counts.key import File, Key, groups_of, open_key
from verifiers.kinds.counts.measuring import Measured
from verifiers.kinds.counts.metrics import Side, compare
from verifiers.kinds.counts.settings import Settings
from verifiers.kinds.counts.threads import in_parallel
from verifiers.kinds.profiles import additive, linear, targets
from verifiers.kinds.profiles.cell_labels import describe, own_cells
from verifiers.matching import match_genes
from verifiers.metrics.of_counts import PROFILE_TOTAL
from verifiers.readers.matrix import Floats, Positions
from verifiers.results.grading import Conditions, Label

# A prediction that is the same for every perturbation is drawn this many times, and the draws are used in turn.
SHARED_DRAWS = 32
# Of a group's control cells, this many are kept to draw from.
POOL = 8000
# The mean response is drawn until this many conditions are, but no more often than the second.
ENOUGH_DRAWN, MOST_DRAWS = 100, 5

# A condition's cells, from its label and a generator of its own.
Maker = Callable[[Label, np.random.RandomState], Cells]


def generator_of(*purpose: object) -> np.random.RandomState:
    """numpy promises this generator's stream for ever. A change in it would move the bounds under one digest."""
    return np.random.RandomState(zlib.crc32(repr(purpose).encode()))


def canonical_order(cells: Cells) -> Positions:
    """An order of the cells that does not depend on how the file had them, nor on the order of its genes."""
    squares = np.einsum("ij,ij->i", cells, cells, dtype=np.int64)
    return np.lexsort([np.count_nonzero(cells, axis=1), squares, cells.sum(axis=1)])


@dataclass(frozen=True)
class Pool:
    """Control cells to draw from, and their mean counts."""

    cells: Cells
    means: Floats
    # Each gene's place in the order of names.
    alphabetical: Positions

    @classmethod
    def of(cls, cells: Cells, alphabetical: Positions) -> "Pool":
        kept = cells[generator_of("pool").permutation(canonical_order(cells))[:POOL]]
        return cls(kept, kept.mean(axis=0), alphabetical)

    def scaled_to(self, means: Floats, count: int, generator: np.random.RandomState) -> Cells:
        """With fractions, which only a reference may have."""
        scale = means / np.where(self.means > 0, self.means, np.inf)
        return self.cells[generator.randint(len(self.cells), size=count)] * scale.astype(np.float32)

    def counts_at(self, means: Floats, count: int, generator: np.random.RandomState) -> Cells:
        """As a route could hand them in. Each value is rounded up as often as its fraction says."""
        cells = self.scaled_to(means, count, generator)
        # For each gene, the cells' offsets are evenly spread, from a start of its own.
        offsets = np.add.outer(
            generator.permutation(count) / count,
            generator.random_sample(len(means))[self.alphabetical],
            dtype=np.float32,
        )
        offsets -= np.floor(offsets)
        cells += offsets * np.float32(0.9999)
        return np.floor(cells, out=cells)


@dataclass(frozen=True)
class Training:
    """What a route can know: the public cells, over the key's genes. Without `train`, the key's own stand in."""

    pools: dict[Label, Pool]
    # Mean counts, of the perturbed conditions and of each group's controls.
    means: dict[Label, Floats]
    resting: dict[Label, Floats]
    sizes: dict[Label, int]

    @property
    def usual_size(self) -> int:
        return median_low(self.sizes.values()) if self.sizes else len(next(iter(self.pools.values())).cells)

    def pool(self, group: Label) -> Pool:
        """A group with no public controls has another's."""
        return self.pools.get(group) or self.pools[min(self.pools)]

    def effects(self) -> dict[Label, Floats]:
        """Changes of the profile, where the group has controls."""
        controls = {group: profile_of(means) for group, means in self.resting.items()}
        return {
            label: profile_of(means) - controls[label[:-1]]
            for label, means in self.means.items()
            if label[:-1] in controls
        }

    def moved_by(self, group: Label, effect: Floats) -> Floats:
        """The mean counts of the group's controls, after that change of their profile."""
        resting = self.pool(group).means
        return np.asarray(
            np.expm1(np.clip(profile_of(resting) + effect, 0, np.log1p(PROFILE_TOTAL))) * resting.sum() / PROFILE_TOTAL
        )

    def typical_effects(self, groups: Sequence[Label]) -> dict[Label, Floats]:
        """The mean of each group's, or of all groups' where it has none. Empty with no perturbed cells."""
        effects = self.effects()
        own: dict[Label, Floats] = {
            group: np.mean([each for label, each in effects.items() if label[:-1] == group], axis=0)
            for group in groups_of([*effects])
        }
        return (
            {group: own[group] if group in own else np.mean([*own.values()], axis=0) for group in groups} if own else {}
        )


def profile_of(means: Floats) -> Floats:
    return np.asarray(np.log1p(means * (PROFILE_TOTAL / (means.sum() or 1))))


def of_key(table: Settings, folder: Path, key: Key, conditions: Conditions) -> Training:
    """The graded conditions' own cells."""
    with open_key(table, folder) as file:
        pools = {
            group: Pool.of(cells, key.genes.alphabetical)
            for group, cells in file.controls(groups_of(conditions.labels))
        }
        sizes = Counter(file.labels)
    means = {label: key.measured[label].bulk.means for label in conditions.labels}
    resting = {group: key.origins[group].bulk.means for group in pools}
    return Training(pools, means, resting, {label: sizes[label] for label in conditions.labels})


def load_training(table: Settings, folder: Path, key: Key) -> Training:
    assert table.train is not None
    with own_cells(table, folder, table.train) as (source, labels):
        file = File(source, labels, match_genes(source, key.genes.names).positions, table.control)
        pools, resting, sizes = {}, {}, Counter(label for label in labels if label[-1] != table.control)
        for group, cells in file.controls(groups_of(labels)):
            pools[group], resting[group] = Pool.of(cells, key.genes.alphabetical), cells.mean(axis=0)
        means = dict(
            in_parallel(lambda found: (found.label, found.cells().mean(axis=0)), file.perturbed(sorted(sizes)))
        )
    if not pools:
        raise BenchmarkError(f"{table.train} has no control cells, from which the baselines are drawn.")
    theirs = {label: each.bulk.means for label, each in key.measured.items()}
    if answers := _shared(means, theirs):
        raise BenchmarkError(f"{table.train} holds the key's own cells of {describe(answers)}. Remove them from it.")
    if groups := _shared(resting, {group: origin.bulk.means for group, origin in key.origins.items()}):
        which = describe([(*group, table.control) for group in groups])
        raise BenchmarkError(
            f"{table.train} and {table.truth} have the same control cells for {which}. "
            "A prediction could then match their noise, and that would pass for skill. Give each file its own."
        )
    return Training(pools, dict(sorted(means.items())), resting, dict(sizes))


def _shared(ours: Mapping[Label, Floats], theirs: Mapping[Label, Floats]) -> list[Label]:
    return sorted(
        label for label in ours.keys() & theirs.keys() if np.allclose(ours[label], theirs[label], rtol=1e-9, atol=0)
    )


def measure(key: Key, conditions: Conditions, name: str, make: Maker, *, alike: bool = False) -> Side:
    """What a check would find of the cells that `make` gives. `alike` says that it heeds a label's group alone."""
    stand_ins = {label: label for label in conditions.labels}
    for members in conditions.peers if alike else ():
        labels = [conditions.labels[place] for place in members]
        stand_ins |= {label: labels[place % SHARED_DRAWS] for place, label in enumerate(labels)}

    def measured(label: Label) -> tuple[Label, Measured]:
        return label, key.origins[label[:-1]].measure(make(label, generator_of(name, label)))

    found = dict(in_parallel(measured, sorted(set(stand_ins.values()))))
    return Side({label: found[each] for label, each in stand_ins.items()}, key.origins)


def mean_response(key: Key, conditions: Conditions, own: Training) -> ends.Reference:
    """The lower end of the scale. Each gene's mean leaves out the perturbation that aims at it."""
    means = {}
    for members in conditions.peers:
        labels = [conditions.labels[place] for place in members]
        kept = np.stack([key.genes.without(key.genes.targets[label[-1]]) for label in labels])
        sums, counts = sum(own.means[label] * each for label, each in zip(labels, kept, strict=True)), kept.sum(axis=0)
        means[labels[0][:-1]] = np.where(counts > 0, sums / np.maximum(counts, 1), own.resting[labels[0][:-1]])

    def make(label: Label, generator: np.random.RandomState) -> Cells:
        return own.pools[label[:-1]].scaled_to(means[label[:-1]], own.sizes[label], generator)

    # With few perturbations, one draw would set the scale by its luck.
    draws = range(min(MOST_DRAWS, -(-ENOUGH_DRAWN // len(conditions.labels))))
    sides = (measure(key, conditions, f"mean_response {draw}", make) for draw in draws)
    return ends.mean_of(conditions, [compare(key.genes, conditions, key, side) for side in sides])


def with_effects(
    key: Key,
    conditions: Conditions,
    training: Training,
    name: str,
    effect_of: Callable[[Label], Floats | float],
    *,
    alike: bool = False,
) -> Side:
    """Public control cells, moved by a change of their profile."""
    size = training.usual_size

    def make(label: Label, generator: np.random.RandomState) -> Cells:
        means = training.moved_by(label[:-1], np.asarray(effect_of(label)))
        return training.pool(label[:-1]).counts_at(means, size, generator)

    return measure(key, conditions, name, make, alike=alike)


def rivals(
    table: Settings, folder: Path, key: Key, conditions: Conditions, training: Training
) -> Iterator[tuple[str, Side, str]]:
    """Each one that the public cells allow, with its note."""
    labels, source = conditions.labels, "the training data" if table.train else "the key itself"
    yield (
        "no_change",
        with_effects(key, conditions, training, "no_change", lambda label: 0, alike=True),
        f"Control cells, from {source}",
    )
    if not table.train or not (typical := training.typical_effects(groups_of(labels))):
        return

    def usual(label: Label) -> Floats:
        return typical[label[:-1]]

    def each_its_own(name: str, found: Floats) -> Side:
        return with_effects(key, conditions, training, name, dict(zip(labels, found, strict=True)).__getitem__)

    note = "Control cells, moved by the mean effect in the training data"
    yield "mean_perturbed", with_effects(key, conditions, training, "mean_perturbed", usual, alike=True), note
    effects, mark = training.effects(), table.combinations
    if additive.has_combinations(labels, mark):
        yield "additive", each_its_own("additive", additive.added_effects(labels, effects, mark, usual)), additive.NOTE
    if line := linear.predict(
        effects, key.genes.names, labels, separator=mark, targets=targets.by_perturbation(table, folder)
    ):
        yield "linear", each_its_own("linear", line.effects), line.note
