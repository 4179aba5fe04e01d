"""Simulated benchmarks with enough units to seal a part of."""

import numpy as np
import pandas as pd

from tests.verifiers.kinds.gate import Gate
from tests.verifiers.tiny import GENES, ROWWISE, Benchmark, write_h5ad
from verifiers import scoring
from verifiers.benchmark.sealing import Sealed
from verifiers.benchmark.spec import load
from verifiers.confirmation import passes


class Race(Benchmark):
    """Of the kind rowwise, with each drug in two cell types."""

    def build(self, drugs=40, extra="", top=""):
        names = np.repeat([f"drug{number:02}" for number in range(drugs)], 2)
        self.rows = pd.DataFrame({"sm_name": names, "cell_type": ["B cells", "Myeloid cells"] * drugs})
        self.truth, self.noise = np.random.default_rng(0).normal(size=(2, 2 * drugs, len(GENES)))
        self.train_on()
        return self.configure(top + ROWWISE + extra).set_key(self.truth)

    def set_key(self, truth):
        self.rows.to_csv(self.folder / "data/id_map.csv", index_label="id")
        write_h5ad(self.key, truth, layer="effect", obs=self.rows.to_dict("list"))
        return self

    @property
    def is_open(self):
        return self.rows["sm_name"].isin(Sealed().graded(self.rows["sm_name"])).to_numpy()[:, None]

    def scored(self, values):
        write_h5ad(self.prediction, values)
        return self.score()

    def over_seeds(self, *runs):
        for number, values in enumerate(runs, 1):
            (self.outputs / f"seed-{number}").mkdir(exist_ok=True)
            write_h5ad(self.outputs / f"seed-{number}/prediction.h5ad", values)
        return over_seeds(self, len(runs))


def over_seeds(benchmark, seeds):
    folder = benchmark.folder
    return scoring.score(load(folder), folder, benchmark.outputs, benchmark.scratch, benchmark.controls(), seeds=seeds)


def verified(benchmark):
    """As `shoal verify` would."""
    return passes.on_a_fresh_budget(load(benchmark.folder), benchmark.score(), benchmark.controls()).check


FEATURES = pd.DataFrame({"feature": [f"f{number}" for number in range(200)], "planted": [1, 0, 0, 0] * 50})
IS_SEALED = FEATURES["feature"].map(Sealed().lot) < 0.5


def wide_gate(root, endpoint="auroc", key=FEATURES, **options):
    options = {"value": "score", "target": "planted"} | options
    given = {name: value for name, value in options.items() if value is not None}
    return Gate(root).measure(endpoint, key=key.to_csv(index=False), **given)
