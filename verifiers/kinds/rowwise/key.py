"""The benchmark's own files: the list of rows, the truth and the training data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np

from verifiers.errors import BenchmarkError, blaming
from verifiers.kinds.profiles.targets import scored_genes, unscored_genes
from verifiers.kinds.rowwise.settings import Settings
from verifiers.matching import ID, Rows, match_genes, match_key_rows, repeats
from verifiers.matching.perturbations import canonical
from verifiers.readers.delimited import read_table
from verifiers.readers.matrices import read_matrix
from verifiers.readers.matrix import LARGEST, Floats, Matrix, Positions, Wanted
from verifiers.text import counted, quoted


@dataclass(frozen=True)
class Key:
    """The rows that are graded. Scores, controls, bounds, groups and units all derive from this selection alone.

    `graded` are their places among `rows`, which a prediction must have all of. So it must of `all_genes`, where
    `places` are those of the `genes` that are scored.
    """

    rows: Rows
    graded: list[int]
    genes: list[str]
    truth: Floats
    contexts: list[str]
    perturbations: list[str]
    all_genes: list[str]
    places: list[int]


@dataclass(frozen=True)
class Training:
    """`values` are over the scored genes, and `unscored` has the column of each target. NaN is a missing value."""

    values: Floats
    contexts: list[str]
    perturbations: list[str]
    unscored: dict[str, Floats] = field(default_factory=dict)


def load_key(table: Settings, folder: Path) -> Key:
    return load_parts(folder, [table])[0]


def load_parts(folder: Path, tables: Sequence[Settings]) -> list[Key]:
    """For tables that differ in the part that they grade alone, from one reading of the files."""
    table = tables[0]
    with blaming(BenchmarkError):
        rows = read_rows(table, folder)
    truth, positions = read_answers(table, folder, table.truth, table.layer, rows)
    contexts, perturbations = _conditions(table, rows.columns)
    places = scored_genes(table, folder, perturbations, truth.genes)
    genes, keys = [truth.genes[place] for place in places], []
    for chosen in (each.graded(perturbations) for each in tables):
        graded = [row for row, name in enumerate(perturbations) if name in chosen]
        groups, names = ([labels[row] for row in graded] for labels in (contexts, perturbations))
        values = truth.values[positions[graded, None], places]
        keys.append(Key(rows, graded, genes, values, groups, names, truth.genes, places))
    return keys


def read_answers(table: Settings, folder: Path, path: str, layer: str, rows: Rows) -> tuple[Matrix, Positions]:
    """A matrix that has a finite value for each of `rows` and each gene, and the rows' places in it."""
    with blaming(BenchmarkError):
        matrix = _read_matrix(table, folder, path, layer)
        match = match_key_rows(matrix, rows)
    if len(matrix.index) != len(rows.ids):
        raise BenchmarkError(f"{path} has {len(matrix.index):,} rows; {table.rows} lists {len(rows.ids):,}.")
    if repeated := repeats(matrix.genes):
        raise BenchmarkError(f"{path} repeats the gene {quoted(repeated[0])}. Name each gene once.")
    _refuse_values(matrix, ~(np.abs(matrix.values) <= LARGEST), "missing or infinite")
    return matrix, match.positions


def load_training(table: Settings, folder: Path, key: Key) -> Training:
    with blaming(BenchmarkError):
        train = _read_matrix(table, folder, table.train, table.layer, key.genes)
        genes = match_genes(train, key.genes)
    for column in table.label_columns():
        if column not in train.columns:
            place = "" if train.is_table else " in obs"
            raise BenchmarkError(f"{table.train} has no column {quoted(column)}{place}. The controls need it.")
    _refuse_values(train, np.abs(train.values) > LARGEST, "infinite")
    contexts, perturbations = _conditions(table, train.columns)
    listed = {canonical(name, table.combinations): name for name in key.perturbations}
    perturbations = [listed.get(canonical(name, table.combinations), name) for name in perturbations]
    places = {gene: place for place, gene in enumerate(train.genes)}
    targets = unscored_genes(key.all_genes, key.genes, train.genes)
    unscored = {gene: train.values[:, places[gene]].copy() for gene in targets}
    training = Training(train.values[:, genes.positions], contexts, perturbations, unscored)
    if table.train.startswith("data/") and _holds_the_answers(training, key):
        raise BenchmarkError(f"{table.train} is public, and holds every row of {table.truth}. Remove them from it.")
    return training


def _conditions(table: Settings, columns: dict[str, list[str]]) -> tuple[list[str], list[str]]:
    perturbations = columns[table.perturbation]
    return columns[table.context] if table.context else [""] * len(perturbations), perturbations


def _read_matrix(table: Settings, folder: Path, path: str, layer: str, genes: Sequence[str] = ()) -> Matrix:
    # A folder may link to its own files, which scanning it has checked.
    matrix = read_matrix((folder / path).resolve(), path, Wanted([layer], (*table.label_columns(), ID), genes))
    if not matrix.values.size:
        raise BenchmarkError(f"{path} is empty: {len(matrix.index):,} rows × {len(matrix.genes):,} genes.")
    return matrix


def _refuse_values(matrix: Matrix, bad: np.ndarray, what: str) -> None:
    if bad.any():
        row, gene = np.unravel_index(bad.argmax(), bad.shape)
        raise BenchmarkError(
            f"{matrix.name} has {counted(int(bad.sum()), f'{what} value')}, "
            f"the first in row {row + 1}, gene {quoted(matrix.genes[gene])}."
        )


def read_rows(table: Settings, folder: Path) -> Rows:
    labels = [column for column in (table.context, table.perturbation) if column]
    combinations = table.combinations
    text = read_table((folder / table.rows).resolve(), table.rows, required=labels, optional=[ID])
    if not text.lines:
        raise BenchmarkError(f"{table.rows} lists no rows.")
    for column, values in text.columns.items():
        if "" in values:
            raise BenchmarkError(f"{table.rows}, {text.where(values.index(''))}: {column} is empty.")
    ids = text.columns.get(ID) or [str(number) for number in range(len(text.lines))]
    name = PurePosixPath(table.rows).name if table.rows.startswith("data/") else "the list of rows"
    rows = Rows(name, ids, {column: text.columns[column] for column in labels}, combinations)
    conditions = [(*label[:-1], canonical(label[-1], combinations) or label[-1]) for label in rows.labels()]
    for names in ([(name,) for name in ids], conditions):
        first: dict[tuple[str, ...], int] = {}
        for line, label in zip(text.lines, names, strict=True):
            if first.setdefault(label, line) != line:
                raise BenchmarkError(
                    f"{table.rows}, {text.unit}s {first[label]} and {line}: both list {', '.join(label)}."
                )
    return rows


def _holds_the_answers(training: Training, key: Key) -> bool:
    places = {label: row for row, label in enumerate(zip(training.contexts, training.perturbations, strict=True))}
    rows = [places[label] for label in zip(key.contexts, key.perturbations, strict=True) if label in places]
    return len(rows) == len(key.truth) and np.allclose(training.values[rows], key.truth, rtol=1e-6, atol=0)
