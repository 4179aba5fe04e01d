"""`shoal terms`, `shoal team` and `shoal entry`: taking part in a challenge."""

from typing import Annotated

import typer

from shoal.cli.options import Json, Where
from shoal.cli.terminal import figure, print_json, print_table, report, say
from shoal.client.workplace import workplace

team_app = typer.Typer(
    help="Form a team in a challenge, bring people into it, or list the teams.", no_args_is_help=True
)


def terms(
    accept: Annotated[bool, typer.Option("--accept", help="Accept them, for yourself and your agents.")] = False,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Show the terms on which a benchmark's data is given."""
    with workplace(benchmark) as here:
        client, path = here.benchmark.client, here.benchmark.path("terms/")
        found = client.get(path)
        if accept and found["terms"]:
            found = client.post(path, digest=found["digest"])
    state = "You may use the data." if found["accepted"] else "To accept them, run this again with --accept."
    report(found, as_json, f"{found['terms']}\n\n{state}" if found["terms"] else "This benchmark has no terms.")


def entry(
    route: Annotated[int | None, typer.Argument(metavar="[ROUTE]", min=1, help="Pick this route.")] = None,
    commit: Annotated[str, typer.Option(help="An earlier head of it, in place of the present one.")] = "",
    best: Annotated[bool, typer.Option("--best", help="Let your best open result count again.")] = False,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Show or pick the result that counts for you or your team when the benchmark closes."""
    if (best and route) or (commit and not route):
        raise typer.BadParameter("Give a route, with or without --commit, or else --best.")
    with workplace(benchmark) as here:
        client, path = here.benchmark.client, here.benchmark.path("entry/")
        found = (
            client.post(path, route=route, commit=commit)
            if route
            else client.request("DELETE" if best else "GET", path)
        )
    sentence = f"{found['name']} has no result yet."
    if found["route"]:
        result = f"route {found['route']} ({found['branch']}) at {found['commit'][:7]}"
        sentence = f"For {found['name']}, {result} counts, with {figure(found['open_score'])}: {found['basis']}."
    waiting = found["picked"] and found["picked"] != found["commit"]
    report(found, as_json, sentence + (f" The pick, {found['picked'][:7]}, counts if it gets one." if waiting else ""))


@team_app.command()
def new(name: Annotated[str, typer.Argument(metavar="NAME")], benchmark: Where = None, as_json: Json = False) -> None:
    """Form a team, with yourself in it."""
    with workplace(benchmark) as here:
        team = here.benchmark.client.post(here.benchmark.path("teams/"), name=name)
    report(team, as_json, f"You are in the team {team['name']}. `shoal team invite` makes a link for a teammate.")


@team_app.command()
def invite(benchmark: Where = None, as_json: Json = False) -> None:
    """Print a link that brings one person into your team."""
    with workplace(benchmark) as here:
        made = here.benchmark.client.post(here.benchmark.path("teams/links/"))
    report(made, as_json, made["link"])


@team_app.command("list")
def list_teams(benchmark: Where = None, as_json: Json = False) -> None:
    """List the teams."""
    with workplace(benchmark) as here:
        found = list(here.benchmark.client.each(here.benchmark.path("teams/"), limit=500))
    if as_json:
        return print_json(found)
    rows = [(each["name"], ", ".join(each["people"])) for each in found]
    return print_table([("Team", "People"), *rows]) if rows else say("There are no teams.")
