"""The six metrics of raw counts beside cell-eval2 0.20.0, each with all the cores."""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench import peers
from tests.bench.screens import write_benchmark
from verifiers.metrics.of_counts import SIX

SIZE = {"perturbations": 20, "cells": 400, "genes": 8000, "controls": 4000}
ROUNDS = 5
# pdex is the engine that the peer prefers on a processor.
PEER = ("cell-eval2==0.20.0", "pdex==0.3.0")


def peer_bin():
    """CELL_EVAL2_VENV names an environment that has it. Otherwise it is installed into one under .cache/."""
    folder = Path(os.environ.get("CELL_EVAL2_VENV") or ".cache/cell-eval2").resolve()
    if not (folder / "bin/cell-eval2").exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, folder], check=True)
        subprocess.run(
            [*uv, "pip", "install", "--compile-bytecode", "--python", folder / "bin/python", *PEER], check=True
        )
    return folder / "bin"


def run(*command):
    """What a fresh process printed, and the time that it and its children took."""
    wall, cpu = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed:\n{done.stdout[-1000:]}{done.stderr[-2000:]}")
    return done.stdout, {"wall": time.perf_counter() - wall, "cpu": sum(os.times()[2:4]) - cpu}


def step(name, folder):
    return json.loads(run(sys.executable, "-m", "tests.bench.counts_check", name, folder)[0])


def typical(name, rounds, values):
    return peers.Run(
        name,
        *(statistics.median(each[what] for each in rounds) for what in ("wall", "cpu")),
        {name: values[name] for name in SIX},
    )


def main():
    print(
        "Raw counts: {perturbations} perturbations × {cells} cells × {genes:,} genes, {controls:,} controls".format(
            **SIZE
        )
    )
    peer = peer_bin()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "benchmark"
        write_benchmark(folder, **SIZE)
        key, prediction = folder / "evaluator/truth.h5ad", folder / "outputs/prediction.h5ad"
        options = "--preset", "vcc2026", "--pert-col", "target_gene", "-o", folder / "peer"
        cold = run(peer / "cell-eval2", "run", "-ar", key, "-ap", prediction, *options)[1]
        with (folder / "peer/agg_results.csv").open() as file:
            means = next(row for row in csv.DictReader(file) if row["statistic"] == "mean")
        theirs = {name: float(means[name]) for name in SIX}
        warm = run(peer / "python", peers.DRIVERS / "cell_eval2_check.py", key, prediction, folder / "cache")[0]

        print("A check, with the key prepared and the imports done on both sides")
        step("prepare", folder)
        checks = [step("check", folder) for _ in range(ROUNDS)]
        ours = typical("Shoal", checks, checks[0]["values"])
        peers.report(
            ours, typical("cell-eval2", [json.loads(warm.splitlines()[-1])], theirs), tolerance=1e-6, target=10
        )

        print("The whole command, from cold")
        verified = [
            run(sys.executable, "-m", "shoal.cli", "verify", folder, prediction, "--json") for _ in range(ROUNDS)
        ]
        ours = typical("shoal verify", [spent for _, spent in verified], json.loads(verified[0][0])["quantities"])
        peers.report(ours, typical("cell-eval2 run", [cold], theirs), tolerance=1e-6, target=7)
