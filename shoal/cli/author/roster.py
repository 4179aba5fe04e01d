"""`shoal benchmark roster` and `results`: running a class or a contest."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from shoal.cli.author.closing import Named
from shoal.cli.options import Json
from shoal.cli.terminal import note, print_json, print_table
from shoal.client import ShoalError
from shoal.client.workplace import workplace
from shoal.core.spreadsheets import as_csv
from verifiers.text import counted, some

_OPTIONAL = ("email", "account", "team")
# As forms and class lists head these columns.
_ALSO = {"e_mail": "email", "email_address": "email", "e_mail_address": "email", "team_name": "team"}


def roster(
    benchmark: Named,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[CSV]", exists=True, dir_okay=False, help="name, and any of email, account and team."),
    ] = None,
    renew: Annotated[bool, typer.Option("--renew", help="Give those who have not used their link a new one.")] = False,
    remove: Annotated[int | None, typer.Option(metavar="SEAT", min=1, help="Take this seat away.")] = None,
    as_json: Json = False,
) -> None:
    """Invite the people of a CSV file, and print their links as CSV. With no file, list the seats.

    Once there is a roster, only those on it may push.
    """
    if (renew and not file) or (remove and file):
        raise typer.BadParameter("--renew takes a file, and --remove takes none.")
    people = _read(file) if file else None
    with workplace(benchmark) as here:
        client, path = here.benchmark.client, here.benchmark.path("roster/")
        if remove:
            client.request("DELETE", f"{path}{remove}/")
        before = list(client.each(path, limit=500))
        found = client.post(path, people=people, renew=renew)["results"] if file else before
    if file:
        _tell_of_the_rest(before, {each["seat"]["id"] for each in found})
    if as_json:
        return print_json(found)
    columns = ("name", *_OPTIONAL)
    if not file:
        return print_table(
            [("Seat", *map(str.title, columns)), *([each[n] for n in ("id", *columns)] for each in found)]
        )
    rows = ([*(each["seat"][name] for name in columns), each["link"]] for each in found)
    sys.stdout.buffer.write(as_csv([(*columns, "link"), *rows]).encode())
    links, mailed = (sum(bool(each[key]) for each in found) for key in ("link", "mailed"))
    teams = counted(len({each["seat"]["team"] for each in found} - {None}), "team")
    return note(
        f"{counted(len(found), 'person', 'people')} in {teams}. {counted(links, 'new link')}, {mailed} of them mailed. "
        "The links are not shown again. Only those on the roster may push."
    )


def _tell_of_the_rest(seats: list[Any], named: set[int]) -> None:
    """A corrected address makes a second seat, and the link that went to the wrong one still works."""
    if rest := [f"{each['name']} (seat {each['id']})" for each in seats if each["name"] and each["id"] not in named]:
        note(f"Not in this file, and still on the roster: {some(rest)}. --remove SEAT takes one off.")
    if formed := [each["account"] for each in seats if each["account"] and not each["name"]]:
        note(f"The roster replaces the teams that were formed by {some(formed)}.")


def _read(file: Path) -> list[dict[str, str]]:
    from verifiers.errors import Unreadable
    from verifiers.readers import column_key
    from verifiers.readers.delimited import read_table

    try:
        table = read_table(file.resolve(), file.name, required=["name"], optional=[*_OPTIONAL, *_ALSO])
    except Unreadable as error:
        raise ShoalError(str(error), code="bad_roster") from error
    read = [_ALSO.get(name, name) for name in table.columns]
    if twice := next((name for name in read if read.count(name) > 1), None):
        raise ShoalError(f"{file.name} has two columns for {twice}. Keep one.", code="bad_roster")
    if unread := [name for name in table.header if name and column_key(name) not in table.columns]:
        note(f"Only name, email, account and team are read, and not {', '.join(unread)}.")
    rows = (dict(zip(read, cells, strict=True)) for cells in zip(*table.columns.values(), strict=True))
    return [row for row in rows if any(row.values())]


def results(benchmark: Named, as_json: Json = False) -> None:
    """Print the final results as CSV, with a row for each team or person. Maintainers also get the roster's names."""
    with workplace(benchmark) as here:
        client, found = here.benchmark.client, here.benchmark.client.get(here.benchmark.path("results/"))
        if as_json:
            return print_json(found)
        if not found["is_final"]:
            raise ShoalError("Jobs or checks that came in time are still under way. Try again.", code="not_final")
        if lost := [f"route {number}" for number in found["lost"]]:
            note(f"By no fault of theirs, these have no verdict and are not counted: {some(lost, 20)}. Try them again.")
        with client.stream("GET", f"/b/{here.benchmark.slug}/results.csv") as answer:
            sys.stdout.buffer.write(answer.read())
    return None
