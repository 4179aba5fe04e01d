"""Simulated single cells of two cell lines after one or two invented gene activations.

Any activation stresses a cell, and that shared response is larger than each gene's own. So one profile for every
perturbation has a low error, although it says nothing of any. A pair does about what its two genes do, added up.
"""

from itertools import combinations
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

LINES = ("sim-line-1", "sim-line-2")
CONTROL = "control"
TARGETS = 20
PAIRS = {"train": 20, "test": 30}
GENES = 300
CELLS = {"train": 20, "test": 40, "control": 200}

# Standard deviations of log rates.
STRESS = 0.5
OWN_EFFECT = 0.13
INTERACTION = 0.06


def generate(seed: int, *, train: Path, conditions: Path, truth: Path) -> None:
    """Write the three files. The same seed gives the same bytes."""
    rng = np.random.default_rng(seed)
    targets = [f"SIM{number:02}" for number in range(1, TARGETS + 1)]
    every_pair = list(combinations(targets, 2))
    pairs = [every_pair[place] for place in rng.permutation(len(every_pair))[: sum(PAIRS.values())]]
    seen, unseen = sorted(pairs[: PAIRS["train"]]), sorted(pairs[PAIRS["train"] :])

    own = {target: rng.normal(scale=OWN_EFFECT, size=GENES) for target in targets}
    effects: dict[tuple[str, ...], np.ndarray] = {(target,): effect for target, effect in own.items()}
    effects |= {pair: own[pair[0]] + own[pair[1]] + rng.normal(scale=INTERACTION, size=GENES) for pair in pairs}
    resting, stress = rng.normal(0.5, 1, size=(len(LINES), GENES)), rng.normal(scale=STRESS, size=(len(LINES), GENES))

    def write(path: Path, perturbations: list[tuple[str, ...]], cells: int) -> pd.DataFrame:
        labels, rates = [], []
        for place, line in enumerate(LINES):
            labels += [(line, CONTROL)] * CELLS["control"]
            rates += [resting[place]] * CELLS["control"]
            for names in perturbations:
                labels += [(line, "+".join(names))] * cells
                rates += [resting[place] + stress[place] + effects[names]] * cells
        obs = pd.DataFrame(labels, columns=["cell_line", "condition"])
        ad.AnnData(
            _log_normalised(rng.poisson(np.exp(rates))),
            obs=obs.set_axis([f"{path.stem}-{number}" for number in range(len(obs))]),
            var=pd.DataFrame(index=[f"sim-gene-{number:03}" for number in range(1, GENES + 1)]),
        ).write_h5ad(path)
        return obs[obs["condition"] != CONTROL].drop_duplicates()

    write(train, [*((target,) for target in targets), *seen], CELLS["train"])
    write(truth, [*unseen], CELLS["test"]).to_csv(conditions, index=False, lineterminator="\n")


def _log_normalised(counts: NDArray[np.int64]) -> sparse.csr_matrix:
    return sparse.csr_matrix(np.log1p(1000 * counts / counts.sum(axis=1, keepdims=True)), dtype=np.float32)
