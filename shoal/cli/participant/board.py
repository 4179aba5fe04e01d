"""Commands that show how a whole benchmark stands."""

from typing import Annotated

import typer

from shoal.cli.options import Json, Limit, Where
from shoal.cli.terminal import CONFIRMATION, figure, marks_of, print_json, print_table, say, score_of, span
from shoal.client import briefing_text
from shoal.client.shapes import Row
from shoal.client.workplace import workplace


def briefing(
    size: Annotated[
        int | None, typer.Option(min=briefing_text.SMALLEST, help="The most characters. 12,000, or with --json 60,000.")
    ] = None,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Show main's score, the free issues, what has been tried, and what is known not to work."""
    with workplace(benchmark) as here:
        if as_json:
            return print_json(here.benchmark.briefing(size))
        closed = here.benchmark.details()["status"] == "closed"
        return say(briefing_text.render(here.benchmark.briefing(), size or briefing_text.SIZE, closed=closed))


def leaderboard(
    limit: Limit = 20,
    by_method: Annotated[bool, typer.Option("--methods", help="One row for each method.")] = False,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """List routes, main and references, best first."""
    with workplace(benchmark) as here:
        rows = here.benchmark.leaderboard(limit, by="method" if by_method else "route")
    if as_json:
        return print_json(rows)
    table = [["Score", "95 % interval", "Kind", "Name", "Author", "Owner's attempts", "Verdict", ""], *map(_row, rows)]
    shares = [row.get("to_ceiling") for row in rows]
    if all(share is None for share in shares):
        return print_table(table)
    column = ["To the ceiling", *("" if share is None else f"{round(100 * share)} %" for share in shares)]
    print_table([(*line[:2], cell, *line[2:]) for line, cell in zip(table, column, strict=True)])
    return say(
        "\n0 % is the best baseline, and 100 % a replicate. A route may pass it, as halves are noisier than the key."
    )


def _row(row: Row) -> tuple[object, ...]:
    kind = f"route {row['route']}" if row["route"] else row["kind"] if row["recomputed"] else "published elsewhere"
    lead = "leads" if row["leads"] else "tied with the leader" if row["tied"] else ""
    lead = "a disqualified route's result" if row["disqualified"] else lead
    lead = ", ".join(filter(None, [lead, CONFIRMATION.get(row["confirmation"] or "")]))
    return score_of(row), span(row["interval"]), kind, row["name"], row["author"], row["attempts"], row["verdict"], lead


def compare(
    a: Annotated[str, typer.Argument(metavar="[ROUTE]", help="A number or branch. By default, the current one.")] = "",
    b: Annotated[str, typer.Argument(metavar="[OTHER]")] = "main",
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Show how two routes differ, with intervals, for each metric and group."""
    with workplace(benchmark) as here:
        found = here.benchmark.compare(a or str(here.route()["number"]), b)
    if as_json:
        return print_json(found)
    names = [side["branch"] + marks_of(side) for side in (found["a"], found["b"])]
    rows = [
        (
            each["group"][1] if each["group"] else "all",
            each["quantity"],
            *map(figure, (each["a"], each["b"], each["delta"])),
            span(each),
            each["verdict"],
        )
        for each in found["differences"]
    ]
    print_table([("Group", "Quantity", *names, "Gain", "95 % interval", "Verdict"), *rows])
    return say(f"\nA gain is positive where {found['a']['branch']} is better. {found['caveat']}".rstrip())
