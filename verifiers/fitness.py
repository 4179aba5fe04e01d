"""What bars a folder from being published, although its files can be scored: a wrong scale, or a leak of the key."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from verifiers import kinds
from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError, Unreadable
from verifiers.kinds.profiles.aggregating import LEFT_OUT, average
from verifiers.kinds.profiles.cell_labels import describe
from verifiers.kinds.profiles.settings import ProfileSettings
from verifiers.matching.perturbations import canonical
from verifiers.readers import hdf5, label
from verifiers.readers.delimited import read_table
from verifiers.readers.h5ad_labels import members
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Source, Wanted
from verifiers.results.check import Controls
from verifiers.results.grading import Label
from verifiers.text import counted

_TABLES = (".h5ad", ".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz")
# Files are read in blocks, so one of any size will do.
_ANY_SIZE = 1 << 40


def require_fit(spec: Spec, folder: Path, paths: Iterable[str], controls: Controls) -> None:
    """`paths` are the folder's files. Raises BenchmarkError, whose words are for maintainers only."""
    kind = kinds.of(controls.in_force(spec), folder)
    kind.require_fit(controls)
    if not (table := kind.profile_settings()):
        return
    hidden, genes = hidden_contents(table, folder)
    for name in paths:
        if name.startswith(("data/", "starter/")) and name.lower().endswith(_TABLES) and name != table.rows:
            with suppress(Unreadable), _opened(table, folder, name, genes) as source:
                _refuse_a_leak(table, source, hidden, genes)


def hidden_contents(table: ProfileSettings, folder: Path) -> tuple[set[Label], list[str]]:
    """The key's conditions and genes."""
    conditions, genes = contents(table, folder, table.truth)
    if table.rows and not table.holds_cells:
        text = read_table((folder / table.rows).resolve(), table.rows, required=table.label_columns())
        conditions = {each for each in _labels(table, text.columns) if each[-1]}
    return conditions, genes


def contents(table: ProfileSettings, folder: Path, name: str) -> tuple[set[Label], list[str]]:
    """A file's conditions, without the controls, and its genes."""
    with _opened(table, folder, name) as source:
        return {each for each in _labels(table, source.columns) if each[-1]}, source.genes


@contextmanager
def _opened(table: ProfileSettings, folder: Path, name: str, genes: Sequence[str] = ()) -> Iterator[Source]:
    # A folder may link to its own files, which scanning it has checked.
    path = (folder / name).resolve()
    wanted = Wanted([_layer(table, path, name)], table.label_columns(), genes, _ANY_SIZE)
    with open_matrix(path, name, wanted) as source:
        yield source


def _layer(table: ProfileSettings, path: Path, name: str) -> str:
    """The matrix that the verifier would read, or else any that the file has."""
    own = table.matrix_layer()
    with suppress(Unreadable), hdf5.opened(path, name) as file:
        main = ["X"] if "X" in file and getattr(hdf5.child(file, "X"), "shape", ()) is not None else []
        layers = [*main, *members(hdf5.child(file, "layers"), "the names of its layers")]
        return min(layers, key=lambda layer: layer != own, default=own)
    return own


def _labels(table: ProfileSettings, columns: Mapping[str, Sequence[str]]) -> list[Label]:
    """Each row's condition in its one spelling, where a control's perturbation is "". Empty without the columns."""
    if not set(table.label_columns()) <= set(columns):
        return []
    given = list(zip(*(columns[column] for column in table.label_columns()), strict=True))
    tidy = {each: [" ".join(label(part).split()) for part in each] for each in set(given)}
    spelled = {
        each: (*groups, canonical(name, table.combinations, table.control_labels()))
        for each, (*groups, name) in tidy.items()
    }
    return [spelled[each] for each in given]


def _refuse_a_leak(table: ProfileSettings, source: Source, hidden: set[Label], genes: list[str]) -> None:
    """An example of the format has the same values for all of a group's conditions. Anything else could be measured."""
    labels, shared = _labels(table, source.columns), np.flatnonzero(np.isin(source.genes, genes))
    places = {each: place for place, each in enumerate(sorted(hidden.intersection(labels)))}
    if not places or not len(shared):
        return
    means = average(source, np.array([places.get(each, LEFT_OUT) for each in labels]), len(places), shared).means
    groups = [each[:-1] for each in places]
    firsts = [groups.index(group) for group in groups] if len(set(groups)) < len(groups) else [0] * len(groups)
    if not np.allclose(means, means[firsts]) or (len(places) == 1 and np.ptp(means)):
        raise BenchmarkError(
            f"{source.name} is public, and has values for {counted(len(places), 'hidden condition')}: "
            f"{describe(list(places))}. If they are measurements, the key leaks: remove them. If they show the format, "
            "make them all the same."
        )
