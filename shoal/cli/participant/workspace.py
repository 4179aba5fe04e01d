"""`shoal workspace`: a benchmark as a plain working folder."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.options import Json
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import report
from shoal.client import Benchmark, Client, logins
from shoal.client.addresses import SLUG, benchmark_of
from shoal.client.workspace import Workspace, lay_out


def workspace(
    where: Annotated[str, typer.Argument(metavar="SLUG", help="The benchmark's slug on SHOAL_URL, or its address.")],
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="By default, the benchmark's slug.")] = None,
    token_stdin: Annotated[bool, typer.Option("--token-stdin", help="Read the token from standard input.")] = False,
    as_json: Json = False,
) -> None:
    """Lay out the prompt and the data as a working folder for any harness. Run it again to resume."""
    here, named = Workspace.around(folder or Path()), not re.fullmatch(SLUG, where)
    if named:
        server, slug = benchmark_of(where)
    else:
        server, slug = here.server if here and here.slug == where else logins.default_server(), where
    again = here if here and (here.server, here.slug) == (server, slug) else None
    token = (
        sys.stdin.readline() if token_stdin else logins.token_for(server, again.account if again else "", named=named)
    )
    with Client(server, token) as client, progress_bars() as progress:
        done = lay_out(Benchmark(client, slug), folder or (again.root if again else Path(slug)), progress)
    lines = [
        f"The data is in {done['folder']}, and the prompt is {done['prompt']}",
        f"Once {', '.join(done['outputs'])} is written there, run in that folder: shoal submit --wait",
    ]
    report(done, as_json, "\n".join(lines))
