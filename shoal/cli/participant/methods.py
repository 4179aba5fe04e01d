"""`shoal method`: methods side by side."""

from typing import Annotated

import typer

from shoal.cli.options import Json, Where
from shoal.cli.terminal import figure, print_json, print_table, report, say
from shoal.client.workplace import workplace
from shoal.methods.layout import folder_of, label_of

app = typer.Typer(help="Start a method in a folder of its own, or list main's.", no_args_is_help=True)


@app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    source: Annotated[
        str | None, typer.Option("--from", metavar="METHOD", help="The one to copy. By default, the top level.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make methods/NAME/ in this checkout, as a copy of another method."""
    from shoal.client import methods

    with workplace() as here:
        files = methods.start(here.checkout, name, source, here.benchmark.details()["job"]["run"])
    advice = "Edit it there. `shoal run` and `shoal submit` take the method that you changed last."
    report({"method": name, "files": files}, as_json, f"Made {folder_of(name)}/. {advice}")


@app.command("list")
def list_methods(benchmark: Where = None, as_json: Json = False) -> None:
    """List the methods that main holds, best first."""
    with workplace(benchmark) as here:
        found = here.benchmark.methods()
    if as_json:
        return print_json(found)
    if not found:
        return say("Main has only the method at its top. `shoal method new NAME` starts another.")
    rows = [(label_of(m["name"]), figure(m["score"]), m["verdict"] or f"job {m['state']}", m["route"]) for m in found]
    return print_table([("Method", "Score", "Verdict", "From route"), *rows])
