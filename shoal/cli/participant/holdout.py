"""`shoal run --holdout`: a score on a part of the public data."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shoal.cli.baselines import print_baselines
from shoal.cli.failures import JOB_FAILED
from shoal.cli.terminal import figure, note, print_json, say
from shoal.cli.verify import EXIT_STATUS
from shoal.client import ShoalError

if TYPE_CHECKING:
    from shoal.runner.running import Run
    from verifiers.kinds.profiles.settings import ProfileSettings
    from verifiers.output_format import Layout

# From a folder of data into a folder of outputs.
Attempt = Callable[[Path, Path], "Run"]


def require_holdout(layout: "Layout") -> "ProfileSettings":
    from shoal.authoring.making import holdout

    if table := holdout.settings_of(layout):
        return table
    why = "only its hidden scorer can score" if layout.has_hidden_scorer else "its training data or rows are not public"
    raise ShoalError(f"This benchmark has no holdout: {why}.", code="no_holdout")


def run_holdout(layout: "Layout", root: Path, seed: int, attempt: Attempt, as_json: bool) -> int:
    """Return the exit status. The outputs are thrown away, as they must never pass for the real ones."""
    from shoal.authoring.making import holdout
    from shoal.authoring.making.choices import TASKS
    from verifiers import scoring
    from verifiers.errors import BenchmarkError

    with tempfile.TemporaryDirectory(prefix="shoal-holdout-") as work:
        folder, output = Path(work) / "benchmark", Path(work) / "output"
        output.mkdir()
        try:
            made = holdout.build(require_holdout(layout), layout.outputs, root, folder, seed)
            controls = scoring.measure_controls(made.spec, folder)
        except BenchmarkError as error:
            raise ShoalError(f"No holdout can be made. {error}", code="no_holdout") from error
        note(f"Hiding {len(made.conditions):,} public conditions (seed {seed}): {TASKS[made.task]}.")
        ran = attempt(folder / "data", output)
        problem, seconds = ran.problem, round(ran.report.outcome.seconds, 2)
        scored = None if problem else scoring.score(made.spec, folder, output, Path(work) / "scratch", controls)
    check = scored.check if scored else None
    problems = check.problems if check else [problem]
    warnings = [*made.warnings, *(check.warnings if check else [])]
    state = "failed" if check is None else check.verdict if problems else "scored"
    if scored and state == "error":
        note(scored.private)
    if as_json:
        document: dict[str, Any] = {"state": state, "task": made.task, "seed": seed, "conditions": made.conditions}
        document |= {name: getattr(check, name, None) for name in ("score", "quantities", "groups")}
        document |= {"seconds": seconds, "problems": problems, "warnings": warnings}
        print_json(document | {"baselines": controls.model_dump(mode="json")["results"]})
    else:
        if check and not problems:
            say(f"Holdout score {figure(check.score)}, in {seconds:g} s. Compare it within this seed only.\n")
            print_baselines(made.spec, controls, {"this route": check})
        for line in (*(f"Problem: {each}" for each in problems), *(f"Warning: {each}" for each in warnings)):
            say(line)
    return {"scored": 0, "failed": JOB_FAILED}.get(state, EXIT_STATUS.get(state, 0))
