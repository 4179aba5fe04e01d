"""`shoal run --holdout`: a score on a part of the public data."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shoal.cli.baselines import print_baselines
from shoal.cli.failures import JOB_FAILED
from shoal.cli.participant.memory import write_note
from shoal.cli.terminal import figure, note, print_json, say
from shoal.cli.verify import EXIT_STATUS
from shoal.client import ShoalError
from shoal.client.briefing_text import gain_words
from shoal.client.shapes import Holdout
from shoal.client.workplace import Workplace

if TYPE_CHECKING:
    from shoal.runner.running import Run
    from verifiers.kinds.profiles.settings import ProfileSettings
    from verifiers.output_format import Layout
    from verifiers.results.check import Scored

# From a place's code, as one of its methods, and a folder of data into a folder of outputs.
Attempt = Callable[[Workplace, str, Path, Path], "Run"]


def require_holdout(layout: "Layout") -> "ProfileSettings":
    from shoal.authoring.making import holdout

    if table := holdout.settings_of(layout):
        return table
    why = "only its hidden scorer can score" if layout.has_hidden_scorer else "its training data or rows are not public"
    raise ShoalError(f"This benchmark has no holdout: {why}.", code="no_holdout")


def run_holdout(
    here: Workplace,
    layout: "Layout",
    attempt: Attempt,
    *,
    method: str,
    seed: int,
    against_main: bool,
    remark: str,
    as_json: bool,
) -> int:
    """Return the exit status. The outputs are thrown away, as they must never pass for the real ones."""
    from shoal.authoring.making import holdout
    from shoal.authoring.making.choices import TASKS
    from shoal.cli.participant import holdout_of_main
    from verifiers import scoring
    from verifiers.errors import BenchmarkError

    with tempfile.TemporaryDirectory(prefix="shoal-holdout-") as work:
        folder = Path(work) / "benchmark"
        try:
            made = holdout.build(require_holdout(layout), layout.outputs, here.checkout.root, folder, seed)
            controls = scoring.measure_controls(made.spec, folder)
        except BenchmarkError as error:
            raise ShoalError(f"No holdout can be made. {error}", code="no_holdout") from error
        note(f"Hiding {len(made.conditions):,} public conditions (seed {seed}): {TASKS[made.task]}.")

        def measure(place: Workplace, method: str, name: str) -> "tuple[Run, Scored | None]":
            (output := Path(work, name, "output")).mkdir(parents=True)
            ran = attempt(place, method, folder / "data", output)
            scratch = Path(work, name, "scratch")
            return ran, None if ran.problem else scoring.score(made.spec, folder, output, scratch, controls)

        ran, scored = measure(here, method, "route")
        check = scored.check if scored else None
        problems = check.problems if check else [ran.problem]
        rival = None
        if against_main and scored and not problems:
            rival = holdout_of_main.compare(
                here, made.spec, scored, method, seed, lambda place, its: measure(place, its, "main")[1]
            )
    seconds = round(ran.report.outcome.seconds, 2)
    warnings = [*made.warnings, *(check.warnings if check else [])]
    warnings += ["Main fails on this holdout, so there is no comparison."] * bool(rival and not rival.check)
    state = "failed" if check is None else check.verdict if problems else "scored"
    if scored and state == "error":
        note(scored.private)
    result = None
    if check and check.score is not None:
        result = Holdout(
            seed=seed,
            score=check.score,
            main_score=rival.check.score if rival and rival.check else None,
            main_commit=rival.commit if rival else None,
            versus_main=rival.gain if rival else None,
        )
    added = _record(here, remark, result, problems) if remark and state != "error" else None
    if as_json:
        document: dict[str, Any] = {"state": state, "task": made.task, "seed": seed, "conditions": made.conditions}
        document |= {name: getattr(check, name, None) for name in ("score", "quantities", "groups")}
        document |= {"main_score": None, "main_commit": None, "versus_main": None, **(result or {}), "note": added}
        document |= {"seconds": seconds, "problems": problems, "warnings": warnings}
        print_json(document | {"baselines": controls.model_dump(mode="json")["results"]})
    else:
        if check and not problems:
            say(f"Holdout score {figure(check.score)}, in {seconds:g} s. Compare it within this seed only.\n")
            mains = {"main": rival.check} if rival and rival.check else {}
            print_baselines(made.spec, controls, {"this route": check, **mains})
        if rival and rival.gain:
            say(f"\nHere it is {gain_words(rival.gain)}.")
        for line in (*(f"Problem: {each}" for each in problems), *(f"Warning: {each}" for each in warnings)):
            say(line)
        if added:
            say(f"Recorded as note {added}, marked self-reported.")
    return {"scored": 0, "failed": JOB_FAILED}.get(state, EXIT_STATUS.get(state, 0))


def _record(here: Workplace, remark: str, result: Holdout | None, problems: Sequence[str]) -> int:
    """A crash says nothing about the idea, so it gets no outcome. Nor does a gain within the noise."""
    if result is None:
        return write_note(here, f"{remark}\n\nOn the holdout it gave no score. {' '.join(problems[:1])}")["id"]
    outcome = None
    if gain := result["versus_main"]:
        outcome = "worked" if gain["verdict"] == "better" else "failed" if gain["delta"] <= 0 else None
    return write_note(here, remark, outcome=outcome, holdout=result)["id"]
