"""`shoal join`, and the credential helper that it sets up."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.options import Json
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import report
from shoal.client import Benchmark, Client, ShoalError, joining, logins
from shoal.client.addresses import benchmark_of, server_of
from shoal.client.checkout import Checkout


def join(
    url: Annotated[str, typer.Argument(metavar="URL", help="The benchmark's address.")],
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="By default, the benchmark's slug.")] = None,
    token_stdin: Annotated[bool, typer.Option("--token-stdin", help="Read the token from standard input.")] = False,
    as_json: Json = False,
) -> None:
    """Log in, clone a benchmark, and download its public data. Run it again to resume."""
    server, slug = benchmark_of(url)
    here = Checkout.around(folder or Path())
    again = here if here and (here.server, here.slug) == (server, slug) else None
    token = sys.stdin.readline() if token_stdin else _token(server, again.account if again else "")
    with Client(server, token) as client, progress_bars() as progress:
        joined = joining.join(Benchmark(client, slug), folder or (again.root if again else Path(slug)), progress)
    report(joined, as_json, f"Joined {slug} as {joined['account']}, in {joined['folder']}\nThere, try: shoal briefing")


def _token(server: str, account: str) -> str:
    if token := logins.token_for(server, account, named=True):
        return token
    if sys.stdin.isatty():
        return str(typer.prompt(f"Token (make one at {server}/settings/)", hide_input=True, err=True))
    advice = f"Make one at {server}/settings/, then set SHOAL_URL={server} and SHOAL_TOKEN, or pass --token-stdin."
    raise ShoalError(f"Joining takes a token for this server. {advice}", code="token_needed")


def credential(action: str) -> None:
    """git's credential helper. It answers `get`, with the token of the server that git names."""
    asked = dict(line.rstrip("\r\n").partition("=")[::2] for line in sys.stdin)
    if action != "get" or asked.get("protocol") not in ("http", "https"):
        return
    server, checkout = server_of(f"{asked['protocol']}://{asked.get('host', '')}"), Checkout.around(Path())
    if token := logins.token_for(server, checkout.account if checkout and checkout.server == server else ""):
        print(f"username=token\npassword={token}")
