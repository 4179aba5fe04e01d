"""RMSE, cosine and their ranks for cells in memory, beside PerturBench."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import distance

from tests.bench import cells, peers
from verifiers.benchmark.spec import parse
from verifiers.kinds.cells.key import read_parts
from verifiers.kinds.cells.kind import grade
from verifiers.kinds.cells.prediction import read_prediction
from verifiers.readers.matrix import DENSE_VALUES, Block, Source
from verifiers.results.check import Controls

PERTURBATIONS, CELLS = 200, 20


def simulated():
    """Each cell's label, and the dense float32 truth and prediction, in shuffled order."""
    generator = np.random.default_rng(1)
    slots = generator.permutation(np.repeat(np.arange(PERTURBATIONS + 1), CELLS))
    rates = generator.gamma(2, size=cells.GENES) * cells.effects(PERTURBATIONS)[slots]
    truth, prediction = (np.log1p(generator.poisson(rates)).astype(np.float32) for _ in range(2))
    return cells.conditions(PERTURBATIONS)[slots], truth, prediction


def source(labels, values):
    def blocks():
        step = DENSE_VALUES // cells.GENES
        for start in range(0, len(values), step):
            rows = slice(start, min(start + step, len(values)))
            yield Block(rows, slice(0, cells.GENES), values[rows].astype(np.float64))

    columns = {"cell_type": ["simulated"] * len(labels), "condition": labels.tolist()}
    genes, index = ([f"{letter}{n}" for n in range(size)] for letter, size in (("G", cells.GENES), ("c", len(labels))))
    return Source("cells", genes, index, columns, (), blocks)


def shoal(spec, truth, prediction):
    (key,) = read_parts([spec.verifier], Path(), truth, list(zip(*truth.columns.values(), strict=True)))
    usual = key.profiles.averages.findings.rows
    (profiles,), _ = read_prediction(spec.verifier, prediction, [key.conditions], key.all_genes, key.places, usual)
    return dict(grade(spec, key, profiles, prediction.name, [], Controls()).check.quantities)


def scipy_loop(labels, truth, prediction):
    names = cells.conditions(PERTURBATIONS)
    means = np.array(
        [[each[labels == name].mean(axis=0, dtype=float) for name in names] for each in (truth, prediction)]
    )
    changes = np.log2(means[:, 1:] + 0.1) - np.log2(means[:, :1] + 0.1)
    errors, angles = (
        np.array([[misfit(observed, predicted) for predicted in profiles[1]] for observed in profiles[0]])
        for misfit, profiles in ((distance.euclidean, means[:, 1:]), (distance.cosine, changes))
    )
    return {
        "rmse_average": errors.diagonal().mean() / cells.GENES**0.5,
        "rmse_rank_average": (errors < errors.diagonal()[:, None]).mean(),
        "cosine_logfc": 1 - angles.diagonal().mean(),
        "cosine_rank_logfc": (angles < angles.diagonal()[:, None]).mean(),
    }


def perturbench(checkout, labels, truth, prediction):
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, labels=labels, truth=truth, prediction=prediction)
        python = os.environ.get("SHOAL_PEER_PYTHON", sys.executable)
        printed = peers.printed_by(python, peers.DRIVERS / "perturbench_evaluation.py", checkout, file.name)
    return peers.Run(peers.named("PerturBench", checkout), **printed)


def main():
    checkout = peers.checkout("SHOAL_PEER_PERTURBENCH", "src/perturbench/analysis/benchmarks/evaluation.py")
    print(f"RMSE, cosine and their ranks, {PERTURBATIONS} perturbations × {CELLS} cells × {cells.GENES:,} genes")
    labels, *pair = data = simulated()
    peer = perturbench(checkout, *data) if checkout else peers.timed("scipy loop", partial(scipy_loop, *data), 3)
    spec = parse(cells.BENCHMARK.encode()).on_the_whole_key()
    ours = peers.timed("Shoal", partial(shoal, spec, *(source(labels, values) for values in pair)), 75)
    # PerturBench works in float32, where a near tie may fall the other way and move a mean rank by 1 / 200².
    peers.report(ours, peer, tolerance=1e-4 if checkout else 1e-9, target=checkout and 250)
