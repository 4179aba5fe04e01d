"""The key's side of a check: its controls, sorted, and what was measured of each condition."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from verifiers.errors import BenchmarkError
from verifiers.kinds.counts.describing import Described
from verifiers.kinds.counts.gathering import MAX_IN_CONTROLS, Cells, Gathered, gather
from verifiers.kinds.counts.measuring import Bulk, Measured, Origin
from verifiers.kinds.counts.metrics import Genes, Side
from verifiers.kinds.counts.ranking import SortedControls
from verifiers.kinds.counts.settings import Settings
from verifiers.kinds.counts.threads import in_parallel
from verifiers.kinds.profiles import targets
from verifiers.kinds.profiles.cell_labels import describe, graded_among, own_cells
from verifiers.matching import repeats
from verifiers.readers.matrix import Positions, Source
from verifiers.results.grading import Conditions, Label
from verifiers.text import quoted

# Of conditions × genes. Each side of a check takes about 30 bytes for one.
MAX_PROFILE_VALUES = 1 << 26

# The last key that this process read, with what it was read from. Controls, audit and check then share it.
_last: dict[str, "Key"] = {}


@dataclass(frozen=True)
class Key(Side):
    """Of both parts. What is known of one condition depends on no other."""

    genes: Genes

    def conditions(self, table: Settings) -> Conditions:
        """Those that `table` grades."""
        graded = graded_among(table, sorted(self.measured))
        return Conditions(graded.columns, graded.labels, graded.withheld, stratified=True)


@dataclass(frozen=True)
class File:
    """Cells of the benchmark's own, or predicted ones. `genes` are the places of the key's among its own."""

    source: Source
    labels: Sequence[Label]
    genes: Positions
    control: str

    def controls(self, groups: Sequence[Label]) -> Iterator[tuple[Label, Cells]]:
        """By group, for those that have any."""
        for found in gather(
            self.source, self.labels, [(*group, self.control) for group in groups], self.genes, MAX_IN_CONTROLS
        ):
            yield found.label[:-1], found.cells()

    def perturbed(self, labels: Sequence[Label]) -> Iterator[Gathered]:
        return gather(self.source, self.labels, labels, self.genes)

    def measure(self, labels: Sequence[Label], origins: Mapping[Label, Origin]) -> dict[Label, Measured]:
        def measure(found: Gathered) -> tuple[Label, Measured]:
            return found.label, origins[found.label[:-1]].measure(found.cells())

        return dict(in_parallel(measure, self.perturbed(labels)))


@contextmanager
def open_key(table: Settings, folder: Path) -> Iterator[File]:
    with own_cells(table, folder, table.truth) as (source, labels):
        yield File(source, labels, np.arange(len(source.genes)), table.control)


def groups_of(labels: Sequence[Label]) -> list[Label]:
    return sorted({label[:-1] for label in labels})


def load_key(table: Settings, folder: Path) -> Key:
    files = [(folder / name).stat() for name in (table.truth, table.targets) if name]
    stamps = [(each.st_dev, each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in files]
    read_as = repr([stamps, table.label_columns(), table.control, table.combinations, table.quantities])
    if read_as not in _last:
        _last.clear()
        _last[read_as] = _read(table, folder)
    return _last[read_as]


def _read(table: Settings, folder: Path) -> Key:
    with open_key(table, folder) as file:
        name, genes, present = table.truth, file.source.genes, set(file.labels)
        perturbed = sorted(label for label in present if label[-1] != table.control)
        if not perturbed or not genes:
            raise BenchmarkError(f"{name} has no {'perturbed cells' if genes else 'genes'}.")
        if len(present) * len(genes) > MAX_PROFILE_VALUES:
            size = f"{len(present):,} conditions × {len(genes):,} genes"
            raise BenchmarkError(f"{name} has {size}; the limit is {MAX_PROFILE_VALUES:,} values.")
        if repeated := repeats(genes):
            raise BenchmarkError(f"{name} repeats the gene {quoted(repeated[0])}. Name each gene once.")
        if missing := sorted({(*label[:-1], table.control) for label in perturbed} - present):
            raise BenchmarkError(f"{name} lacks the control cells {describe(missing)}, which every metric needs.")
        aims = targets.places_by_perturbation(table, folder, {label[-1] for label in perturbed}, genes)
        scored = Genes(genes, aims, list(dict.fromkeys(table.quantities)), len(perturbed))
        if scored.listed and not scored.untargeted.any():
            raise BenchmarkError(f"Every gene of {name} is a target, so none is left for {scored.listed[0]}.")
        controls = file.controls(groups_of(perturbed))
        origins = {group: Origin.of(cells, describe=scored.describer) for group, cells in controls}
        if empty := [(*group, table.control) for group, origin in origins.items() if not len(origin.tested)]:
            raise BenchmarkError(f"The control cells {describe(empty)} of {name} have no counts.")
        return Key(file.measure(perturbed, origins), origins, scored)


def save(key: Key, path: Path) -> None:
    """A line of JSON, and then plain arrays."""
    index = {
        "genes": key.genes.names,
        "targets": key.genes.targets,
        "listed": key.genes.listed,
        "origins": [[group, len(origin.bands)] for group, origin in key.origins.items()],
        "conditions": list(key.measured),
    }
    arrays: list[Any] = []
    for origin in key.origins.values():
        arrays += [*origin.bulk, origin.tested, origin.levels, *(array for band in origin.bands for array in band)]
        arrays += origin.described or ()
    for each in key.measured.values():
        arrays += [*each.bulk, each.changes, each.p, *(each.described or ())]
    with path.open("wb") as file:
        file.write(json.dumps(index).encode() + b"\n")
        for array in arrays:
            np.save(file, array)


def restore(path: Path) -> Key:
    with path.open("rb") as file:

        def arrays(count: int) -> list[Any]:
            return [np.load(file)[()] for _ in range(count)]

        def described() -> Described | None:
            return Described(*arrays(len(Described._fields))) if genes.describer else None

        def origin(bands: int) -> Origin:
            bulk, (tested, levels) = Bulk(*arrays(len(Bulk._fields))), arrays(2)
            controls = [SortedControls(*arrays(len(SortedControls._fields))) for _ in range(bands)]
            return Origin(bulk, tested, levels, controls, genes.describer, described())

        def condition() -> Measured:
            bulk, (changes, p) = Bulk(*arrays(len(Bulk._fields))), arrays(2)
            return Measured(bulk, changes, p, described())

        index = json.loads(file.readline())
        genes = Genes(index["genes"], index["targets"], index["listed"], len(index["conditions"]))
        origins = {tuple(group): origin(bands) for group, bands in index["origins"]}
        measured = {tuple(label): condition() for label in index["conditions"]}
    return Key(measured, origins, genes)
