"""The benchmark's own files: the observed cells, the training cells and the list of conditions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from verifiers.errors import BenchmarkError, blaming
from verifiers.kinds.cells.profiles import Profiles, aggregate_parts, controls_of, joined
from verifiers.kinds.cells.settings import Settings
from verifiers.kinds.profiles.targets import scored_genes
from verifiers.matching import repeats
from verifiers.matching.perturbations import parts
from verifiers.readers.delimited import read_table
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Positions, Source, Wanted
from verifiers.results.grading import Conditions, Label
from verifiers.text import counted, quoted, some

# Of values that a file stores. Memory does not depend on it, but time does.
MAX_STORED = 1 << 33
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


def spelled(table: Settings, perturbation: str) -> str:
    """One spelling for each perturbation: "B+A" is "A+B", and "A+ctrl" is "A"."""
    singles = parts(perturbation, table.combinations, [table.control])
    return table.combinations.join(singles) if singles else table.control


def describe(labels: Sequence[Label]) -> str:
    """A few of `labels`, for a message."""
    names = [", ".join(quoted(part) for part in label) for label in labels]
    return some([f"({name})" if len(label) > 1 else name for name, label in zip(names, labels, strict=True)], 3)


@contextmanager
def own_cells(table: Settings, folder: Path, path: str) -> Iterator[tuple[Source, list[Label]]]:
    """One of the benchmark's files, with each cell's condition. Whatever is wrong with it is the benchmark's fault."""
    wanted = Wanted(layers=["X"], columns=table.label_columns(), max_values=MAX_STORED)
    # A folder may link to its own files, which scanning it has checked.
    with blaming(BenchmarkError), open_matrix((folder / path).resolve(), path, wanted) as source:
        yield source, _labels(table, path, source.columns)


def _labels(table: Settings, path: str, columns: dict[str, list[str]]) -> list[Label]:
    for column in table.label_columns():
        if column not in columns:
            raise BenchmarkError(f"{path} has no column {quoted(column)}.")
        if unlabelled := columns[column].count(""):
            raise BenchmarkError(f"{path} has {counted(unlabelled, 'row')} with no {column}. Label or remove them.")
    spellings = {name: spelled(table, name) for name in set(columns[table.perturbation])}
    perturbations = (spellings[name] for name in columns[table.perturbation])
    return list(zip(*(columns[column] for column in table.covariates), perturbations, strict=True))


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
    graded = [_graded(each, perturbed) for each in tables]
    if len(present) * len(source.genes) > MAX_PROFILE_VALUES:
        raise BenchmarkError(
            f"{source.name} has {len(present):,} conditions × {len(source.genes):,} genes; "
            f"the limit is {MAX_PROFILE_VALUES:,} values."
        )
    if repeated := repeats(source.genes):
        raise BenchmarkError(f"{source.name} repeats the gene {quoted(repeated[0])}. Name each gene once.")
    controls = controls_of(table, joined(graded))
    if table.uses("logfc") and (missing := [each for each in controls if each not in present]):
        raise BenchmarkError(f"{source.name} lacks the control cells {describe(missing)}, which logfc needs.")
    places = np.array(scored_genes(table, folder, (label[-1] for label in perturbed), source.genes))
    profiles = aggregate_parts(table, source, labels, graded, places)
    if gaps := max(each.averages.findings.missing for each in profiles):
        raise BenchmarkError(f"{source.name} has {counted(gaps, 'missing value')}.")
    return [Key(source.genes, places, each) for each in profiles]


def _graded(table: Settings, perturbed: list[Label]) -> Conditions:
    chosen = table.graded(label[-1] for label in perturbed)
    withheld = tuple(label for label in perturbed if label[-1] not in chosen)
    return Conditions(table.group_columns(), [label for label in perturbed if label[-1] in chosen], withheld)


def read_conditions(table: Settings, folder: Path) -> list[Label]:
    """Those that the file `rows` lists, without controls."""
    assert table.rows is not None
    with blaming(BenchmarkError):
        text = read_table((folder / table.rows).resolve(), table.rows, required=table.label_columns())
    return sorted({label for label in _labels(table, table.rows, text.columns) if label[-1] != table.control})


def require_listed(table: Settings, folder: Path, key: Key) -> None:
    """A route that predicts just what `rows` lists must be valid."""
    if table.rows and (unlisted := sorted(set(key.conditions.labels) - set(read_conditions(table, folder)))):
        raise BenchmarkError(f"{table.truth} has conditions that {table.rows} does not list: {describe(unlisted)}.")
