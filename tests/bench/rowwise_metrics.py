"""The five row-wise metrics at the official task's size, beside the R scripts of Open Problems."""

import os
import tempfile
from functools import partial

import numpy as np
from scipy import stats
from scipy.spatial import distance

from tests.bench import peers
from verifiers.kinds.rowwise.settings import RESCALED
from verifiers.metrics.quantities import QUANTITIES
from verifiers.metrics.rows import in_blocks

ROWS, GENES = 151, 5317


def per_row(truth, prediction):
    return {name: in_blocks(QUANTITIES[name].metric.function, truth, prediction) for name in RESCALED}


def simulated():
    """Pairs of truth and prediction. Ties make ranking harder, and clipped or rounded values have many."""
    truth, noise = np.random.default_rng(0).normal(size=(2, ROWS, GENES))
    pair = np.array([truth, 0.5 * truth + noise])
    return {"no ties": pair, "clipped and rounded": np.clip(3 * pair, -4, 4).round(2)}


def shoal(truth, prediction):
    return {name: float(values.mean()) for name, values in per_row(truth, prediction).items()}


def scipy_loop(truth, prediction):
    rows = [
        (
            distance.euclidean(*pair) / GENES**0.5,
            distance.cityblock(*pair) / GENES,
            stats.pearsonr(*pair).statistic,
            stats.spearmanr(*pair).statistic,
            1 - distance.cosine(*pair),
        )
        for pair in zip(truth, prediction, strict=True)
    ]
    return dict(zip(RESCALED, np.mean(rows, axis=0), strict=True))


def open_problems(checkout, pair):
    with tempfile.NamedTemporaryFile() as file:
        pair.tofile(file.name)
        rscript = os.environ.get("SHOAL_PEER_RSCRIPT", "Rscript")
        printed = peers.printed_by(rscript, peers.DRIVERS / "openproblems.R", checkout, file.name, ROWS, GENES, 3)
    return peers.Run(peers.named("Open Problems", checkout), **printed)


def main():
    checkout = peers.checkout("SHOAL_PEER_OPENPROBLEMS", "src/metrics/mean_rowwise_error/script.R")
    for title, pair in simulated().items():
        print(f"Five row-wise metrics, {ROWS} × {GENES:,} simulated values, {title}")
        peer = open_problems(checkout, pair) if checkout else peers.timed("scipy loop", partial(scipy_loop, *pair), 3)
        ours = peers.timed("Shoal", partial(shoal, *pair), 51)
        peers.report(ours, peer, tolerance=1e-6, target=checkout and 15)
