"""`shoal benchmark export`: a benchmark folder, in another project's format."""

from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.options import Json
from shoal.cli.terminal import report

app = typer.Typer(help="Write a benchmark in another project's format.", no_args_is_help=True)


@app.command()
def harbor(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The benchmark folder, with its evaluator/.")],
    to: Annotated[Path, typer.Option(metavar="OUT", help="The task's folder, which must be new or empty.")],
    as_json: Json = False,
) -> None:
    """Write a Harbor task whose reward is 1 where Shoal's verdict is `passed`. Its tests/ holds the key."""
    from shoal.authoring.harbor_export import export

    spec = export(folder, to)
    sentence = f"Wrote the Harbor task shoal/{spec.slug} to {to}. Keep it from agents: tests/ holds the key."
    report({"task": f"shoal/{spec.slug}", "folder": str(to)}, as_json, sentence)
