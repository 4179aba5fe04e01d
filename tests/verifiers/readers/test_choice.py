"""Which matrix of a file is the prediction, and which way it lies."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.verifiers.tiny import GENES, GUESS
from verifiers.errors import Unreadable
from verifiers.readers.matrices import read_matrix
from verifiers.readers.matrix import Wanted

OTHER = GUESS[::-1]
SQUARE = pd.DataFrame(GUESS[:5], index=GENES, columns=GENES)
WITH_CONTROL = pd.DataFrame(GUESS, index=[*GENES, "control"], columns=GENES)


@pytest.fixture
def read(tmp_path):
    def read(content, column="target", rows=GENES):
        if isinstance(content, str):
            (tmp_path / "p").write_text(content)
        else:
            content.write_h5ad(tmp_path / "p")
        return read_matrix(tmp_path / "p", "p", Wanted.prediction([column], GENES, rows, 1000))

    return read


def holding(**matrices):
    return anndata.AnnData(obs=pd.DataFrame(index=list("uvwxyz")), var=pd.DataFrame(index=GENES), **matrices)


@pytest.mark.parametrize(
    "matrices",
    [
        {"layers": {"effect": GUESS}},
        {"X": OTHER, "layers": {"prediction": GUESS, "input": OTHER}, "obsm": {"input": OTHER}},
        {"X": GUESS, "layers": {"copy": sparse.csc_matrix(GUESS, dtype="float32")}, "obsm": {"copy": GUESS}},
        {"X": GUESS, "layers": {"counts": abs(OTHER).round()}, "obsm": {"X_pca": OTHER, "latent": OTHER[:, :3]}},
    ],
)
def test_the_only_matrix_that_can_be_the_prediction_is_read(read, matrices):
    assert read(holding(**matrices)).values.tolist() == GUESS.tolist()


@pytest.mark.parametrize(
    ("matrices", "message"),
    [
        ({"X": OTHER, "layers": {"effect": GUESS}}, "has X and layer 'effect', and nothing says which"),
        ({"layers": {"a": OTHER, "b": GUESS}}, "has layer 'a' and layer 'b'"),
        ({"X": OTHER, "layers": {"predicted_counts": abs(GUESS).round()}}, "layer 'predicted_counts'"),
        ({"X": OTHER, "obsm": {"model": sparse.csr_matrix(GUESS)}}, "obsm['model']"),
        ({"X": OTHER, "obsm": {"model": pd.DataFrame(GUESS, index=list("uvwxyz"), columns=GENES)}}, "obsm['model']"),
        ({"X": OTHER, "varm": {"model": GUESS.T}}, "varm['model']"),
        ({"X": OTHER, "uns": {"model": GUESS}}, "uns['model']"),
        ({"obsm": {"model": GUESS}}, "Values in obsm['model'] are not read"),
    ],
)
def test_two_matrices_that_differ_are_refused_by_name(read, matrices, message):
    with pytest.raises(Unreadable) as refusal:
        read(holding(**matrices))
    assert message in str(refusal.value)


@pytest.mark.parametrize("twin", ["{}_pred", "pred_{}", "{}.1"])
def test_a_table_with_two_values_for_every_gene_is_refused(read, twin):
    table = pd.concat([WITH_CONTROL, WITH_CONTROL.rename(columns=twin.format)], axis=1)
    with pytest.raises(Unreadable, match="two values for every gene"):
        read(table.to_csv(index_label="target"))


@pytest.mark.parametrize(
    "content",
    [
        SQUARE.T.to_csv(index_label="gene"),
        SQUARE.to_csv(),
        SQUARE.reset_index(names="target").T.to_csv(),
        anndata.AnnData(SQUARE.T),
        WITH_CONTROL.T.to_csv(),
    ],
    ids=["corner says gene", "no corner", "a row of labels", "h5ad", "an extra gene or row"],
)
def test_a_matrix_that_fits_both_ways_is_refused(read, content):
    with pytest.raises(Unreadable, match=r"could lie either way.*under 'target'"):
        read(content)


def test_a_column_of_symbols_in_var_does_not_turn_a_matrix(read):
    with pytest.raises(Unreadable, match="could lie either way"):
        read(anndata.AnnData(SQUARE, var=pd.DataFrame({"gene": GENES}, index=GENES)), column="gene")


LABELLED = anndata.AnnData(SQUARE, obs=pd.DataFrame({"target": GENES}, index=GENES))
BY_ENSEMBL = anndata.AnnData(GUESS[:5], obs=LABELLED.obs, var=pd.DataFrame({"symbol": GENES}, index=list("abcde")))
TWICE = pd.concat([SQUARE, SQUARE])


@pytest.mark.parametrize(
    ("content", "rows", "expected"),
    [
        (SQUARE.to_csv(index_label="target"), GENES, SQUARE),
        (LABELLED, GENES, SQUARE),
        (LABELLED.T, GENES, SQUARE),
        (BY_ENSEMBL, GENES, SQUARE),
        (WITH_CONTROL.to_csv(), WITH_CONTROL.index, WITH_CONTROL),
        (WITH_CONTROL.T.to_csv(), WITH_CONTROL.index, WITH_CONTROL),
        (SQUARE[:4].T.to_csv(), GENES[:4], SQUARE[:4]),
        (TWICE.T.to_csv(), GENES, TWICE),
    ],
    ids=["corner", "obs", "var", "symbols", "control", "control across", "fewer rows", "cells across"],
)
def test_labels_or_the_rows_that_are_wanted_tell_which_way_it_lies(read, content, rows, expected):
    np.testing.assert_allclose(read(content, rows=list(rows)).values, expected)
