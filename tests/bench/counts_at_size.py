"""One context of the Virtual Cell Challenge's size, simulated: memory and time as the cells grow."""

import tempfile
from pathlib import Path

from tests.bench.counts_peer import step
from tests.bench.screens import write_benchmark

PERTURBATIONS = (75, 150, 300)
SIZE = {"cells": 400, "genes": 18_533, "controls": 18_400}


def main():
    print(
        "Raw counts from disk: perturbations of {cells} cells × {genes:,} genes, {controls:,} controls".format(**SIZE)
    )
    for perturbations in PERTURBATIONS:
        with tempfile.TemporaryDirectory() as scratch:
            write_benchmark(folder := Path(scratch) / "benchmark", perturbations=perturbations, **SIZE)
            prepared, checked = step("prepare", folder), step("check", folder)
        print(
            f"  {perturbations:>3}: a check {checked['wall']:5.1f} s wall, {checked['cpu']:5.1f} s CPU, "
            f"{1e6 * checked['cpu'] / perturbations / SIZE['cells']:.0f} µs a cell, {checked['peak'] / 1e9:.2f} GB; "
            f"preparing the key {prepared['wall']:5.1f} s wall, {prepared['peak'] / 1e9:.2f} GB  (target: under 2 GB)",
            flush=True,
        )
