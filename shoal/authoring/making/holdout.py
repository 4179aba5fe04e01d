"""A small benchmark from another's public data alone, which poses the same task."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from shoal.authoring.making import names, splitting
from shoal.authoring.making.choices import TASKS, Task
from shoal.authoring.making.public_and_key import hidden_rows
from shoal.authoring.making.source import read_whole, reading, renumbered, texts
from shoal.authoring.making.splitting import Condition
from verifiers import kinds
from verifiers.benchmark.spec import Job, Spec
from verifiers.errors import BenchmarkError, blaming
from verifiers.kinds.profiles import targets
from verifiers.kinds.profiles.settings import ProfileSettings
from verifiers.matching.perturbations import canonical
from verifiers.output_format import Layout
from verifiers.readers.delimited import read_table
from verifiers.text import counted, joined, quoted, some

FRACTION = 0.3
_FEW = 10
_MATRICES = (".h5ad", ".h5", ".h5mu", ".loom", ".parquet", ".npy", ".npz", ".rds", ".mtx")


@dataclass(frozen=True)
class Holdout:
    spec: Spec
    task: Task
    conditions: list[Condition]
    warnings: list[str]


def settings_of(layout: Layout) -> ProfileSettings | None:
    """The [verifier] table of a benchmark's holdout, or None if it can have none."""
    return kinds.load(layout.kind).public_settings(layout) if layout.is_known else None


def build(table: ProfileSettings, outputs: list[str], public: Path, folder: Path, seed: int) -> Holdout:
    """`public` holds data/. The empty `folder` gets a data/ and an evaluator/ of its own. Raises BenchmarkError."""
    assert table.train is not None
    assert table.rows is not None
    train = _read_train(table, public / table.train)
    labels, real = labels_of(table, train.obs), set(_real_conditions(table, public))
    known = {label for label, usable in zip(labels, _testable(table, train), strict=True) if usable and label[-1]}
    tasks = splitting.tasks_of(known, (label for label in real if label[-1]), table.combinations)
    if not tasks:
        raise BenchmarkError(f"{table.rows} lists no conditions.")
    # Groups that are hidden whole have nothing public to test on, so others stand in.
    groups = {label[:-1] for label in real} & {label[:-1] for label in known}
    task, hidden, warnings = _split(known, tasks, groups, table.combinations, _aim(table, public), seed)
    test = {label for label in hidden if label[:-1] in groups or not groups}
    if table.needs_control_cells():
        controls = Counter(label[:-1] for label in labels if not label[-1])
        test = {label for label in test if controls[label[:-1]] > 1}
    if len(test) < splitting.FEWEST:
        raise BenchmarkError("The groups that the benchmark tests have too few public conditions or control cells.")
    secret = hidden_rows(labels, test, "" if table.holds_cells else None, seed)
    firsts = {labels[place]: place for place in np.flatnonzero(secret)[::-1] if labels[place] in test}
    listed = [firsts[label] for label in sorted(test)]
    for name in (table.train, table.rows, table.truth):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    with reading(public / table.train):
        _write(train[~secret & np.array([label not in hidden for label in labels])], folder / table.train)
        truth = train[secret if table.holds_cells else listed].copy()
        truth.obs = truth.obs[list(table.label_columns())]
        _write(truth, folder / table.truth)
    warnings += _write_rows(table, public / table.rows, train.obs.iloc[listed], folder / table.rows)
    warnings += _link_the_rest(public, folder)
    if len(test) < _FEW:
        warnings.append(f"With {counted(len(test), 'condition')}, the score is noisy. Compare several seeds.")
    # Their tables and sides are of the real key.
    table = table.model_copy(update={"regimes": []})
    job = Job(run="holdout", outputs=outputs)
    spec = Spec(slug="holdout", title="Holdout", summary="A part of the public data.", job=job, verifier=table)
    return Holdout(spec, task, sorted(test), warnings)


def labels_of(table: ProfileSettings, frame: pd.DataFrame) -> list[Condition]:
    """Each row's condition in its one spelling. A control's perturbation is ""."""
    *covariates, given = (texts(frame[column]) for column in table.label_columns())
    spelled = {name: canonical(name, table.combinations, table.control_labels()) for name in set(given)}
    return list(zip(*covariates, (spelled[name] for name in given), strict=True))


def _read_train(table: ProfileSettings, path: Path) -> ad.AnnData:
    with reading(path):
        if not h5py.is_hdf5(path):
            raise BenchmarkError(f"{table.train} is not an h5ad file, and only those can be divided.")
    train = read_whole(path)
    if absent := [quoted(column) for column in table.label_columns() if column not in train.obs]:
        raise BenchmarkError(f"{table.train} has no column {joined(absent, 'or')} in obs.")
    return train


def _real_conditions(table: ProfileSettings, public: Path) -> list[Condition]:
    assert table.rows is not None
    with blaming(BenchmarkError):
        text = read_table((public / table.rows).resolve(), table.rows, required=table.label_columns())
    return labels_of(table, pd.DataFrame(text.columns))


def _testable(table: ProfileSettings, train: ad.AnnData) -> np.ndarray:
    """A key has no gaps. Nor has it the control compounds, which Open Problems marks in a column."""
    usable = np.ones(train.n_obs, dtype=bool)
    if not table.holds_cells:
        values = train.layers.get(table.matrix_layer(), train.X)
        if values is not None:
            usable &= np.isfinite(values.toarray() if sparse.issparse(values) else values).all(axis=1)
        if "control" in train.obs:
            usable &= (texts(train.obs["control"]).str.casefold() != "true").to_numpy()
    return usable


def _aim(table: ProfileSettings, public: Path) -> names.Aim:
    found = defaultdict(set)
    for name, gene in targets.read_pairs(public / table.targets, table.targets) if table.targets else ():
        found[name].add(gene)
    return found.__getitem__


def _split(
    known: set[Condition], tasks: Counter[Task], groups: set[splitting.Group], separator: str, aim: names.Aim, seed: int
) -> tuple[Task, set[Condition], list[str]]:
    (task, count), total = tasks.most_common(1)[0], tasks.total()
    try:
        hidden = splitting.split(known, task, separator=separator, fraction=FRACTION, seed=seed, groups=groups, aim=aim)
    except splitting.CannotSplit as error:
        raise BenchmarkError(
            f"The benchmark tests {TASKS[task]}, which its public data cannot mimic. {error}"
        ) from None
    mixed = f"The benchmark mixes tasks. This holdout mimics that of {count:,} of its {total:,} conditions."
    return task, hidden, [mixed] if count < total else []


def _write(part: ad.AnnData, path: Path) -> None:
    (part.copy() if part.is_view else part).write_h5ad(path, convert_strings_to_categoricals=False)


def _write_rows(table: ProfileSettings, real: Path, obs: pd.DataFrame, path: Path) -> list[str]:
    """With the real list's columns and delimiter, as the route reads it with the same code."""
    header, delimiter = _header(real, table.label_columns())
    obs = renumbered(obs).assign(**({} if "id" in table.label_columns() else {"id": range(len(obs))}))
    obs[[column for column in header if column in obs]].to_csv(path, index=False, sep=delimiter)
    absent = [quoted(column) for column in header if column not in obs]
    return [f"This {path.name} lacks {some(absent)}, which the training data does not have."] if absent else []


def _header(path: Path, labels: Sequence[str]) -> tuple[list[str], str]:
    for delimiter in ",\t;":
        try:
            header = list(pd.read_csv(path, sep=delimiter, nrows=0).columns)
        except ValueError:
            continue
        if set(labels) <= set(header):
            return header, delimiter
    return list(dict.fromkeys(["id", *labels])), ","


def _link_the_rest(public: Path, folder: Path) -> list[str]:
    whole = []
    for path in sorted((public / "data").rglob("*")):
        name = path.relative_to(public)
        if path.is_file() and not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(path.resolve())
            whole += [name.as_posix()] if path.suffix.lower() in _MATRICES else []
    return [f"Not divided: {some(whole)}. A route that reads hidden conditions there scores too well."] if whole else []
