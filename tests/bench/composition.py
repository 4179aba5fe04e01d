"""`shoal analyse composition` beside the replay of its source, each as a whole process."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.bench import peers

VARIABLE, REPLAY = "SHOAL_PEER_COMPOSITION", "scripts/run_benchmark_composition.py"
# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10))
"""


def measured(*command):
    """Seconds on the clock, seconds of CPU, and peak memory in MiB."""
    start, environment = time.perf_counter(), os.environ | peers.ONE_THREAD
    printed = subprocess.check_output([sys.executable, "-c", _MEASURE, *map(str, command)], env=environment)
    return time.perf_counter() - start, *map(float, printed.split())


def shoal(out, *options):
    command = Path(sys.executable).with_name("shoal"), "analyse", "composition", "--out", out, *options
    return np.median([measured(*command) for _ in range(3)], axis=0)


def numbers(folder, names):
    found = {}
    for name in names:
        with (folder / name).open(newline="") as file:
            for line, row in enumerate(csv.reader(file, delimiter="\t")):
                for place, cell in enumerate(row):
                    if cell.lstrip("-")[:1].isdigit() and "," not in cell:
                        found[f"{name}:{line}:{place}"] = float(cell)
    return found


def alone(folder):
    print(f"Composition, 6 models × 46 simulated conditions, one metric. {VARIABLE} is not set, so there is no peer.")
    values = np.ndenumerate(np.random.default_rng(0).normal(size=(6, 46)))
    (folder / "scores.csv").write_text("model,condition,value\n" + "".join(f"m{m},c{c},{v}\n" for (m, c), v in values))
    (folder / "arms.csv").write_text("condition,arm\n" + "".join(f"c{c},{'ab'[c % 2]}\n" for c in range(46)))
    files = "--scores", folder / "scores.csv", "--regimes", folder / "arms.csv"
    wall, cpu, memory = shoal(folder / "ours", *files, "--better", "lower")
    print(f"  {'Shoal':<24}{wall:8.3f} s wall {cpu:8.3f} s CPU {memory:6.0f} MiB")


def beside(source, folder):
    print("Composition, the eleven tables of 6 models × 46 conditions × 2 metrics")
    data, policy = source / "data/norman", source / "configs/benchmark_composition_policy_v1.json"
    files = "--scores", data / "condition_metrics.tsv", "--regimes", data / "regime_manifest.csv", "--policy", policy
    *ours, our_memory = shoal(folder / "ours", *files)
    replay = sys.executable, source / REPLAY, "--repository-root", source, "--output-dir", folder / "theirs"
    *theirs, their_memory = measured(*replay)
    names = [path.name for path in (folder / "ours").glob("*.tsv")]
    peers.report(
        peers.Run("Shoal", *ours, numbers(folder / "ours", names)),
        peers.Run(peers.named("The replay", source), *theirs, numbers(folder / "theirs", names)),
        tolerance=1e-9,
        target=20,
    )
    print(f"  peak memory: {our_memory:.0f} MiB against {their_memory:.0f} MiB")


def main():
    with tempfile.TemporaryDirectory() as folder:
        if os.environ.get(VARIABLE):
            beside(peers.checkout(VARIABLE, REPLAY), Path(folder))
        else:
            alone(Path(folder))
