"""Agreement with each metric's source, on a small simulated screen. docs/author/metrics.md says what was run."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.verifiers.kinds.test_cells import CELLS, OF_PROFILES, Cells, write

GENES = [f"g{number:03}" for number in range(120)]
OBS = pd.DataFrame({"line": "one", "guide": ["NT", *"ABCDE"] * 12})
EXPECTED = {
    "centred_pearson": 0.48212242,
    "centroid_accuracy": 0.85,
    "weighted_mse": 0.3504524,
    "weighted_r2": 0.4410568,
    "top_recall": 0.508,
    # geomloss takes a cell's distance from itself as 1e-4, and there are 12 cells.
    "energy_distance": 1.65043026 + 1e-4 / 12,
    "rmse_var": 0.26914914,
    "rmse_logp": 5.18577676,
}


def cells(seed, strength):
    """Log-normalised. Weak effects are partly those of another guide."""
    rates = np.random.RandomState(0).lognormal(sigma=0.6, size=(6, len(GENES)))
    rates = rates**strength * np.roll(rates, 1, axis=0) ** (1 - strength)
    return np.log1p(1.5 * np.random.RandomState(seed).poisson(np.tile(3 * rates, (12, 1))))


def test_a_check_has_the_values_that_the_sources_give(tmp_path):
    screen, guess, is_control = Cells(tmp_path), cells(2, 0.5), (OBS["guide"] == "NT").to_numpy()
    write(screen.key, cells(1, 1), OBS, genes=GENES)
    write(screen.folder / "data/train.h5ad", guess[is_control], OBS[is_control], genes=GENES)
    toml = CELLS.replace(json.dumps(OF_PROFILES), json.dumps(["rmse_average", *EXPECTED]))
    found = screen.configure(toml + 'train = "data/train.h5ad"\norigin = "train"').check(guess, OBS, genes=GENES)
    assert {name: found.quantities[name] for name in EXPECTED} == pytest.approx(EXPECTED, abs=1e-6)
