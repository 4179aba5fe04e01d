"""`shoal benchmark import`: other projects' work, brought into a benchmark folder."""

from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.author.mmp_bench import mmp_bench
from shoal.cli.options import Json
from shoal.cli.terminal import report

app = typer.Typer(help="Bring another project's work into a benchmark folder.", no_args_is_help=True)
app.command("mmp-bench")(mmp_bench)


@app.command()
def openproblems(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="The table's folder, with its results.json.")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="An existing benchmark folder.")],
    dataset: Annotated[str | None, typer.Option(metavar="ID", help="Needed where the table has several.")] = None,
    as_json: Json = False,
) -> None:
    """Write a published Open Problems table into benchmark.toml, as references and bounds."""
    from shoal.authoring.openproblems.files import read_table
    from shoal.authoring.openproblems.importing import import_table

    done = import_table(read_table(table), to, dataset)
    lines = [
        f"{'Wrote' if done.changed else 'Nothing to change in'} {to / 'benchmark.toml'}.",
        f"References: {len(done.added)} added, {len(done.updated)} updated, {len(done.unchanged)} already there.",
        *([f"New figures for: {', '.join(done.updated)}."] if done.updated else []),
        *done.notices,
    ]
    report(done.model_dump(), as_json, "\n".join(lines))
