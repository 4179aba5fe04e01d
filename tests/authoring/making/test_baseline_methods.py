"""The starter's methods give what the server's own baselines of the same names do."""

import runpy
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
        found = lab.checked(folder, predicted_by(method, folder, monkeypatch)).quantities[quantity]
        assert np.isclose(found, lab.controls_of(folder).results[name].quantities[quantity], rtol=1e-5), name
