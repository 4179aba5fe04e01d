"""What makes a folder unfit to publish, although its files can be scored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd

from shoal.authoring.making.holdout import labels_of
from shoal.authoring.making.source import layers_of
from shoal.authoring.making.splitting import Condition, named
from verifiers import kinds
from verifiers.benchmark.folder import Entry
from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError, Unreadable
from verifiers.kinds.profiles.aggregating import LEFT_OUT, average
from verifiers.kinds.profiles.settings import ProfileSettings
from verifiers.readers.delimited import read_table
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Source, Wanted
from verifiers.results.check import Controls
from verifiers.results.compare import SMALLEST_GROUP
from verifiers.text import counted

_TABLES = (".h5ad", ".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz")
# Files are read in blocks, so one of any size will do.
_ANY_SIZE = 1 << 40
# With fewer perturbations, telling them apart is a toss of a coin.
_FEWEST_SAMPLED = 3


def refuse(spec: Spec, folder: Path, entries: Sequence[Entry], controls: Controls) -> None:
    """Raises BenchmarkError."""
    kind = kinds.of(controls.in_force(spec), folder)
    kind.require_fit(controls)
    if not (table := kind.profile_settings()):
        return
    hidden, genes = hidden_contents(table, folder)
    for name in (entry.path for entry in entries):
        if name.startswith(("data/", "starter/")) and name.lower().endswith(_TABLES) and name != table.rows:
            with suppress(Unreadable), _opened(table, folder, name, genes) as source:
                _refuse_a_leak(table, source, hidden, genes)
    _require_units(spec, table, folder, {label[-1] for label in hidden}, controls)


def hidden_contents(table: ProfileSettings, folder: Path) -> tuple[set[Condition], list[str]]:
    """The key's conditions and genes."""
    with _opened(table, folder, table.truth) as source:
        labels, genes = _labels(table, source), source.genes
    if table.rows and not table.holds_cells:
        text = read_table((folder / table.rows).resolve(), table.rows, required=table.label_columns())
        labels = labels_of(table, pd.DataFrame(text.columns))
    return {label for label in labels if label[-1]}, genes


@contextmanager
def _opened(table: ProfileSettings, folder: Path, name: str, genes: Sequence[str] = ()) -> Iterator[Source]:
    wanted = Wanted([_layer(table, folder / name)], table.label_columns(), genes, _ANY_SIZE)
    with open_matrix((folder / name).resolve(), name, wanted) as source:
        yield source


def _layer(table: ProfileSettings, path: Path) -> str:
    """The matrix that the verifier would read, or else any that the file has."""
    own = table.matrix_layer()
    with suppress(BenchmarkError):
        return min(layers_of(path), key=lambda layer: layer != own, default=own)
    return own


def _labels(table: ProfileSettings, source: Source) -> list[Condition]:
    is_labelled = set(table.label_columns()) <= set(source.columns)
    return labels_of(table, pd.DataFrame(source.columns)) if is_labelled else []


def _refuse_a_leak(table: ProfileSettings, source: Source, hidden: set[Condition], genes: list[str]) -> None:
    """An example of the format has the same values for all of a group's conditions. Anything else could be measured."""
    labels, shared = _labels(table, source), np.flatnonzero(np.isin(source.genes, genes))
    places = {label: place for place, label in enumerate(sorted(hidden.intersection(labels)))}
    if not places or not len(shared):
        return
    means = average(source, np.array([places.get(label, LEFT_OUT) for label in labels]), len(places), shared).means
    groups = [label[:-1] for label in places]
    firsts = [groups.index(group) for group in groups] if len(set(groups)) < len(groups) else [0] * len(groups)
    if not np.allclose(means, means[firsts]) or (len(places) == 1 and np.ptp(means)):
        raise BenchmarkError(
            f"{source.name} is public, and has values for {counted(len(places), 'hidden condition')}: {named(places)}. "
            "If they are measurements, the key leaks: remove them. If they show the format, make them all the same."
        )


def _require_units(spec: Spec, table: ProfileSettings, folder: Path, hidden: set[str], controls: Controls) -> None:
    """An experiment with one stimulus or two can do no better than to test them all."""
    if any(result.interval for result in controls.results.values()):
        return
    if spec.adopt_only_better or spec.adopt_automatically:
        raise BenchmarkError(f"Adopting by comparison needs {SMALLEST_GROUP} graded perturbations.")
    with _opened(table, folder, table.train or table.truth) as source:
        others = {label[-1] for label in _labels(table, source)} - hidden - {""}
    graded = len(table.graded(hidden))
    if graded < _FEWEST_SAMPLED and (others or (not table.train and graded > 1)):
        raise BenchmarkError(
            f"It grades only {counted(graded, 'perturbation')}, which is too few to tell a method from luck, and an "
            f"interval needs {SMALLEST_GROUP}. Hide more, as with --fraction in `shoal benchmark new`."
        )
