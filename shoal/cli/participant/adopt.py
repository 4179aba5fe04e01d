"""`shoal adopt`, which merges only a commit that the maintainer has named or been shown."""

import sys
from typing import Annotated

import typer

from shoal.cli.options import Json, RouteNumber, Where
from shoal.cli.terminal import note, report, score_of
from shoal.client import ShoalError
from shoal.client.shapes import Route
from shoal.client.workplace import workplace

_WHOLE_ID = 40


def adopt(
    number: RouteNumber = None,
    head: Annotated[str, typer.Option(metavar="COMMIT", help="The whole id of the commit that you reviewed.")] = "",
    check: Annotated[int | None, typer.Option(min=1, help="The check that you reviewed, for uploaded outputs.")] = None,
    reason: Annotated[str, typer.Option(help="Why, where the benchmark asks for a reason.")] = "",
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Merge a route into main. For maintainers. Without --head, it shows the commit and asks."""
    with workplace(benchmark) as here:
        route = here.route(number)
        reviewed = head.strip().lower() or (here.checkout.head if number is None else "")
        if not route["head"].startswith(reviewed):
            detail = f"Route {route['number']} is at {route['head'][:7]}, not {reviewed[:7]}. Review that commit first."
            raise ShoalError(detail, code="head_moved")
        if len(reviewed) < _WHOLE_ID:
            _ask(route)
            check = check or (route["check"]["id"] if route["check"] else None)
        merge = here.benchmark.adopt(route["number"], route["head"], reason, check)
    pending = f"waits for its merge with main to be checked. `shoal status {route['number']}` says how that ends"
    outcome = "is adopted" if merge["state"] == "merged" else pending
    report(merge, as_json, f"Route {route['number']} at {route['head'][:7]} {outcome}.")


def _ask(route: Route) -> None:
    if not sys.stdin.isatty():
        advice = "Give its whole id with --head: another commit can be made to begin like a short one."
        raise ShoalError(
            f"There is no terminal at which to ask which commit you reviewed. {advice}", code="head_needed"
        )
    note(f"Route {route['number']} ({route['branch']}) by {route['author'] or 'the operator'}: {route['url']}")
    note(f"Commit {route['head']}: {route['subject']}")
    if check := route["check"]:
        note(f"Check {check['id']}: {check['verdict']}, score {score_of(check)}")
    if not typer.confirm("Is that what you reviewed, and shall it go into main?", err=True):
        raise ShoalError("Nothing was adopted.", code="declined")
