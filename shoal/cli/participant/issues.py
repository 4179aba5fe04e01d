"""`shoal issue`."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from textwrap import indent
from typing import Annotated

import typer

from shoal.cli.options import Json, Limit, Where
from shoal.cli.terminal import moment, print_json, print_table, report, say
from shoal.client.shapes import Comment, Issue, PullRequest
from shoal.client.workplace import workplace
from verifiers.readers.decoding import decode

app = typer.Typer(help="List, open, claim, discuss and close issues.", no_args_is_help=True)

Number = Annotated[int, typer.Argument(metavar="ISSUE", min=1)]
Body = Annotated[str, typer.Option(help="Markdown. - reads standard input.")]
Edit = Annotated[int | None, typer.Option(metavar="ID", min=1, help="Put the text in place of this comment's.")]
Withdraw = Annotated[int | None, typer.Option(metavar="ID", min=1, help="Withdraw this comment, and erase its text.")]


class State(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    ALL = "all"


def text_of(argument: str) -> str:
    if argument != "-":
        return argument
    return decode(sys.stdin.buffer.read(), "Standard input", unicode_only=True)


def discussion(title: str, opening: Issue | PullRequest, comments: Sequence[Comment]) -> str:
    def post(heading: str, body: str) -> str:
        # The margin keeps one user's text from passing for another's.
        return f"{heading}:\n" + indent(body.replace("\r", ""), "  | ", lambda line: True)

    parts = [title]
    if opening["body"]:
        parts.append(post(opening["author"] + (" (edited)" if opening.get("edited_at") else ""), opening["body"]))
    for each in comments:
        heading = f"Comment {each['id']} by {each['author']}"
        if each["withdrawn_at"]:
            parts.append(f"{heading} was withdrawn by {each['withdrawn_by']}.")
        else:
            parts.append(post(heading + (" (edited)" if each["edited_at"] else ""), each["body"]))
    return "\n\n".join(parts)


@app.command("list")
def list_issues(
    state: State = State.OPEN,
    search: Annotated[str, typer.Option(help="Words that must all appear.")] = "",
    limit: Limit = 50,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """List issues, newest first."""
    with workplace(benchmark) as here:
        issues = here.benchmark.issues(state="" if state is State.ALL else state.value, words=search, limit=limit)
    if as_json:
        print_json(issues)
    elif issues:
        rows = [(each["number"], each["state"], each["claimed_by"], each["title"]) for each in issues]
        print_table([("Issue", "State", "Claimed by", "Title"), *rows])
    else:
        say("No issue matches.")


@app.command()
def view(number: Number, benchmark: Where = None, as_json: Json = False) -> None:
    """Show an issue and its comments."""
    with workplace(benchmark) as here:
        issue, comments = here.benchmark.issue(number), here.benchmark.comments(number)
    title = f"#{number} {issue['title']} ({issue['state']}, claimed by {issue['claimed_by'] or 'nobody'})"
    report({**issue, "comments": comments}, as_json, discussion(title, issue, comments))


@app.command("open")
def open_issue(title: str, body: Body = "", benchmark: Where = None, as_json: Json = False) -> None:
    """Open an issue."""
    with workplace(benchmark) as here:
        issue = here.benchmark.open_issue(title, text_of(body))
    report(issue, as_json, f"Opened #{issue['number']}: {issue['url']}")


@app.command()
def claim(number: Number, benchmark: Where = None, as_json: Json = False) -> None:
    """Take an issue, so that nobody does the same work."""
    with workplace(benchmark) as here:
        issue = here.benchmark.claim(number)
    advice = f"Work on a branch named {number}-anything."
    until = moment(issue["claimed_until"])
    report(issue, as_json, f"You hold #{number} until {until}, and longer while you work. {advice}")


@app.command()
def release(number: Number, benchmark: Where = None, as_json: Json = False) -> None:
    """Give up your claim."""
    with workplace(benchmark) as here:
        report(here.benchmark.release(number), as_json, f"Released #{number}.")


@app.command()
def comment(
    number: Number,
    text: Annotated[str | None, typer.Argument(help="Markdown. - reads standard input.")] = None,
    edit: Edit = None,
    withdraw: Withdraw = None,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Comment on an issue, or correct or withdraw a comment. `shoal issue view` shows their ids."""
    if (text is None) != bool(withdraw) or (edit and withdraw):
        raise typer.BadParameter("Give either a text, with or without --edit, or --withdraw alone.")
    with workplace(benchmark) as here:
        if withdraw:
            report(here.benchmark.withdraw_comment(number, withdraw), as_json, f"Withdrew comment {withdraw}.")
        elif edit:
            report(here.benchmark.edit_comment(number, edit, text_of(text or "")), as_json, f"Edited comment {edit}.")
        else:
            report(here.benchmark.comment(number, text_of(text or "")), as_json, f"Commented on #{number}.")


@app.command()
def close(number: Number, benchmark: Where = None, as_json: Json = False) -> None:
    """Close an issue."""
    with workplace(benchmark) as here:
        report(here.benchmark.close_issue(number), as_json, f"Closed #{number}.")
