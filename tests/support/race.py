"""A simulated rowwise benchmark with enough units for intervals. A route's job hands in the guess that it commits."""

from unittest import mock

import numpy as np
import pandas as pd

from tests.support.sums import write
from tests.verifiers.tiny import HEAD, write_h5ad
from verifiers.benchmark import spec

GENES = [f"g{number}" for number in range(20)]
ROWS = pd.DataFrame([(cell, f"drug{n:02}") for n in range(40) for cell in "BT"], columns=["cell_type", "sm_name"])
SIGNAL, NOISE, LUCK = np.random.default_rng(0).normal(size=(3, len(ROWS), len(GENES)))
TRUTH = SIGNAL + NOISE


def route(values):
    """A route's files. Its job adds a blank line, so that the output is no committed file."""
    return {"guess.csv": pd.DataFrame(values, columns=GENES).round(6).to_csv(index_label="id")}


def publish(site, top="", verifier="", truth=TRUTH, start=0.2 * SIGNAL):
    folder = site.folder / "race"
    toml = f"""{HEAD}{top}
[job]
run = "sh run.sh"
outputs = ["prediction.csv"]

[verifier]
kind = "rowwise"
score = "mean_rowwise_rmse"
better = "lower"
truth = "evaluator/truth.h5ad"
train = "data/train.h5ad"
rows = "data/rows.csv"
layer = "X"
context = "cell_type"
perturbation = "sm_name"
{verifier}
"""
    files = {
        "benchmark.toml": toml,
        "README.md": "Simulated.",
        "data/rows.csv": ROWS.to_csv(index_label="id"),
        "evaluator/.keep": "",
        "starter/run.sh": '(cat guess.csv; echo) > "$SHOAL_OUTPUT/prediction.csv"\n',
        "starter/guess.csv": route(start)["guess.csv"],
    }
    write(folder, files)
    write_h5ad(folder / "evaluator/truth.h5ad", truth, layer="X", genes=GENES)
    if not (folder / "data/train.h5ad").exists():
        write_h5ad(
            folder / "data/train.h5ad", LUCK, layer="X", genes=GENES, obs=ROWS.assign(cell_type="NK").to_dict("list")
        )
    site.publish(folder)
    site.work()
    return site


def publish_before_sealing(site, **options):
    """As a release did before sealing was the default: all units are open, and all figures exact."""
    parse = spec.parse

    def as_stored(raw):
        parsed = parse(raw)
        return parsed.model_copy(update={"verifier": parsed.verifier.model_copy(update={"sealed": None})})

    with mock.patch.object(spec, "parse", as_stored):
        return publish(site, **options)
