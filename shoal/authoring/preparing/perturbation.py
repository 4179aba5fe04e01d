"""Simulated responses of four cell types to invented compounds, in the files of the perturbation prediction task.

A compound switches a few gene programmes up or down. Each cell type expresses a programme through its own genes,
partly shared with the other cell types, and has one response of its own to any treatment. So a compound's rows in T
and NK cells tell which programmes it moves, and the training compounds tell what those do in B and myeloid cells.
"""

from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import log_ndtr

LAYER = "clipped_sign_log10_pval"

CELL_TYPES = ("B cells", "Myeloid cells", "NK cells", "T cells")
HELD_OUT = ("B cells", "Myeloid cells")
SPLITS = {"train": 12, "public_test": 48, "private_test": 60}
COMPOUNDS = sum(SPLITS.values())
GENES = 500
PROGRAMMES = 12

# The share of a programme's variance that all cell types have in common: what copying a compound's rows can recover.
SHARED = 0.42
# Root mean squares, in standard deviations of the measurement noise.
COMPOUND_EFFECT = 1.3
CELL_TYPE_EFFECT = 0.25


def generate(seed: int, *, train: Path, id_map: Path, truth: Path) -> None:
    """Write the three files. The same seed gives the same bytes."""
    rng = np.random.default_rng(seed)
    values = _signed_log10_p(_z_scores(rng)).reshape(-1, GENES)
    rows = _rows(rng)
    hidden = (rows["split"] == "private_test").to_numpy()

    _write(train, rows[~hidden], values[~hidden])
    _write(truth, rows[hidden], values[hidden])
    wanted = rows.loc[hidden, ["sm_name", "cell_type"]].reset_index(drop=True)
    wanted.to_csv(id_map, index_label="id", lineterminator="\n")


def _z_scores(rng: np.random.Generator) -> NDArray[np.float64]:
    """Compounds × cell types × genes."""
    activity = rng.normal(size=(COMPOUNDS, PROGRAMMES))
    potency = rng.uniform(0.5, 1.5, size=(COMPOUNDS, 1))
    activity *= COMPOUND_EFFECT * potency / np.linalg.norm(activity, axis=1, keepdims=True)

    shared = rng.normal(size=(PROGRAMMES, GENES))
    own = rng.normal(size=(len(CELL_TYPES), PROGRAMMES, GENES))
    loadings = np.sqrt(SHARED) * shared + np.sqrt(1 - SHARED) * own

    effect: NDArray[np.float64] = np.einsum("cp,tpg->ctg", activity, loadings)
    any_treatment = rng.normal(scale=CELL_TYPE_EFFECT, size=(len(CELL_TYPES), GENES))
    return effect + any_treatment + rng.normal(size=effect.shape)


def _signed_log10_p(z: NDArray[np.float64]) -> NDArray[np.float32]:
    """−log10 of the two-sided p-value, with the sign of z, clipped to ±4."""
    strength = -(log_ndtr(-np.abs(z)) + np.log(2)) / np.log(10)
    return np.asarray(np.sign(z) * np.minimum(strength, 4), dtype=np.float32)


def _rows(rng: np.random.Generator) -> pd.DataFrame:
    """One row per compound and cell type, in the order of the values."""
    splits = rng.permutation(np.repeat(list(SPLITS), list(SPLITS.values())))
    return pd.DataFrame(
        {
            "cell_type": cell_type,
            "sm_name": f"sim-compound-{number:03}",
            "sm_lincs_id": f"SIM-{number:03}",
            "SMILES": "*",  # The notation's "any atom": these compounds have no structure.
            "split": str(split) if cell_type in HELD_OUT else "train",
            "control": False,
        }
        for number, split in enumerate(splits, start=1)
        for cell_type in CELL_TYPES
    )


def _write(path: Path, rows: pd.DataFrame, values: NDArray[np.float32]) -> None:
    ad.AnnData(
        layers={LAYER: values},
        obs=rows.set_axis((rows["cell_type"] + ", " + rows["sm_name"]).to_numpy()),
        var=pd.DataFrame(index=[f"sim-gene-{number:03}" for number in range(1, GENES + 1)]),
        uns={"dataset_id": "simulated-perturbations"},
    ).write_h5ad(path)
