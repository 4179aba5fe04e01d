"""`shoal benchmark prepare`: download or generate the data of a benchmark folder."""

from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.progress import progress_bars
from shoal.cli.terminal import fail, say
from shoal.cli.verify import EXIT_STATUS


def prepare(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The benchmark's folder.")],
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="SOURCE",
            help="A folder or address that has the files to download, or the table of profiles to plant a signal in.",
        ),
    ] = None,
) -> None:
    """Download or generate a benchmark's data and answer key."""
    from shoal.authoring import preparing
    from verifiers.benchmark import spec
    from verifiers.errors import BenchmarkError

    try:
        with progress_bars() as progress:
            written = preparing.prepare(folder, source=source, progress=progress)
    except BenchmarkError as error:
        fail(error, EXIT_STATUS["error"])
    for name in written:
        say(f"Wrote {name}")
    if written and isinstance((prepared := spec.load(folder)).prepare, spec.Plant):
        say(f"Its pages will give the source as: {prepared.source}")
        if source:
            say("Add the table's credit and licence to benchmark.toml, and run `shoal benchmark calibrate --freeze`.")
            return
    say(f"{folder} is ready to publish." if written else f"{folder} is already prepared.")
