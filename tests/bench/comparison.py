"""What an interval and a comparison with main add to a check."""

import statistics
import time

import numpy as np

from tests.bench.rowwise_metrics import per_row
from tests.verifiers.tiny import spec_of
from verifiers.kinds.rowwise.settings import RESCALED
from verifiers.results import compare
from verifiers.results.check import Bounds, Units

GENES = 5317


def seconds(work):
    times = []
    for _ in range(9):
        compare._all_weights.cache_clear()
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return statistics.median(times)


def measure(count):
    generator, spec = np.random.default_rng(0), spec_of()
    truth, *guesses = generator.normal(size=(3, 2 * count, GENES))
    names, bounds = (
        [f"u{row // 2}" for row in range(2 * count)],
        dict.fromkeys(RESCALED, Bounds(worst=0, best=2)),
    )
    route, main = (
        Units(perturbations=names, values={k: v.tolist() for k, v in per_row(truth, each).items()}, bounds=bounds)
        for each in guesses
    )
    scoring = seconds(lambda: per_row(truth, guesses[0]))
    added = seconds(lambda: compare.interval(spec, route)) + seconds(lambda: compare.versus(spec, route, main))
    print(f"  {count:5,} units  {added:.3f} s  ({added / scoring:.2f} of the five metrics' time; target: under 0.1 s)")


def main():
    print(f"The interval and the comparison with main, in CPU time, for two rows of {GENES:,} genes in each unit")
    for count in (76, 500):
        measure(count)
