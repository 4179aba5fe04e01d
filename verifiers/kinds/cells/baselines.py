"""Predictions that need no method, which show when a model adds nothing, and the noise that no model can beat."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from verifiers.errors import BenchmarkError
from verifiers.kinds.cells.key import Key
from verifiers.kinds.cells.pools import Pools, read_pools
from verifiers.kinds.cells.profiles import Origins, Profiles, aggregate
from verifiers.kinds.cells.settings import Settings
from verifiers.kinds.profiles import additive, halving, linear
from verifiers.kinds.profiles.aggregating import LEFT_OUT, average
from verifiers.kinds.profiles.cell_labels import controls_of, describe, own_cells
from verifiers.kinds.profiles.targets import unscored_genes
from verifiers.matching import match_genes
from verifiers.readers.matrix import Block, Floats, Source
from verifiers.results.grading import Label

NOTES = {
    "no_change": "The control cells' mean",
    "mean_perturbed": "The mean of the perturbed cells",
    "additive": additive.NOTE,
}


@dataclass(frozen=True)
class Training:
    """The mean and the number of cells of each condition, over `genes`: the scored ones, then the key's targets."""

    genes: list[str]
    scored: int
    all_means: dict[Label, Floats]
    cells: dict[Label, int]
    # Where a quantity depends on more than means.
    pools: Pools | None = None

    @cached_property
    def means(self) -> dict[Label, Floats]:
        """Over the scored genes."""
        return {label: mean[: self.scored] for label, mean in self.all_means.items()}

    def pooled(self, labels: list[Label]) -> Floats:
        """Over all `genes`."""
        total = sum(self.cells[label] * self.all_means[label] for label in labels)
        return np.asarray(total / sum(self.cells[label] for label in labels))


def load_training(table: Settings, folder: Path, key: Key) -> Training:
    """The cells of `train`, or else the key's own."""
    withheld = set(() if table.train else key.conditions.withheld)
    training = _read(table, folder, key, "cells", lambda label: label not in withheld)
    if table.train:
        _refuse_shared_cells(table, training, key)
    return training


def load_origins(table: Settings, folder: Path, keys: Sequence[Key]) -> list[Origins | None]:
    """For each part: the public controls for each set of peers, or None if no change is measured from it."""
    if table.origin != "train" or not table.needs_control_cells():
        return [None for _ in keys]
    controls = _read(table, folder, keys[0], "control cells", lambda label: label[-1] == table.control)
    anywhere = controls.pooled(list(controls.means))[: controls.scored]

    def origins(labels: list[Label]) -> Origins:
        means = np.stack([controls.means.get(label, anywhere) for label in labels])
        return Origins(means, controls.pools.variances_of(labels) if controls.pools else None)

    return [origins(controls_of(table, key.conditions)) for key in keys]


def _read(table: Settings, folder: Path, key: Key, what: str, is_wanted: Callable[[Label], bool]) -> Training:
    with own_cells(table, folder, table.train or table.truth) as (source, labels):
        places = {label: place for place, label in enumerate(sorted(filter(is_wanted, set(labels))))}
        if not places:
            raise BenchmarkError(f"{source.name} has no {what}.")
        slots = np.array([places.get(label, LEFT_OUT) for label in labels])
        genes = [*key.genes, *unscored_genes(key.all_genes, key.genes, source.genes)]
        positions = match_genes(source, genes).positions
        averages = average(source, slots, len(places), positions)
        kept = (label if label in places else None for label in labels)
        pools = read_pools(table, source, kept, key.conditions, positions[: len(key.genes)])
    means, cells = (dict(zip(places, each, strict=True)) for each in (averages.means, averages.cells.tolist()))
    return Training(genes, len(key.genes), means, cells, pools)


def _refuse_shared_cells(table: Settings, training: Training, key: Key) -> None:
    labels, averages = [*key.conditions.labels, *controls_of(table, key.conditions)], key.profiles.averages
    shared = [
        label
        for label, mean, cells in zip(labels, averages.means, averages.cells, strict=False)
        if training.cells.get(label) == cells and np.allclose(training.means[label], mean, rtol=1e-6, atol=0)
    ]
    if answers := [label for label in shared if label[-1] != table.control]:
        raise BenchmarkError(f"{table.train} holds the key's own cells of {describe(answers)}. Remove them from it.")
    if shared and table.needs_control_cells():
        raise BenchmarkError(
            f"{table.train} and {table.truth} have the same control cells for {describe(shared)}. Their noise would "
            "stand on both sides of every log fold change, and pass for skill. Give each file its own."
        )


def predictions(
    table: Settings, key: Key, training: Training, targets: Mapping[str, Sequence[str]] | None = None
) -> Iterator[tuple[str, Profiles, str]]:
    """Each baseline that the training cells allow, aggregated as a route's file with the same rows would be, and its
    note. The linear one is fitted only with `targets`, which may be empty.
    """
    labels, control_labels = key.conditions.labels, controls_of(table, key.conditions)
    controls = [label for label in training.means if label[-1] == table.control]
    treated = [label for label in training.means if label[-1] != table.control]
    anywhere = training.pooled(controls or treated)
    groups = {label[:-1] for label in [*labels, *treated]}
    resting = {group: training.all_means.get((*group, table.control), anywhere) for group in groups}

    def predicted(effects: Floats, *, unperturbed: bool = False) -> Profiles:
        rows = np.stack([resting[label[:-1]] for label in [*labels, *control_labels]])
        rows[: len(labels)] += effects
        rows = rows[:, : training.scored]
        # Log-normalised expression is never negative.
        profiles = _as_profiles(table, key, np.maximum(rows, 0) if anywhere[: training.scored].min() >= 0 else rows)
        return training.pools.lent_to(profiles, unperturbed=unperturbed) if training.pools else profiles

    if controls:
        yield "no_change", predicted(np.zeros(len(training.genes)), unperturbed=True), NOTES["no_change"]
    if not treated:
        return
    members = {group: [label for label in treated if label[:-1] == group] for group in sorted(groups)}
    shifts = {group: training.pooled(found) - resting[group] for group, found in members.items() if found}
    overall = np.asarray(np.mean(list(shifts.values()), axis=0))
    typical = {group: shifts.get(group, overall) for group in groups}
    yield "mean_perturbed", predicted(np.stack([typical[label[:-1]] for label in labels])), NOTES["mean_perturbed"]
    effects = {label: training.all_means[label] - resting[label[:-1]] for label in treated}
    if controls and additive.has_combinations(labels, table.combinations):
        added = additive.added_effects(labels, effects, table.combinations, lambda label: typical[label[:-1]])
        yield "additive", predicted(added), NOTES["additive"]
    if targets is not None and (
        line := linear.predict(effects, training.genes, labels, separator=table.combinations, targets=targets)
    ):
        yield "linear", predicted(line.effects), line.note


def _as_profiles(table: Settings, key: Key, rows: Floats) -> Profiles:
    labels = [*key.conditions.labels, *controls_of(table, key.conditions)]
    whole = slice(0, len(rows)), slice(0, len(key.genes))
    source = Source("A baseline", key.genes, [""] * len(rows), {}, (), lambda: iter([Block(*whole, rows)]))
    return aggregate(table, source, labels, key.conditions, np.arange(len(key.genes)))


def halves(table: Settings, folder: Path, key: Key) -> tuple[Profiles, Profiles] | None:
    """Each condition's cells, by replicate or else in turn. None if no condition has two cells, and two controls."""
    with own_cells(table, folder, table.truth) as (source, labels):
        seen, replicates = Counter(labels), halving.replicates_of_key(table, folder)
        apart = halving.by_replicate(labels, replicates, table.control) if replicates else None
        turns = halving.in_turn(labels, apart).tolist()
        divisible = [
            label
            for label in key.conditions.labels
            if seen[label] > 1 and (seen[(*label[:-1], table.control)] > 1 or not table.needs_control_cells())
        ]
        if not divisible:
            return None
        conditions = replace(key.conditions, labels=divisible)
        first, second = (
            aggregate(
                table,
                source,
                [x if turn == half else None for x, turn in zip(labels, turns, strict=True)],
                conditions,
                key.places,
            )
            for half in (0, 1)
        )
    return first, second
