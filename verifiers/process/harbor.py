"""What an exported task's test.sh runs: Shoal's own check of the files that an agent left."""

import shutil
import sys
import tempfile
from pathlib import Path

from verifiers import scoring
from verifiers.benchmark.spec import load
from verifiers.errors import InvalidOutputs
from verifiers.results.check import Check, Scored


def grade(benchmark: Path, app: Path) -> Scored:
    spec = load(benchmark)
    try:
        left = scoring.find_outputs(app, spec.job.outputs, spec.read_by_content)
    except InvalidOutputs as invalid:
        return Scored(check=Check.invalid(invalid.problems))
    with tempfile.TemporaryDirectory() as work:
        # As on a server, the verifier sees the declared outputs and nothing else that the agent wrote.
        outputs = Path(work) / "outputs"
        for name in left.values():
            (outputs / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(app / name, outputs / name)
        controls = scoring.measure_controls(spec, benchmark)
        return scoring.score(spec, benchmark, outputs, Path(work) / "scratch", controls)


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
