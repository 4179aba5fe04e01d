"""`shoal suite`: one method on several benchmarks."""

from typing import Annotated, Any
from urllib.parse import quote

import typer

from shoal.cli.options import Json
from shoal.cli.terminal import figure, print_json, print_table, report, say, span
from shoal.client import Client, logins
from shoal.client.addresses import server_of

app = typer.Typer(help="Run each method on several benchmarks, and see one table.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]
Server = Annotated[str, typer.Option(metavar="URL", help="By default, SHOAL_URL or your only login.")]


def _connect(server: str) -> Client:
    return logins.connect(server_of(server) if server else logins.default_server(), "", named=bool(server))


@app.command()
def new(
    name: Name,
    benchmarks: Annotated[list[str], typer.Argument(metavar="SLUG...", help="Methods are pushed to the first.")],
    title: Annotated[str, typer.Option(help="By default, its name.")] = "",
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Make a suite of benchmarks that you maintain."""
    with _connect(server) as client:
        made = client.post("suites/", slug=name, title=title, benchmarks=benchmarks)
    report(made, as_json, f"{made['url']}\nMain's methods, and all that is now pushed to {benchmarks[0]}, run on each.")


@app.command()
def show(name: Name, server: Server = "", as_json: Json = False) -> None:
    """Print its table of methods by data sets."""
    with _connect(server) as client:
        table = client.get(f"suites/{quote(name, safe='')}/")
    if as_json:
        return print_json(table)
    header = ["", "Method", "Mean rank", "95 % interval", "Mean", *(each["benchmark"] for each in table["data_sets"])]
    print_table([header, *map(_line, table["rows"])])
    legend = "Scores are rescaled. * is the best there, and = ties with the best."
    legend += " Jobs or checks are still under way, and count as missing." * table["is_under_way"]
    return say(f"\n{legend}\nDoes the winner depend on the data set? {table['sentence']}")


def _line(row: dict[str, Any]) -> list[object]:
    cells = (
        figure(each["rescaled"]) + (" *" if each["is_best"] else " =" if each["tied"] else "") for each in row["cells"]
    )
    rank = figure(row["mean_rank"]) + " =" * bool(row["tied"])
    return [row["rank"], row["name"], rank, span(row), figure(row["mean_rescaled"]), *cells]


@app.command()
def delete(name: Name, server: Server = "", as_json: Json = False) -> None:
    """Stop running methods across it. Its routes and results stay on their boards."""
    with _connect(server) as client:
        client.request("DELETE", f"suites/{quote(name, safe='')}/")
    report({"deleted": name}, as_json, f"The suite {name} is deleted.")
