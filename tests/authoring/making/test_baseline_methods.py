"""The starter's methods give what the server's own baselines of the same names do."""

import runpy
import shutil
import sys

import anndata as ad
import numpy as np
import pytest

from shoal.authoring.making.choices import Kind
from tests.authoring.making import lab

GENES = [f"g{number}" for number in range(30)]
LABELS = ["ctrl", *GENES[:10], *(f"{a}+{b}" for a in GENES[:4] for b in GENES[4:7])]


def effects():
    data = lab.logs(LABELS[1:], GENES, cells=2, cell_line=["x", "y"])
    data.X = data.X - data.X.mean(axis=0)
    return data


def predicted_by(method, folder, monkeypatch):
    shutil.rmtree(folder.parent / "outputs", ignore_errors=True)
    with monkeypatch.context() as job:
        job.setenv("SHOAL_DATA", str(folder / "data"))
        job.setenv("SHOAL_OUTPUT", str(folder.parent))
        job.setattr(sys, "dont_write_bytecode", True)
        for path in (folder / "starter", method):
            job.syspath_prepend(path)
        runpy.run_path(str(method / "run.py"))
    for name in [name for name in sys.modules if name.partition(".")[0] in ("methods", "linear", "additive")]:
        del sys.modules[name]
    return ad.read_h5ad(folder.parent / "prediction.h5ad")


@pytest.mark.parametrize(
    ("kind", "data", "names"),
    [
        ("rowwise", effects, {"zeros", "mean_outcome", "mean_across_celltypes", "mean_across_compounds"}),
        ("cells", lambda: lab.logs(LABELS, GENES, cells=24, cell_line=["x", "y"]), {"no_change", "mean_perturbed"}),
    ],
)
def test_each_scores_as_its_control_does(kind, data, names, tmp_path, monkeypatch):
    folder = lab.made_folder(data(), tmp_path, kind=Kind(kind), split="combinations")
    methods = {path.parent.name: path.parent for path in folder.glob("starter/methods/*/shoal.toml")}
    assert set(methods) == {*names, "additive", "linear"}
    quantity = {"rowwise": "mean_rowwise_rmse", "cells": "rmse_average"}[kind]
    for name, method in methods.items():
        check = lab.checked(folder, predicted_by(method, folder, monkeypatch))
        assert check.problems == []
        assert np.isclose(
            check.quantities[quantity], lab.controls_of(folder).results[name].quantities[quantity], rtol=1e-5
        ), name


def test_those_for_counts_hand_in_valid_cells_and_the_additive_one_knows_its_combinations(tmp_path, monkeypatch):
    generator = np.random.default_rng(0)
    changes = {gene: generator.normal(0, 0.7, 60) for gene in GENES[:10]}
    means = [8 * np.exp(sum((changes.get(each, 0) for each in label.split("+")), np.zeros(60))) for label in LABELS]
    data = lab.logs(LABELS, [f"gene{number}" for number in range(60)], cells=40)
    data.X = generator.poisson(np.repeat(means, 40, axis=0))
    folder = lab.made_folder(data, tmp_path, kind=Kind.COUNTS, split="combinations")
    checks = {
        path.parent.name: lab.checked(folder, predicted_by(path.parent, folder, monkeypatch))
        for path in folder.glob("starter/methods/*/shoal.toml")
    }
    assert {name: each.problems for name, each in checks.items()} == {
        name: [] for name in ("no_change", "mean_perturbed", "additive", "linear")
    }
    assert checks["additive"].quantities["pds_cosine"] > 0.9 > checks["mean_perturbed"].quantities["pds_cosine"]
