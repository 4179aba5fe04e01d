"""The options that many commands take."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, also for an error.")]
Where = Annotated[
    str | None,
    typer.Option("--benchmark", "-b", metavar="URL_OR_SLUG", help="By default, the checkout's benchmark."),
]
Limit = Annotated[int, typer.Option(min=1, max=500, help="The most to show.")]
RouteNumber = Annotated[
    int | None, typer.Argument(metavar="[ROUTE]", min=0, help="By default, the current branch's route. Main is 0.")
]
