"""`shoal benchmark calibrate`: find a gate's thresholds from its arms."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shoal.cli.options import Json
from shoal.cli.terminal import figure, note, print_json, print_table, say
from shoal.client import ShoalError

if TYPE_CHECKING:
    from shoal.authoring.calibration.report import Calibration

NO_GAP = 1


def calibrate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The benchmark folder.")],
    freeze: Annotated[bool, typer.Option("--freeze", help="Write the thresholds into benchmark.toml.")] = False,
    as_json: Json = False,
) -> None:
    """Run the working and broken arms, and propose thresholds in the gap between them. Needs no server.

    Writes CARD.md and calibration.json. Exits 0 there is a gap, 1 there is none, 4 the folder or an arm is faulty.

    A script verifier's command runs as you, outside any sandbox.
    """
    from shoal.authoring.calibration import running, writing
    from verifiers.benchmark.spec import load
    from verifiers.errors import BenchmarkError

    try:
        calibration = running.calibrate(folder, note)
        writing.record(folder, calibration)
        if freeze and calibration.gap:
            writing.freeze(folder, calibration)
        frozen = calibration.is_frozen_in(load(folder))
    except BenchmarkError as error:
        advice = ' To calibrate it first, give it role = "recorded".' * ("criterion needs a bound" in str(error))
        raise ShoalError(f"{folder} was not calibrated. {error}{advice}", code="bad_benchmark") from error
    if as_json:
        print_json(calibration.model_dump(mode="json") | {"frozen": frozen})
    else:
        _print(calibration)
        say("Wrote CARD.md and calibration.json.")
        if calibration.gap:
            say("benchmark.toml has these bounds." if frozen else "To put them in benchmark.toml, add --freeze.")
        else:
            say("Nothing was frozen.")
    raise typer.Exit(0 if calibration.gap else NO_GAP)


def _print(calibration: "Calibration") -> None:
    from shoal.authoring.calibration import card

    for finding in calibration.findings:
        say(f"The {finding.target.part} {finding.target.label}. {finding.conclusion}\n")
        rows = [[name, kind, figure(each.value), card.span(each)] for name, kind, each in calibration.rows(finding)]
        print_table([["Arm", "Standing", "Value", "Interval"], *rows])
        say("\n".join(["", *card.plot(calibration, finding), ""]))
    for sentence in [calibration.method, *(f"Warning: {each}" for each in calibration.warnings), *calibration.summary]:
        say(sentence)
