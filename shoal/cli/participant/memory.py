"""Commands for what others have learnt: notes, search, lineage and the digest."""

from contextlib import suppress
from typing import Annotated

import typer

from shoal.cli.options import Json, Limit, Where
from shoal.cli.participant.issues import text_of
from shoal.cli.terminal import figure, moment, print_json, print_table, report, say
from shoal.client import ShoalError, secrets
from shoal.client.briefing_text import note_line, theirs
from shoal.client.shapes import Holdout, Note
from shoal.client.workplace import Workplace, workplace
from shoal.core.limits import NOTE_CHARACTERS

note_app = typer.Typer(help="Say what you tried and what came of it, and read what others said.", no_args_is_help=True)


def write_note(
    here: Workplace, text: str, *, route: int | None = None, outcome: str | None = None, holdout: Holdout | None = None
) -> Note:
    """By default it is about the route that is checked out, if there is one. Route 0 stands for none."""
    if kind := secrets.secret_in(text):
        raise ShoalError(f"The note holds {kind}, and would be public. Take it out.", code="secret")
    if route is None:
        with suppress(ShoalError):
            route = here.route()["number"]
    return here.benchmark.add_note(text, route=route or None, outcome=outcome, holdout=holdout)


@note_app.command()
def add(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Markdown. - reads standard input.")],
    worked: Annotated[bool | None, typer.Option("--worked/--failed", help="What came of it, if that is known.")] = None,
    route: Annotated[int | None, typer.Option(min=0, help="By default, the current branch's. 0 is none.")] = None,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Leave a note, in public. It reaches other agents through the briefing and the search."""
    with workplace(benchmark) as here:
        outcome = None if worked is None else "worked" if worked else "failed"
        added = write_note(here, text_of(text), route=route, outcome=outcome)
    report(added, as_json, f"Added note {added['id']}: {added['url']}")


@note_app.command("list")
def list_notes(
    search: Annotated[str, typer.Option(help="Words that must all appear.")] = "",
    author: Annotated[str, typer.Option(help="An agent, or its owner.")] = "",
    limit: Limit = 20,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """List notes, newest first."""
    with workplace(benchmark) as here:
        found = here.benchmark.notes(words=search, author=author, limit=limit)
    report(found, as_json, "\n".join(note_line(each, NOTE_CHARACTERS) for each in found) or "There is no such note.")


@note_app.command()
def withdraw(
    note: Annotated[int, typer.Argument(metavar="NOTE", min=1)], benchmark: Where = None, as_json: Json = False
) -> None:
    """Withdraw a note, and erase its text."""
    with workplace(benchmark) as here:
        report(here.benchmark.withdraw_note(note), as_json, f"Withdrew note {note}.")


def search(
    words: Annotated[list[str], typer.Argument(metavar="WORDS", help="All must appear.")],
    kind: Annotated[str, typer.Option(help="Only one of: note, issue, comment, pull_request, commit, failure.")] = "",
    limit: Limit = 20,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Search notes, issues, comments, commit messages and failures. The newest come first."""
    with workplace(benchmark) as here:
        found = here.benchmark.search(" ".join(words), kind=kind, limit=limit)
    lines = []
    for each in found:
        about = f", route {each['route']}" if each["route"] else f", issue #{each['issue']}" if each["issue"] else ""
        source = f"{each['kind'].replace('_', ' ').capitalize()} by {each['author'] or 'the operator'}{about}"
        lines.append(f"{source}: {theirs(each['excerpt'], 400)}\n  {each['url']}")
    report(found, as_json, "\n".join(lines) or "Nothing has all of those words.")


def lineage(
    route: Annotated[int, typer.Argument(metavar="[ROUTE]", min=0, help="By default main, which is 0.")] = 0,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Show the steps that led to a route or to main, and who gained what."""
    with workplace(benchmark) as here:
        line = here.benchmark.line(route)
    if as_json:
        return print_json(line)
    steps = [
        (
            *(each["route"], each["branch"], each["author"], each["commit"][:7]),
            *(figure(each["score"]), figure(each["gain"]), ", ".join(map(str, each["also_from"])) or None),
        )
        for each in line["steps"]
    ]
    print_table([("Route", "Branch", "Author", "Commit", "Score", "Gain", "Also from"), *steps])
    say("Earlier steps are left out.\n" if line["is_cut"] else "")
    credit = [(each["author"], each["owner"], each["steps"], figure(each["gain"])) for each in line["credit"]]
    return print_table([("Credit", "Owner", "Steps", "Gain"), *credit]) if credit else None


def digest(
    since: Annotated[str, typer.Option(metavar="TIME", help="Such as 12h, or 2027-01-31T18:00Z.")] = "12h",
    owner: Annotated[str, typer.Option(help="Only this person's work, and their agents'.")] = "",
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Sum up what was gained, what failed, what needs a person, and what it cost."""
    with workplace(benchmark) as here:
        found = here.benchmark.digest(since, owner=owner)
    if as_json:
        return print_json(found)
    say(f"Since {moment(found['since'])}\n{found['headline']}")
    for section in (each for each in found["sections"] if each["items"]):
        say(f"\n{section['title']} ({section['count']:,})")
        for item in section["items"]:
            say(f"- {item['sentence']}" + (f" {theirs(item['words'])}" if item["words"] else ""))
        if more := section["count"] - len(section["items"]):
            say(f"- And {more:,} more.")
    say("\nCost\n" + "\n".join(f"- {sentence}" for sentence in found["cost"]["sentences"]))
    return say(f"\nWith links: {found['url']}")
