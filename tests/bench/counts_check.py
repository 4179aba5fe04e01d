"""`python -m tests.bench.counts_check prepare|check FOLDER`: one step of a server's verifier, after its imports."""

import json
import os
import sys
import time
from pathlib import Path


def main(step, folder):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from tests.bench.cells_from_disk import peak_bytes
    from verifiers import kinds, scoring
    from verifiers.benchmark.spec import load

    spec, prepared, found = load(folder), folder / "prepared", {}
    kinds.load("counts")
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    if step == "prepare":
        kinds.of(spec, folder).prepare(prepared)
        (folder / "controls.json").write_text(
            scoring.measure_controls(spec, folder, for_verdicts=True).model_dump_json()
        )
    else:
        controls = scoring.Controls.model_validate_json((folder / "controls.json").read_text())
        scored = scoring.score(spec, folder, folder / "outputs", folder / "scratch", controls, prepared=prepared)
        assert scored.check.verdict == "passed", scored
        found = scored.check.quantities
    spent = {"wall": time.perf_counter() - wall, "cpu": sum(os.times()[:4]) - cpu}
    print(json.dumps(spent | {"peak": peak_bytes(), "values": found}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
