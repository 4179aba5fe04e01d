"""The audit's entries for the cells kind. Each is a file of cells, held in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from verifiers.audit.effects import Blind
from verifiers.audit.entries import SEED, VARIANCES, Contrast, Trials
from verifiers.benchmark.spec import Spec
from verifiers.errors import Unreadable
from verifiers.kinds.cells import baselines
from verifiers.kinds.cells.key import Key
from verifiers.kinds.cells.profiles import Profiles, aggregate, compare
from verifiers.kinds.cells.settings import BEYOND_MEANS, Settings
from verifiers.kinds.profiles import sampling
from verifiers.kinds.profiles.aggregating import LEFT_OUT, average
from verifiers.kinds.profiles.cell_labels import controls_of, own_cells
from verifiers.matching import match_genes
from verifiers.readers.matrix import Block, Floats, Source
from verifiers.results import grading
from verifiers.results.check import Check, Controls, Scored
from verifiers.results.grading import Label

# For each condition, where a quantity depends on more than the cells' mean. The energy distance takes more.
_CELLS = 40
# These change nothing but a few genes or by chance, and so borrow none of the noise of the key's controls.
_UNSHIFTED = ("target_alone", "noise", "no_gene")
_FROM_THE_KEY = (
    "The benchmark names no training data, so the entries were made from the open part's own cells, which flatters "
    "them. Those that take a change from these cells have no log fold changes: the noise of the key's control cells "
    "would stand on both sides."
)


@dataclass(frozen=True)
class _Entry:
    """Control cells, moved by `effects`. `spread` scales how they differ, and `origin` the entry's own controls."""

    effects: Floats
    spread: float = 1
    origin: float = 1


@dataclass(frozen=True)
class _Maker:
    """`resting` is the mean of each group's control cells, and `deviations` how some of its cells differ."""

    table: Settings
    key: Key
    resting: dict[Label, Floats]
    deviations: dict[Label, Floats]

    def made(self) -> list[Label]:
        return [*self.key.conditions.labels, *controls_of(self.table, self.key.conditions)]

    def labels(self) -> list[Label]:
        made = (label for label in self.made() for _ in self.deviations[label[:-1]])
        return [*made, *self.key.conditions.withheld]

    def source(self, entry: _Entry) -> Source:
        table, conditions, genes = self.table, self.key.conditions, self.key.genes
        means = np.stack([self.resting[label[:-1]] for label in conditions.labels]) + entry.effects
        # Log-normalised expression is never negative.
        if min(each.min() for each in self.resting.values()) >= 0:
            np.maximum(means, 0, out=means)
        controls = [entry.origin * self.resting[label[:-1]] for label in controls_of(table, conditions)]

        def blocks() -> Iterator[Block]:
            start = 0
            for place, (label, mean) in enumerate(zip(self.made(), [*means, *controls], strict=True)):
                cells = mean + (entry.spread if place < len(means) else 1) * self.deviations[label[:-1]]
                yield Block(slice(start, start := start + len(cells)), slice(0, len(genes)), cells)

        # The withheld conditions are listed and, as in a sparse file, left at zero: no figure depends on them.
        columns = dict(zip(table.label_columns(), map(list, zip(*self.labels(), strict=True)), strict=True))
        return Source("The entry", genes, [""] * len(columns[table.perturbation]), columns, (), blocks)


def trials(spec: Spec, folder: Path, key: Key, controls: Controls, grade: Callable[[Source], Scored]) -> Trials:
    """`grade` takes predicted cells over the scored genes, as they are read from a route's file."""
    table = cast(Settings, spec.verifier)
    if (blind := _blind(table, key, baselines.load_training(table, folder, key))) is None:
        return Trials({}, source="No entry can be made, as the training data has no perturbed cells.")
    sees_variance = table.uses(*BEYOND_MEANS)
    needs_cells = sees_variance or table.uses("changes")
    groups = sorted({label[:-1] for label in key.conditions.labels})
    one_row = dict.fromkeys(groups, np.zeros((1, len(key.genes))))
    deviations = _deviations(table, folder, key, groups) if needs_cells else one_row
    maker, skipped = _Maker(table, key, dict(blind.resting or {}), deviations), blind.skipped()

    def entries() -> Iterator[tuple[str, _Entry]]:
        yield from ((name, _Entry(effects)) for name, effects in blind.entries())
        yield "controls_lowered", _Entry(blind.mean, origin=0.5)
        yield "controls_raised", _Entry(blind.mean, origin=2)
        if sees_variance:
            yield from ((name, _Entry(blind.mean, spread)) for name, spread in VARIANCES.items())

    def scored(name: str, entry: _Entry) -> Scored:
        try:
            found = grade(maker.source(entry))
        except Unreadable as error:
            return Scored(check=Check.invalid([str(error)]))
        if table.train or name in _UNSHIFTED or found.units is None:
            return found
        values = {each: np.array(own) for each, own in found.units.values.items() if "logfc" not in each}
        return grading.grade(spec, key.conditions, values, controls, [], "")

    if not sees_variance:
        skipped |= dict.fromkeys(VARIANCES, "Every quantity depends on the cells' means alone.")
    return Trials(
        scored={name: scored(name, entry) for name, entry in entries()},
        skipped=skipped,
        source="The entries were made from the training cells." if table.train else _FROM_THE_KEY,
        contrast=_contrast(folder, maker, _Entry(blind.mean)),
    )


def _blind(table: Settings, key: Key, training: baselines.Training) -> Blind | None:
    wanted = key.conditions.labels
    made = (each[1] for each in baselines.predictions(table, key, training) if each[0] == "mean_perturbed")
    if (mean := next(made, None)) is None:
        return None
    treated = [label for label in training.means if label[-1] != table.control]
    controls = [label for label in training.means if label[-1] == table.control]
    anywhere = training.pooled(controls or treated)[: len(key.genes)]
    resting = {x[:-1]: training.means.get((*x[:-1], table.control), anywhere) for x in (*wanted, *treated)}
    effects = {label: training.means[label] - resting[label[:-1]] for label in treated}
    shift = mean.average - np.stack([resting[label[:-1]] for label in wanted])
    return Blind(wanted, key.genes, shift, effects, table.combinations, resting)


def _deviations(table: Settings, folder: Path, key: Key, groups: list[Label]) -> dict[Label, Floats]:
    """As for the baselines: of each group's perturbed cells, or else of its controls, or else of the largest pool."""
    withheld = set(() if table.train else key.conditions.withheld)
    room = sampling.MOST_VALUES // (len(groups) * len(key.genes)) if table.uses("sample") else 0
    count, generator = max(_CELLS, min(room, sampling.MOST_CELLS)), np.random.RandomState(SEED)
    with own_cells(table, folder, table.train or table.truth) as (source, labels):
        pools = defaultdict(list)
        for place, label in enumerate(labels):
            if label not in withheld:
                pools[label[:-1], label[-1] == table.control].append(place)
        largest = max(pools, key=lambda pool: len(pools[pool]))
        chosen = {x: next((pool for pool in ((x, False), (x, True)) if pool in pools), largest) for x in groups}
        drawn = {pool: generator.permutation(pools[pool])[:count] for pool in sorted(set(chosen.values()))}
        slots, places = np.full(len(labels), LEFT_OUT), np.concatenate([*drawn.values()])
        slots[places] = np.arange(len(places))
        cells = average(source, slots, len(places), match_genes(source, key.genes).positions).means
    found = {pool: cells[slots[own]] - cells[slots[own]].mean(axis=0) for pool, own in drawn.items()}
    return {group: found[pool] for group, pool in chosen.items()}


def _contrast(folder: Path, maker: _Maker, mean: _Entry) -> Contrast | None:
    """Both are scored against one half of the key, so that its noise is the same for both."""
    table, key = maker.table, maker.key
    if not (halves := baselines.halves(table, folder, key)):
        return None
    conditions = halves[0].conditions
    # A condition with one cell has no halves.
    kept = {*conditions.labels, *controls_of(table, conditions)}
    labels = [label if label in kept else None for label in maker.labels()]
    flat = aggregate(table, maker.source(mean), labels, conditions, np.arange(len(key.genes)))
    names = [name for name in table.quantity_names() if table.train or "logfc" not in name]

    def against_the_first(profiles: Profiles) -> dict[str, list[float]]:
        return {name: each.tolist() for name, each in compare(halves[0], profiles, names).items()}

    return Contrast(against_the_first(halves[1]), against_the_first(flat))
