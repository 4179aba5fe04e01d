"""Commands that show how a whole benchmark stands."""

from shoal.cli.options import Json, Limit, Where
from shoal.cli.terminal import print_json, print_table, say, score_of
from shoal.client.shapes import Attempt, Briefing, Row
from shoal.client.workplace import workplace


def briefing(benchmark: Where = None, as_json: Json = False) -> None:
    """Show main's score, the free issues, and what has been tried."""
    with workplace(benchmark) as here:
        (print_json if as_json else _print_briefing)(here.benchmark.briefing())


def _print_briefing(found: Briefing) -> None:
    main = found["main"]
    say(f"Main at {main['head'][:7]}: {main['verdict'] or 'not checked'}, score {score_of(main)}")
    if quota := found["quota"]:
        frees = f" The next frees at {quota['frees_at']}." if quota["frees_at"] else ""
        say(f"Quota: {quota['used']} of {quota['limit']} jobs used in 24 hours.{frees}")
    say("\nFree issues" if found["free_issues"] else "\nNo issue is free. `shoal issue open` makes one.")
    print_table([(f"#{issue['number']}", issue["title"]) for issue in found["free_issues"]])
    for title, attempts in (("Best routes", found["best"]), ("Latest routes", found["latest"])):
        if attempts:
            say(f"\n{title}")
            print_table([("Route", "Branch", "Author", "Result", "Score", "Remarks"), *map(_attempt, attempts)])


def _attempt(attempt: Attempt) -> tuple[object, ...]:
    remarks = " | ".join(filter(None, [attempt["problem"], attempt["notes"]]))
    result = attempt["verdict"] or attempt["stage"]
    return attempt["route"], attempt["branch"], attempt["author"], result, score_of(attempt), remarks


def leaderboard(limit: Limit = 20, benchmark: Where = None, as_json: Json = False) -> None:
    """List routes, main and references, best first."""
    with workplace(benchmark) as here:
        rows = here.benchmark.leaderboard(limit)
    if as_json:
        print_json(rows)
    else:
        print_table([("Score", "Kind", "Name", "Author", "Owner's attempts", "Verdict"), *map(_row, rows)])


def _row(row: Row) -> tuple[object, ...]:
    kind = f"route {row['route']}" if row["route"] else row["kind"] if row["recomputed"] else "published elsewhere"
    return score_of(row), kind, row["name"], row["author"], row["attempts"], row["verdict"]
