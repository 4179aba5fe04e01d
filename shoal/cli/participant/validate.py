"""`shoal validate`: the format of outputs, checked on one's own machine."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shoal.cli.options import Json
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import report
from shoal.cli.verify import EXIT_STATUS
from shoal.client import ShoalError, data
from shoal.client.workplace import Workplace, workplace

if TYPE_CHECKING:
    from verifiers.output_format import Layout
    from verifiers.validating import Validation


def validate(
    outputs: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The one output, or a folder of them. By default, output/.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check the format of outputs against the public data. Needs no key, costs no quota, and gives no score."""
    with workplace() as here, progress_bars() as progress:
        found = validation(here, outputs, progress)
    lines = [
        f"{found.result.capitalize()}. {found.scope}",
        *(f"Problem: {sentence}" for sentence in found.problems),
        *(f"Warning: {sentence}" for sentence in found.warnings),
    ]
    report(found.model_dump(), as_json, "\n".join(lines))
    raise typer.Exit(EXIT_STATUS["invalid"] if found.result == "invalid" else 0)


def validation(here: Workplace, outputs: Path | None, progress: data.Progress = data.no_progress) -> "Validation":
    from verifiers import validating
    from verifiers.errors import BenchmarkError

    benchmark, checkout, layout = here.benchmark, here.checkout, layout_of(here)
    if layout.needs_data:
        data.fetch(benchmark, checkout, progress)
    try:
        return validating.validate(layout, checkout.root, outputs or checkout.root / "output")
    except BenchmarkError as error:
        raise ShoalError(f"The benchmark's public data cannot be used: {error}", code="data") from error


def layout_of(here: Workplace) -> "Layout":
    from verifiers.output_format import Layout

    return Layout.model_validate(here.benchmark.client.get(f"/b/{here.benchmark.slug}/format.json"))
