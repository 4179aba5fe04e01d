"""A simulated screen of knock-downs, as a cells benchmark that is written by hand.

Each perturbation lowers the gene of its name, and has random effects that nothing predicts.
"""

import numpy as np
import pandas as pd

from tests.support.sums import write
from tests.verifiers.tiny import HEAD, write_h5ad
from verifiers.benchmark.sealing import Sealed

GENES = [f"G{number}" for number in range(120)]
PUBLIC, HIDDEN = GENES[:30], GENES[30:60]
SEALED = Sealed().split(HIDDEN)[1]
CELLS = 8
TARGETS = 'targets = "data/targets.csv"'
RANK = '[[criteria]]\nname = "Tells them apart"\nquantity = "rmse_rank_average"\nat_most = 0.3\n'
CONTROLS = '[[criteria]]\nname = "Beats every baseline"\nquantity = "rmse_average"\nbelow = "controls"\n'
_LEVEL, _SHARED = np.random.default_rng(0).uniform([[1], [-0.3]], [[3], [0.3]], (2, len(GENES)))


def cells(names, seed):
    generator, labels = np.random.default_rng(seed), np.repeat(["control", *names], CELLS)
    effects = np.vstack([0 * _SHARED, _SHARED + generator.normal(0, 0.1, (len(names), len(GENES)))])
    values = np.abs(generator.normal((_LEVEL + effects).repeat(CELLS, axis=0), 0.1))
    values[labels[:, None] == np.array(GENES)] *= 0.1
    return values, labels


def folder(root, verifier="", criteria=CONTROLS + RANK, top="", train='train = "data/train.h5ad"', **options):
    """`score` is the quantity that ranks, and `sealed_times` multiplies the sealed cells."""
    score = options.get("score", "rmse_average")
    toml = f"""{HEAD}{top}
[job]
run = "true"
outputs = ["prediction.h5ad"]

[verifier]
kind = "cells"
score = "{score}"
better = "{"higher" if score.startswith("cosine") else "lower"}"
truth = "evaluator/truth.h5ad"
perturbation = "perturbation"
control = "control"
quantities = ["rmse_average", "rmse_rank_average", "{score}"]
{train}
{verifier}
{criteria}"""
    targets = pd.DataFrame({"perturbation": PUBLIC + HIDDEN, "gene": PUBLIC + HIDDEN}).to_csv(index=False)
    write(root, {"benchmark.toml": toml, "README.md": "Simulated.", "data/targets.csv": targets, "evaluator/.keep": ""})
    for path, (values, labels) in (("data/train.h5ad", cells(PUBLIC, 1)), ("evaluator/truth.h5ad", cells(HIDDEN, 2))):
        values[np.isin(labels, list(SEALED))] *= options.get("sealed_times", 1)
        write_h5ad(root / path, values, layer="X", genes=GENES, obs={"perturbation": labels})
    return root
