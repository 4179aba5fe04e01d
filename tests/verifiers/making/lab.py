"""A simulated screen, as a lab might save it."""

import warnings

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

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
