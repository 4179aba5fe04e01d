"""From a lab's file to a benchmark's training data and key. Nothing is carried over unless it is named here."""

from dataclasses import dataclass, replace
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

from shoal.authoring.making import columns, doses, kinds, labelling, public_and_key, replicates, source, values
from shoal.authoring.making.choices import Choices, Task
from shoal.authoring.making.genes import Genes
from shoal.authoring.making.kinds.base import BaseMaker, Ceiling
from shoal.authoring.making.labelling import Labelled
from shoal.authoring.making.source import Values, texts
from shoal.authoring.making.splitting import Condition, named
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles import targets
from verifiers.kinds.profiles.scale import Scale
from verifiers.matching.perturbations import parts
from verifiers.text import counted, joined, quoted, some_quoted


@dataclass(frozen=True)
class Dataset:
    maker: BaseMaker
    covariates: list[str]
    perturbation: str
    control: str
    separator: str
    train: ad.AnnData
    truth: ad.AnnData
    rows: pd.DataFrame
    targets: pd.DataFrame
    ceiling: Ceiling
    signed: bool
    notes: list[str]


def build(path: Path, choices: Choices) -> Dataset:
    """Raises Undecided for a choice that the file leaves open, and BenchmarkError."""
    _refuse_clashes(choices)
    obs = source.read_obs(path)
    layer = source.choose_layer(path, choices.layer)
    for option in ("keep", "describe", "apart", "pool"):
        for name in getattr(choices, option):
            columns.require(obs, name, option, f"--{option}")
    if choices.replicate is not None:
        columns.require(obs, choices.replicate, "replicate", "--replicate")
        choices = replace(choices, pool=list(dict.fromkeys([*choices.pool, choices.replicate])))
    notes: list[str] = []
    genes = Genes(source.read_var(path, layer), notes)
    rows = labelling.label(obs, genes, choices, notes)
    choices = replace(choices, combinations=rows.separator)
    genes.learn_targets(rows.frame.iloc[:, -1][~rows.is_control()], obs, choices, notes)
    doses.keep_apart(rows, obs, choices)
    if choices.replicate:
        replicates.learn(rows, obs, choices.replicate)
    maker = kinds.choose(rows, choices)
    maker.require_labels()
    matrix, scale = _clean_values(path, layer, obs, maker)
    prints = values.fingerprints(matrix, _file_labels(rows, obs))
    _drop_copies(rows, prints)
    maker.prepare(matrix, scale)
    test = public_and_key.hidden_conditions(rows, obs, genes, choices)
    hidden = _hidden_rows(maker, test)
    _refuse_shared_rows(rows, hidden, prints)
    if maker.keeps_controls:
        notes.append(f"Half of each tested group's control cells are in the key only (seed {choices.seed}).")
    public, secret = rows.frame[~hidden], rows.frame[hidden]
    places, names = _chosen_genes(genes, matrix, public, choices.genes, notes)
    if len(places) < matrix.shape[1]:
        matrix = matrix[:, places]
    listed = _rows_to_predict(rows, obs, test, choices)
    aims = _targets(maker, genes, set(names), test)
    extra = [name for name in dict.fromkeys([*listed.columns, *choices.keep]) if name not in public.columns]
    kept = joined(["the labels", *map(quoted, extra)])
    notes.append(f"Rows were renumbered. Of the file's annotations, only {kept} were kept.")
    annotations, chosen = obs[extra].reset_index(drop=True), pd.Series(names, index=places)
    train = maker.file(public, annotations, matrix, chosen)
    truth = maker.file(secret, annotations[[]], matrix, chosen)
    ceiling = maker.add_ceiling(truth, secret, matrix, chosen)
    labels = maker.finish(train, truth, listed, ceiling), rows.frame.columns[-1], rows.control, rows.separator
    return Dataset(maker, *labels, train, truth, listed, aims, ceiling, scale == "signed", notes)


def _refuse_clashes(choices: Choices) -> None:
    if choices.split_column and (choices.split or choices.test_in):
        raise BenchmarkError("--split-column takes the place of --split and --test-in. Pass one or the other.")
    if choices.test_values and not choices.split_column:
        raise BenchmarkError("--test-value needs --split-column.")
    if choices.test_in and choices.split not in (None, Task.TRANSFER):
        raise BenchmarkError("--test-in belongs to --split transfer.")
    if not 0 < choices.fraction < 1:
        raise BenchmarkError(f"--fraction must lie between 0 and 1, not {choices.fraction:g}.")
    if choices.targets and choices.no_targets:
        raise BenchmarkError("Pass --targets or --no-targets, not both.")
    if choices.pseudobulk and choices.subtract_controls is False:
        raise BenchmarkError("--pseudobulk subtracts the controls. Drop --no-subtract-controls.")
    if choices.replicate in (*choices.apart, *(choices.covariates or ())):
        raise BenchmarkError(f"{quoted(choices.replicate)} cannot both mark replicates and keep conditions apart.")
    if both := sorted(set(choices.pool) & {*choices.apart, *(choices.covariates or ())}):
        raise BenchmarkError(f"{quoted(both[0])} cannot be both pooled and kept apart.")


def _file_labels(rows: Labelled, obs: pd.DataFrame) -> list[Condition]:
    """For every row of the file, also those that were dropped."""
    return list(zip(*(texts(obs[name]) for name in rows.frame.columns), strict=True))


def _clean_values(path: Path, layer: str, obs: pd.DataFrame, maker: BaseMaker) -> tuple[Values, Scale]:
    """The matrix, and the scale that it is on in the end."""
    rows, matrix = maker.rows, source.read_values(path, layer)
    scale = values.scale_of(matrix, _file_labels(rows, obs))
    normalise, sentence = maker.should_normalise(scale)
    rows.notes += [
        f"The values come from {layer if layer in ('X', 'raw') else f'the layer {quoted(layer)}'}.",
        sentence,
    ]
    if normalise:
        rows.drop(values.totals(matrix)[rows.frame.index] == 0, "with no counts")
        values.normalise_in_place(matrix)
    return matrix, "log" if normalise else scale


def _drop_copies(rows: Labelled, prints: list[bytes | None]) -> None:
    """A control cell that is there twice could otherwise be both public and hidden."""
    copies = rows.frame.assign(**{"\0": [prints[place] or place for place in rows.frame.index]}).duplicated()
    rows.drop(copies, "with the same labels and values as an earlier one")


def _hidden_rows(maker: BaseMaker, test: set[Condition]) -> np.ndarray:
    rows, seed = maker.rows, maker.choices.seed
    if not maker.has_halves:
        return public_and_key.hidden_rows(rows.labels(), test, rows.control, seed)
    controls = replicates.hidden_controls(rows, {condition[:-1] for condition in test}, seed)
    return np.array([label in test for label in rows.labels()]) | np.isin(rows.frame.index, controls)


def _refuse_shared_rows(rows: Labelled, hidden: np.ndarray, prints: list[bytes | None]) -> None:
    public = {prints[place] for place in rows.frame.index[~hidden]} - {None}
    secret = rows.frame[hidden]
    if both := [tuple(secret.loc[place]) for place in secret.index if prints[place] in public]:
        raise BenchmarkError(
            f"The split leaks: the values of {counted(len(both), 'hidden row')} are also public under another label: "
            f"{named(set(both))}. Give each cell one row, with a combination written as A+B."
        )


def _chosen_genes(
    genes: Genes, matrix: Values, public: pd.DataFrame, most: int | None, notes: list[str]
) -> tuple[list[int], list[str]]:
    if not most or most >= len(genes.places):
        return genes.places, genes.names
    best = values.most_variable(matrix[public.index.to_numpy()][:, genes.places], most)
    notes.append(f"Kept the {len(best):,} of {len(genes.places):,} genes that vary most among the public rows.")
    return [genes.places[at] for at in best], [genes.names[at] for at in best]


def _rows_to_predict(rows: Labelled, obs: pd.DataFrame, test: set[Condition], choices: Choices) -> pd.DataFrame:
    labels = list(rows.frame.columns)
    extra = {name: texts(obs[name]) for name in (*choices.describe, *rows.apart) if name not in labels}
    listed = rows.frame.assign(**extra)[[label in test for label in rows.labels()]].drop_duplicates()
    for name in extra:
        if listed[[*labels, name]].drop_duplicates().duplicated(labels).any():
            if name in choices.describe:
                raise BenchmarkError(
                    f"{quoted(name)} varies within a condition, so it cannot describe one. Use --keep."
                )
            # The doses of a combination are written in two orders. The labels have them all the same.
            listed = listed.drop(columns=name).drop_duplicates()
    return listed.sort_values(labels).reset_index(drop=True)


def _targets(maker: BaseMaker, genes: Genes, kept: set[str], test: set[Condition]) -> pd.DataFrame:
    """Those of the public perturbations too, which a holdout hides."""
    rows = maker.rows
    aims = {
        name: kept & set().union(*map(genes.aimed_at_by, {name, *parts(name, rows.separator)}))
        for name in {condition[-1] for condition in rows.conditions()}
    }
    if unscored := sorted(set().union(*(aims[condition[-1]] for condition in test))):
        sentence = maker.unscored_targets.format(genes=counted(len(unscored), "gene"))
        rows.notes.append(f"{sentence}: {some_quoted(unscored)}.")
    pairs = sorted((name, gene) for name, found in aims.items() for gene in found)
    return pd.DataFrame(pairs, columns=list(targets.COLUMNS))
