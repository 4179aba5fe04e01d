"""Commands that show how a whole benchmark stands."""

from typing import Annotated

import typer

from shoal.cli.options import Json, Limit, Where
from shoal.cli.terminal import CONFIRMATION, figure, marks_of, moment, print_json, print_table, say, score_of, span
from shoal.client.shapes import Attempt, Briefing, Row
from shoal.client.workplace import workplace


def briefing(benchmark: Where = None, as_json: Json = False) -> None:
    """Show main's score, the free issues, and what has been tried."""
    with workplace(benchmark) as here:
        if as_json:
            print_json(here.benchmark.briefing())
        else:
            _print_briefing(here.benchmark.briefing(), closed=here.benchmark.details()["status"] == "closed")


def _print_briefing(found: Briefing, *, closed: bool) -> None:
    main = found["main"]
    say(f"Main at {main['head'][:7]}: {main['verdict'] or 'not checked'}, score {score_of(main)}")
    if lead := found["lead"]:
        say(lead["sentence"])
    say(found["sealing"])
    if closed:
        say("This benchmark is closed, and takes no new pushes, issues or adoptions.")
    else:
        _print_openings(found)
    for title, attempts in (("Best routes", found["best"]), ("Latest routes", found["latest"])):
        if attempts:
            say(f"\n{title}")
            print_table([("Route", "Branch", "Author", "Result", "Score", "Remarks"), *map(_attempt, attempts)])


def _print_openings(found: Briefing) -> None:
    if quota := found["quota"]:
        frees = f" The next frees at {moment(quota['frees_at'])}." if quota["frees_at"] else ""
        say(f"Quota: {quota['used']} of {quota['limit']} jobs used in 24 hours.{frees}")
    say("\nFree issues" if found["free_issues"] else "\nNo issue is free. `shoal issue open` makes one.")
    print_table([(f"#{issue['number']}", issue["title"]) for issue in found["free_issues"]])


def _attempt(attempt: Attempt) -> tuple[object, ...]:
    remarks = " | ".join(filter(None, [attempt["problem"], attempt["notes"]]))
    result = "withdrawn" if attempt["state"] == "closed" else attempt["verdict"] or attempt["stage"]
    result += f", {CONFIRMATION[answer]}" if (answer := attempt["confirmation"]) else ""
    return attempt["route"], attempt["branch"], attempt["author"], result, score_of(attempt), remarks


def leaderboard(limit: Limit = 20, benchmark: Where = None, as_json: Json = False) -> None:
    """List routes, main and references, best first."""
    with workplace(benchmark) as here:
        rows = here.benchmark.leaderboard(limit)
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
