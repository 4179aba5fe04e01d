"""Files of single cells: each cell's condition, which conditions are graded, and which a prediction lacks."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from verifiers.errors import BenchmarkError, InvalidOutputs, Unreadable, blaming
from verifiers.kinds.profiles.settings import CellSettings
from verifiers.matching import label_cells
from verifiers.matching.perturbations import parts
from verifiers.readers.delimited import read_table
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Source, Wanted
from verifiers.results.grading import Conditions, Label
from verifiers.text import counted, quoted, some

# Of values that a file stores. Memory does not depend on it, but time does.
MAX_STORED = 1 << 33


def spelled(table: CellSettings, perturbation: str) -> str:
    """One spelling for each perturbation: "B+A" is "A+B", and "A+ctrl" is "A"."""
    singles = parts(perturbation, table.combinations, [table.control])
    return table.combinations.join(singles) if singles else table.control


def describe(labels: Sequence[Label]) -> str:
    """A few of `labels`, for a message."""
    names = [", ".join(quoted(part) for part in label) for label in labels]
    return some([f"({name})" if len(label) > 1 else name for name, label in zip(names, labels, strict=True)], 3)


@contextmanager
def own_cells(table: CellSettings, folder: Path, path: str) -> Iterator[tuple[Source, list[Label]]]:
    """One of the benchmark's files, with each cell's condition. Whatever is wrong with it is the benchmark's fault."""
    wanted = Wanted(layers=["X"], columns=table.label_columns(), max_values=MAX_STORED)
    # A folder may link to its own files, which scanning it has checked.
    with blaming(BenchmarkError), open_matrix((folder / path).resolve(), path, wanted) as source:
        yield source, _labels(table, path, source.columns)


def _labels(table: CellSettings, path: str, columns: dict[str, list[str]]) -> list[Label]:
    for column in table.label_columns():
        if column not in columns:
            raise BenchmarkError(f"{path} has no column {quoted(column)}.")
        if unlabelled := columns[column].count(""):
            raise BenchmarkError(f"{path} has {counted(unlabelled, 'row')} with no {column}. Label or remove them.")
    spellings = {name: spelled(table, name) for name in set(columns[table.perturbation])}
    perturbations = (spellings[name] for name in columns[table.perturbation])
    return list(zip(*(columns[column] for column in table.covariates), perturbations, strict=True))


def graded_among(table: CellSettings, perturbed: list[Label]) -> Conditions:
    chosen = table.graded(label[-1] for label in perturbed)
    withheld = tuple(label for label in perturbed if label[-1] not in chosen)
    return Conditions(table.group_columns(), [label for label in perturbed if label[-1] in chosen], withheld)


def read_conditions(table: CellSettings, folder: Path) -> list[Label]:
    """Those that the file `rows` lists, without controls."""
    assert table.rows is not None
    with blaming(BenchmarkError):
        text = read_table((folder / table.rows).resolve(), table.rows, required=table.label_columns())
    return sorted({label for label in _labels(table, table.rows, text.columns) if label[-1] != table.control})


def controls_of(table: CellSettings, conditions: Conditions) -> list[Label]:
    """The control's label for each set of peers."""
    return [(*conditions.labels[members[0]][:-1], table.control) for members in conditions.peers]


def joined(parts: Sequence[Conditions]) -> Conditions:
    """Those of all the parts of a sealed split."""
    return parts[0] if len(parts) == 1 else Conditions(parts[0].columns, sorted(parts[0].labels + parts[1].labels))


def require_listed(table: CellSettings, folder: Path, conditions: Conditions) -> None:
    """A route that predicts just what `rows` lists must be valid."""
    if table.rows and (unlisted := sorted(set(conditions.labels) - set(read_conditions(table, folder)))):
        raise BenchmarkError(f"{table.truth} has conditions that {table.rows} does not list: {describe(unlisted)}.")


@contextmanager
def open_prediction(
    table: CellSettings, path: Path, name: str, genes: list[str], conditions: Conditions
) -> Iterator[Source]:
    rows = [label[-1] for label in (*conditions.labels, *conditions.withheld)]
    wanted = Wanted.prediction(table.label_columns(), genes, [*rows, table.control], MAX_STORED)
    with blaming(InvalidOutputs), open_matrix(path, name, wanted) as source:
        yield source


def predicted_labels(
    table: CellSettings, source: Source, conditions: Conditions, needed: Collection[Label] = ()
) -> tuple[list[Label], list[str]]:
    """Each cell's condition, and warnings. Raises Unreadable if a condition or a `needed` control is missing."""
    wanted = [*conditions.labels, *conditions.withheld, *controls_of(table, conditions)]
    found = label_cells(source, table.label_columns(), wanted, table.combinations, partial(spelled, table))
    present, graded = set(found.labels), {*conditions.labels, *conditions.withheld}
    extra = sorted(label for label in present if label not in graded and label[-1] != table.control)
    others = f" It has others, such as {describe(extra)}." if extra else ""
    if missing := sorted(graded - present):
        lacks = f"{len(missing):,} of the {counted(len(graded), 'condition')}"
        raise Unreadable(f"{source.name} lacks {lacks}. Missing: {describe(missing)}.{others}")
    if missing := [each for each in needed if each not in present]:
        raise Unreadable(
            f"{source.name} lacks control cells, which log fold changes are measured from. Add the public ones, or "
            f"your model's. Missing: {describe(missing)}.{others}"
        )
    ignored = [f"Ignored {counted(len(extra), 'extra condition')} of {source.name}: {describe(extra)}."]
    return found.labels, [*found.warnings, *(ignored if extra else ())]
