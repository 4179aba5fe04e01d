"""Simulated cells, and the benchmark that both benches of the cells kind score them on."""

import numpy as np

GENES = 2000
QUANTITIES = ["rmse_average", "rmse_rank_average", "cosine_logfc", "cosine_rank_logfc"]
BENCHMARK = f"""
slug = "simulated-cells"
title = "Simulated cells"
summary = "Simulated."

[job]
run = "true"
outputs = ["prediction.h5ad"]

[verifier]
kind = "cells"
score = "rmse_average"
better = "lower"
truth = "evaluator/truth.h5ad"
perturbation = "condition"
covariates = ["cell_type"]
control = "control"
quantities = {QUANTITIES}
"""


def conditions(perturbations):
    return np.array(["control", *(f"P{number}" for number in range(perturbations))])


def effects(perturbations):
    """A factor for each condition and gene. They are faint, so that the ranks are neither 0 nor chance."""
    factors = np.random.default_rng(0).lognormal(sigma=0.04, size=(perturbations + 1, GENES))
    factors[0] = 1
    return factors
