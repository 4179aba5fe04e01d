"""A simulated screen, as a lab might save it."""

import runpy
import warnings
from functools import cache

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

from shoal.authoring.making.choices import Choices
from shoal.authoring.making.dataset import build
from shoal.authoring.making.writing import make
from verifiers import scoring
from verifiers.benchmark import spec

LABELS = ["ctrl", *"ABCDE", "A+B", "A+C", "B+C", "C+D", "D+E", "A+Z"]


def screen(labels=LABELS, lines=("x", "y"), cells=12):
    rows = [(line, label) for line in lines for label in labels for _ in range(cells)]
    obs = pd.DataFrame(rows, columns=["cell_line", "condition"]).rename(index=lambda number: f"barcode{number}")
    counts = np.random.default_rng(0).poisson(3, (len(obs), 40))
    return ad.AnnData(sparse.csr_matrix(counts), obs=obs, var=pd.DataFrame(index=[f"g{n}" for n in range(40)]))


def saved(data, folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        data.write_h5ad(folder / "lab.h5ad")
    return folder / "lab.h5ad"


def logs(labels, genes=None, cells=10, **columns):
    """Log-normalised cells with an effect for each label. Each of `columns` repeats its values down the rows."""
    generator, genes = np.random.default_rng(0), genes or [f"gene{number}" for number in range(30)]
    profiles = generator.uniform(1, 3, len(genes)) + generator.normal(0, 0.3, (len(labels), len(genes)))
    values = np.abs(generator.normal(profiles.repeat(cells, axis=0), 0.2)).astype(np.float32)
    obs = {name: np.resize(np.array(each), len(values)) for name, each in columns.items()}
    obs = pd.DataFrame({"condition": np.repeat(labels, cells), **obs}).rename(index=str)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ad.AnnData(values, obs=obs, var=pd.DataFrame(index=genes))


def built(data, folder, **choices):
    split = {} if {"split_column", "test_in"} & choices.keys() else {"split": "perturbations"}
    return build(saved(data, folder), Choices(**split | choices))


def names(side):
    return set(side.obs["condition"]) - {"control"}


def everything(made):
    return pd.concat([made.train.obs, made.truth.obs]).astype(str)


def made_folder(data, root, **choices):
    split = {} if "test_in" in choices else {"split": "perturbations"}
    make(saved(data, root), root / "new", Choices(**split | choices))
    return root / "new"


def checked(folder, prediction):
    outputs = folder.parent / "outputs"
    outputs.mkdir(exist_ok=True)
    prediction.write_h5ad(outputs / "prediction.h5ad")
    loaded = spec.load(folder)
    return scoring.score(loaded, folder, outputs, outputs, controls_of(folder)).check


@cache
def controls_of(folder):
    return scoring.measure_controls(spec.load(folder), folder)


def starters(folder, monkeypatch):
    """What the folder's starter predicts."""
    monkeypatch.setenv("SHOAL_DATA", str(folder / "data"))
    monkeypatch.setenv("SHOAL_OUTPUT", str(folder.parent))
    runpy.run_path(str(folder / "starter/run.py"))
    return ad.read_h5ad(folder.parent / "prediction.h5ad")
