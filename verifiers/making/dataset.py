"""From a lab's file to the two sides of a benchmark. Nothing of the file is carried over unless it is named here."""

from dataclasses import dataclass
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

from verifiers.errors import BenchmarkError
from verifiers.making import columns, labelling, sides, source, values
from verifiers.making.choices import Choices, Kind, Task
from verifiers.making.labelling import Labelled
from verifiers.making.source import Values, texts
from verifiers.making.splitting import Condition, named
from verifiers.text import counted, joined, quoted

LAYER = "effect"


@dataclass(frozen=True)
class Dataset:
    kind: Kind
    covariates: list[str]
    perturbation: str
    control: str
    separator: str
    train: ad.AnnData
    truth: ad.AnnData
    rows: pd.DataFrame
    signed: bool
    notes: list[str]


def build(path: Path, choices: Choices) -> Dataset:
    """Raises Undecided for a choice that the file leaves open, and BenchmarkError."""
    _refuse_clashes(choices)
    obs = source.read_obs(path)
    layer = source.choose_layer(path, choices.layer)
    for option, names in (("keep", choices.keep), ("describe", choices.describe)):
        for name in names:
            columns.require(obs, name, option, f"--{option}")
    rows = labelling.label(obs, choices)
    cells = rows.kind is Kind.CELLS
    matrix, genes, signed = _clean_values(path, layer, rows, choices)
    prints = values.fingerprints(matrix)
    _drop_copies(rows, prints)
    if cells:
        labelling.drop_small(rows, choices.min_cells)
    test = sides.hidden_conditions(rows, obs, choices)
    hidden = sides.hidden_rows(rows.labels(), test, rows.control, choices.seed)
    _refuse_shared_rows(rows, hidden, prints)
    if cells:
        rows.notes.append(f"Half of each tested group's control cells are in the key only (seed {choices.seed}).")
    public, secret = rows.frame[~hidden], rows.frame[hidden]
    places, names = values.usable_genes(genes, rows.notes)
    if choices.genes and choices.genes < len(places):
        best = values.most_variable(matrix[public.index.to_numpy()][:, places], choices.genes)
        rows.notes.append(f"Kept the {len(best):,} of {len(places):,} genes that vary most among the public rows.")
        places, names = [places[at] for at in best], [names[at] for at in best]
    if len(places) < len(genes):
        matrix = matrix[:, places]
    listed = _listed(rows, obs, test, choices)
    extra = [name for name in dict.fromkeys([*choices.describe, *choices.keep]) if name not in public.columns]
    kept = joined(["the labels", *map(quoted, extra)])
    rows.notes.append(f"Rows were renumbered. Of the file's annotations, only {kept} were kept.")
    public = public.join(obs[extra].reset_index(drop=True))
    *covariates, perturbation = rows.frame.columns
    if cells:
        train, truth = (_cells(side, matrix, names) for side in (public, secret))
    else:
        train, truth = (_effects(side, [*covariates, perturbation], matrix, names) for side in (public, secret))
        if (repeats := len(rows.frame) - train.n_obs - truth.n_obs) > 0:
            rows.notes.append(f"Averaged the rows of each condition, which made {counted(repeats, 'row')} fewer.")
        covariates = _one_context(covariates, [train.obs, truth.obs, listed], rows.notes)
        if "id" in listed.columns:
            raise BenchmarkError("A rowwise benchmark numbers its rows in a column 'id'. Rename the file's own.")
        listed.insert(0, "id", range(len(listed)))
    separator = choices.combinations
    return Dataset(
        rows.kind, covariates, perturbation, rows.control, separator, train, truth, listed, signed, rows.notes
    )


def _refuse_clashes(choices: Choices) -> None:
    if choices.split_column and (choices.split or choices.test_in):
        raise BenchmarkError("--split-column takes the place of --split and --test-in. Pass one or the other.")
    if choices.test_values and not choices.split_column:
        raise BenchmarkError("--test-value needs --split-column.")
    if choices.test_in and choices.split not in (None, Task.TRANSFER):
        raise BenchmarkError("--test-in belongs to --split transfer.")
    if not 0 < choices.fraction < 1:
        raise BenchmarkError(f"--fraction must lie between 0 and 1, not {choices.fraction:g}.")


def _clean_values(path: Path, layer: str, rows: Labelled, choices: Choices) -> tuple[Values, list[str], bool]:
    matrix, genes = source.read_values(path, layer)
    scale = values.scale_of(matrix)
    normalise, sentence = values.should_normalise(scale, choices.normalise)
    rows.notes += [
        f"The values come from {layer if layer in ('X', 'raw') else f'the layer {quoted(layer)}'}.",
        sentence,
    ]
    if normalise:
        rows.drop(values.totals(matrix)[rows.frame.index] == 0, "with no counts")
        values.normalise_in_place(matrix)
    return matrix, genes, scale == "signed"


def _drop_copies(rows: Labelled, prints: list[bytes | None]) -> None:
    """A control cell that is there twice could otherwise land on both sides."""
    copies = rows.frame.assign(**{"\0": [prints[place] or place for place in rows.frame.index]}).duplicated()
    rows.drop(copies, "with the same labels and values as an earlier one")


def _refuse_shared_rows(rows: Labelled, hidden: np.ndarray, prints: list[bytes | None]) -> None:
    public = {prints[place] for place in rows.frame.index[~hidden]} - {None}
    secret = rows.frame[hidden]
    if both := [tuple(secret.loc[place]) for place in secret.index if prints[place] in public]:
        raise BenchmarkError(
            f"The split leaks: the values of {counted(len(both), 'hidden row')} are also public under another label: "
            f"{named(set(both))}. Give each cell one row, with a combination written as A+B."
        )


def _listed(rows: Labelled, obs: pd.DataFrame, test: set[Condition], choices: Choices) -> pd.DataFrame:
    labels = list(rows.frame.columns)
    extra = {name: texts(obs[name]) for name in choices.describe if name not in labels}
    listed = rows.frame.assign(**extra)[[label in test for label in rows.labels()]].drop_duplicates()
    for name in extra:
        if listed[[*labels, name]].drop_duplicates().duplicated(labels).any():
            raise BenchmarkError(f"{quoted(name)} varies within a condition, so it cannot describe one. Use --keep.")
    return listed.sort_values(labels).reset_index(drop=True)


def _cells(frame: pd.DataFrame, matrix: Values, genes: list[str]) -> ad.AnnData:
    return ad.AnnData(X=matrix[frame.index.to_numpy()], obs=renumbered(frame), var=pd.DataFrame(index=genes))


def _effects(frame: pd.DataFrame, labels: list[str], matrix: Values, genes: list[str]) -> ad.AnnData:
    """One row for each condition, in order of labels."""
    codes = frame.groupby(labels, sort=True).ngroup().to_numpy()
    shape = (codes.max() + 1, matrix.shape[0])
    means = sparse.csr_matrix((1 / np.bincount(codes)[codes], (codes, frame.index)), shape=shape) @ matrix
    effects = (means.toarray() if sparse.issparse(means) else means).astype(matrix.dtype)
    obs = renumbered(frame.drop_duplicates(labels).sort_values(labels))
    return ad.AnnData(layers={LAYER: effects}, obs=obs, var=pd.DataFrame(index=genes))


def _one_context(covariates: list[str], frames: list[pd.DataFrame], notes: list[str]) -> list[str]:
    if len(covariates) < 2:
        return covariates
    context = "_".join(covariates)
    for frame in frames:
        frame[context] = [" / ".join(row) for row in frame[covariates].itertuples(index=False)]
    notes.append(f"The covariates are joined in the column {quoted(context)}.")
    return [context]


def renumbered(frame: pd.DataFrame) -> pd.DataFrame:
    """Unused categories go too: they would name what the other side holds."""
    frame = frame.set_axis([str(number) for number in range(len(frame))])
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    return frame
