"""The ceiling's halves, on simulated cells."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from tests.verifiers.tiny import HEAD
from verifiers import scoring
from verifiers.benchmark import spec
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles import halving

ROWS = [(name, batch) for name in ("ctrl", "A") for batch in "1234"] + [("B", "x"), ("B", "y"), ("C", "1"), ("C", "1")]


def halves_of(rows, seed=0):
    labels = [(name,) for name, _ in rows]
    return halving.by_replicate(labels, [batch for _, batch in rows], "ctrl", seed).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_a_replicate_is_in_the_half_of_its_controls_whatever_the_other_conditions(seed):
    halves = halves_of(ROWS, seed)
    assert halves[:4] == halves[4:8]
    assert (sorted(halves[:4]), sorted(halves[8:10]), halves[10:]) == ([0, 0, 1, 1], [0, 1], [halving.UNDIVIDED] * 2)
    assert halves_of(ROWS[:4] + ROWS[8:10], seed) == halves[:4] + halves[8:10]


def test_two_replicates_are_parted_even_if_their_controls_are_not():
    pair = [("D", batch) for (_, batch), half in zip(ROWS[:4], halves_of(ROWS), strict=False) if half == 0]
    assert sorted(halves_of(ROWS + pair)[-2:]) == [0, 1]


KINDS = {
    "cells": ('score = "rmse_average"\nbetter = "lower"\nquantities = ["rmse_average"]', "rmse_average"),
    "counts": ("", "expr_mse_unbiased_capped_norm"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_guides_that_disagree_lower_a_ceiling_that_follows_them(tmp_path, kind):
    generator, (keys, error) = np.random.default_rng(0), KINDS[kind]
    obs = pd.DataFrame([(name, guide) for name in "0ABCD" for _ in range(20) for guide in "1122"], columns=["p", "g"])
    effects = generator.normal(0, 0.8, (5, 1, 30)) + generator.normal(0, 0.4, (5, 2, 30))
    effects[0] = 0
    counts = generator.poisson(30 * np.exp(effects[obs["p"].factorize()[0], obs["g"].factorize()[0]]))
    (tmp_path / "evaluator").mkdir()
    values = counts if kind == "counts" else np.log1p(counts)
    ad.AnnData(values, obs=obs.rename(index=str)).write_h5ad(tmp_path / "evaluator/key.h5ad")

    def ceiling(extra=""):
        (tmp_path / "benchmark.toml").write_text(
            f'{HEAD}[job]\nrun = "true"\noutputs = ["prediction.h5ad"]\n[verifier]\nkind = "{kind}"\n{keys}\n'
            f'truth = "evaluator/key.h5ad"\nperturbation = "p"\ncontrol = "0"\n{extra}'
        )
        return scoring.measure_controls(spec.load(tmp_path), tmp_path).results["replicate"]

    by_guide = ceiling('replicate = "g"')
    assert by_guide.quantities[error] > 3 * abs(ceiling().quantities[error])
    assert "divided by g" in by_guide.note
    with pytest.raises(BenchmarkError, match="has no column 'batch', which replicate names"):
        ceiling('replicate = "batch"')
