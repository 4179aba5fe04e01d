"""How the shipped gate's arms fare over many seeds: python -m tests.bench.planted_seeds SEEDS [TABLE]."""

import os
import runpy
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from shoal.authoring.calibration import deciding, measuring
from shoal.authoring.calibration.report import Finding
from shoal.authoring.preparing import prepare
from tests.authoring.preparing.stand_ins import unprepared
from verifiers import scoring
from verifiers.benchmark.spec import load
from verifiers.confirmation import passes


def calibrated(seed, parent, table=None):
    """The calibration of a new copy, and each arm's verdict under the shipped threshold. Arms run in this process."""
    folder = unprepared("planted-morphology", parent)
    (folder / "evaluator/seed.txt").write_text(str(seed))
    prepare(folder, source=table)
    spec, arms, verdicts = load(folder), {}, []
    targets, controls = deciding.targets_of(spec), scoring.measure_controls(spec, folder)
    for arm in spec.arms:
        argv, places = arm.run.split()[1:], {"SHOAL_DATA": str(folder / "data"), "SHOAL_OUTPUT": str(parent)}
        with patch.object(sys, "argv", argv), patch.dict(os.environ, places):
            runpy.run_path(str(folder / arm.code / argv[0]))
        scored = scoring.score(spec, folder, parent, parent / "scratch", controls)
        (arms[arm.name],) = measuring.of_answer(spec, folder, parent, scored, targets)
        verdicts.append(passes.on_a_fresh_budget(spec, scored, controls).check.verdict)
    (chance,) = measuring.of_chance(spec, folder, parent, scored, controls, targets)
    return deciding.decide(spec.arms, spec.criteria, [Finding(target=targets[0], arms=arms, chance=chance)]), verdicts


def main(seeds, table=None):
    results = []
    for seed in range(int(seeds)):
        with tempfile.TemporaryDirectory() as parent:
            results.append(calibrated(seed, Path(parent), table))
    print("Seeds with a gap:", sum(found.gap for found, _ in results), "of", seeds)
    for place, arm in enumerate(results[0][0].arms):
        each = [found.findings[0].arms[arm.name] for found, _ in results]
        values, passed = [one.value for one in each], sum(verdicts[place] == "passed" for _, verdicts in results)
        ends = f"intervals within {min(one.low for one in each):.3f} to {max(one.high for one in each):.3f}"
        print(f"{arm.name}: {min(values):.3f} to {max(values):.3f}, {ends}, passed on {passed}")


if __name__ == "__main__":
    main(*sys.argv[1:])
