"""`shoal benchmark close` and `reopen`."""

from typing import Annotated

import typer

from shoal.cli.options import Json
from shoal.cli.terminal import report
from shoal.client.workplace import workplace

# Never taken from the checkout, since closing reveals a sealed split for good.
Named = Annotated[str, typer.Argument(metavar="URL_OR_SLUG")]


def close(benchmark: Named, as_json: Json = False) -> None:
    """Take no more pushes, issues or adoptions. This makes a sealed split's scores public."""
    _set_closed(benchmark, True, as_json)


def reopen(benchmark: Named, as_json: Json = False) -> None:
    """Let work on a closed benchmark go on."""
    _set_closed(benchmark, False, as_json)


def _set_closed(benchmark: str, closed: bool, as_json: bool) -> None:
    with workplace(benchmark) as here:
        details = here.benchmark.set_closed(closed)
    report(details, as_json, f"{details['slug']} is {details['status']}.")
