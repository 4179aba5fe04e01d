"""`shoal analyse`: results that were published elsewhere, recomputed with no server."""

from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.author.composition import composition
from shoal.cli.options import Json
from shoal.cli.terminal import print_json, print_table, say

app = typer.Typer(help="Recompute and examine published results.", no_args_is_help=True)
app.command()(composition)


@app.command()
def openproblems(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The table's folder, with its results.json.")],
    as_json: Json = False,
) -> None:
    """Recompute an Open Problems leaderboard from its raw metric values."""
    from shoal.authoring.openproblems.files import read_table
    from shoal.authoring.openproblems.leaderboard import analyse
    from verifiers.text import counted

    analysis = analyse(read_table(folder))
    if as_json:
        print_json(analysis.model_dump())
        return
    rows = [
        [
            row.method,
            f"{row.score:.4f}",
            None if row.published is None else f"{row.published:.4f}",
            row.name + (" (control)" if row.control else ""),
        ]
        for row in analysis.methods
    ]
    print_table([["Method", "Recomputed", "Published", "Name"], *rows])
    say(f"\nMeans over {counted(len(analysis.metrics), 'metric')} and {counted(len(analysis.datasets), 'dataset')}.")
    for notice in analysis.notices:
        say(notice)
