"""`shoal asset`: weights and outside data that routes may name."""

from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.options import Json, Where
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import print_json, print_table, report, say
from shoal.client.workplace import workplace

app = typer.Typer(help="Add and list weights and outside data.", no_args_is_help=True)


@app.command()
def add(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="One file. Put a folder in an archive.")],
    name: Annotated[str, typer.Option(help="What shoal.toml calls it. A name's content never changes.")],
    source: Annotated[str, typer.Option(help="Where it comes from.")],
    licence: Annotated[str, typer.Option("--licence", "--license", help="The terms under which it is shared.")],
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Upload a file as a public asset of the benchmark. Run it again to resume."""
    from shoal.client import assets

    with workplace(benchmark) as here, progress_bars() as progress:
        asset = assets.add(here.benchmark, file, name=name, source=source, licence=licence, progress=progress)
    use = f'With assets = ["{name}"] in shoal.toml, a job finds it at $SHOAL_ASSETS/{name}/{asset["filename"]}'
    report(asset, as_json, f"Added {name} ({asset['size']:,} bytes).\n{use}")


@app.command("list")
def list_assets(benchmark: Where = None, as_json: Json = False) -> None:
    """List the benchmark's assets."""
    with workplace(benchmark) as here:
        found = here.benchmark.assets()
    if as_json:
        print_json(found)
    elif found:
        rows = [(a["name"], a["filename"], f"{a['size']:,}", a["added_by"], a["licence"], a["source"]) for a in found]
        print_table([("Name", "File", "Bytes", "Added by", "Licence", "Source"), *rows])
    else:
        say("This benchmark has no assets. `shoal asset add` makes one.")
