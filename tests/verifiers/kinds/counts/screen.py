"""A small simulated screen of raw counts, as a benchmark."""

import numpy as np
import pandas as pd

from tests.verifiers.tiny import HEAD, Benchmark, write_h5ad
from verifiers import scoring
from verifiers.benchmark.spec import load
from verifiers.metrics.of_counts import SIX

GENES = [f"G{number}" for number in range(80)]
COUNTS = f"""{HEAD}
[job]
run = "python run.py"
outputs = ["prediction.h5ad"]

[verifier]
kind = "counts"
truth = "evaluator/truth.h5ad"
perturbation = "guide"
covariates = ["line"]
control = "NT"
"""
PINNED = "[verifier.bounds]\n" + "".join(
    f"{name} = {{ worst = {int(each.better == 'lower')}, best = {int(each.better == 'higher')} }}\n"
    for name, each in SIX.items()
)

_world = np.random.default_rng(0)
RESTING = {line: _world.lognormal(1.5, 0.8, len(GENES)) for line in ("one", "two")}
EFFECTS = {gene: _world.normal(0, 0.8, len(GENES)) * (_world.random(len(GENES)) < 0.5) for gene in GENES}


def cells(guides=GENES[:6], *, lines=("one",), each=30, seed=1, strength=1.0):
    """With twice as many controls as each guide has cells. A guide lowers the gene of its name."""
    obs = pd.DataFrame(
        [(line, guide) for line in lines for guide in ("NT", "NT", *guides)] * each, columns=["line", "guide"]
    )
    effects = {
        guide: sum(np.where(np.array(GENES) == one, -2, EFFECTS[one]) for one in guide.split("+")) for guide in guides
    }
    means = np.array([RESTING[line] * np.exp(strength * effects.get(guide, 0)) for line, guide in obs.to_numpy()])
    generator = np.random.default_rng(seed)
    return generator.poisson(means * generator.lognormal(0, 0.2, (len(obs), 1))).astype(np.float32), obs


def write(path, values, obs, genes=GENES, **options):
    return write_h5ad(path, values, layer="X", obs=obs.to_dict("list"), genes=genes, **options)


class Screen(Benchmark):
    def with_key(self, values, obs, toml=COUNTS + PINNED):
        write(self.key, values, obs)
        return self.configure(toml)

    def scored(self, values, obs, controls=None, **options):
        write(self.prediction, values, obs, **options)
        spec = load(self.folder)
        controls = controls or scoring.measure_controls(spec, self.folder, for_verdicts=True)
        return scoring.score(spec, self.folder, self.outputs, self.scratch, controls)
