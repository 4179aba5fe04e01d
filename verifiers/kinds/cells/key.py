"""The benchmark's own files: the observed cells, the training cells and the list of conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from verifiers.errors import BenchmarkError
from verifiers.kinds.cells.profiles import Profiles, aggregate_parts
from verifiers.kinds.cells.settings import Settings
from verifiers.kinds.profiles.cell_labels import controls_of, describe, graded_among, joined, own_cells
from verifiers.kinds.profiles.targets import scored_genes
from verifiers.matching import repeats
from verifiers.readers.matrix import Positions, Source
from verifiers.results.grading import Conditions, Label
from verifiers.text import counted, quoted

MAX_PROFILE_VALUES = 1 << 27


@dataclass(frozen=True)
class Key:
    """The cells that are graded. Scores, baselines, groups and units all derive from this selection alone.

    `genes` are those that are scored, and `places` theirs among `all_genes`, which a prediction must have.
    """

    all_genes: list[str]
    places: Positions
    profiles: Profiles

    @cached_property
    def genes(self) -> list[str]:
        return [self.all_genes[place] for place in self.places]

    @property
    def conditions(self) -> Conditions:
        return self.profiles.conditions


def load_key(table: Settings, folder: Path) -> Key:
    return load_parts(folder, [table])[0]


def load_parts(folder: Path, tables: Sequence[Settings]) -> list[Key]:
    """For tables that differ in the part that they grade alone."""
    with own_cells(tables[0], folder, tables[0].truth) as (source, labels):
        return read_parts(tables, folder, source, labels)


def read_parts(tables: Sequence[Settings], folder: Path, source: Source, labels: list[Label]) -> list[Key]:
    table, present = tables[0], set(labels)
    perturbed = sorted(label for label in present if label[-1] != table.control)
    if not perturbed or not source.genes:
        raise BenchmarkError(f"{source.name} has no {'perturbed cells' if source.genes else 'genes'}.")
    graded = [graded_among(each, perturbed) for each in tables]
    if len(present) * len(source.genes) > MAX_PROFILE_VALUES:
        raise BenchmarkError(
            f"{source.name} has {len(present):,} conditions × {len(source.genes):,} genes; "
            f"the limit is {MAX_PROFILE_VALUES:,} values."
        )
    if repeated := repeats(source.genes):
        raise BenchmarkError(f"{source.name} repeats the gene {quoted(repeated[0])}. Name each gene once.")
    controls = controls_of(table, joined(graded))
    if table.needs_control_cells() and (missing := [each for each in controls if each not in present]):
        raise BenchmarkError(f"{source.name} lacks the control cells {describe(missing)}, to measure changes from.")
    places = np.array(scored_genes(table, folder, (label[-1] for label in perturbed), source.genes))
    profiles = aggregate_parts(table, source, labels, graded, places)
    if gaps := max(each.averages.findings.missing for each in profiles):
        raise BenchmarkError(f"{source.name} has {counted(gaps, 'missing value')}.")
    return [Key(source.genes, places, each) for each in profiles]
