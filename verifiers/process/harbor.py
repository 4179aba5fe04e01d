"""What an exported task's test.sh runs: Shoal's own check of the files that an agent left."""

import sys
from pathlib import Path

from verifiers import scoring
from verifiers.benchmark.spec import load
from verifiers.confirmation import passes
from verifiers.errors import InvalidOutputs
from verifiers.results.check import Check, Scored


def grade(benchmark: Path, app: Path) -> Scored:
    spec = load(benchmark)
    try:
        left = scoring.find_outputs(app, spec.job.outputs, spec.read_by_content)
    except InvalidOutputs as invalid:
        return Scored(check=Check.invalid(invalid.problems))
    files = {name: app / name for name in left.values()}
    controls = scoring.measure_controls(spec, benchmark, for_verdicts=True)
    return passes.on_a_fresh_budget(spec, scoring.score_copies(spec, benchmark, files, controls), controls)


def main() -> int:
    benchmark, app, logs = map(Path, sys.argv[1:])
    scored = grade(benchmark, app)
    (logs / "check.json").write_text(scored.check.model_dump_json(indent=2), encoding="utf-8")
    print(scored.check.verdict, *scored.check.problems, sep="\n")
    if scored.check.verdict == "error":
        print(scored.private, file=sys.stderr)
        return 1
    (logs / "reward.txt").write_text("1\n" if scored.check.verdict == "passed" else "0\n")
    return 0
