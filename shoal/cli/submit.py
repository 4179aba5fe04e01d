from typing import Annotated

import typer

from shoal.cli.failures import JOB_FAILED
from shoal.cli.options import Json
from shoal.cli.routes import print_route
from shoal.cli.terminal import note, print_json, say
from shoal.cli.verify import EXIT_STATUS
from shoal.client import submitting
from shoal.client.shapes import Route
from shoal.client.workplace import workplace


def submit(
    wait: Annotated[bool, typer.Option("--wait", help="Show the log and the check, and exit by the verdict.")] = False,
    no_job: Annotated[bool, typer.Option("--no-job", help="Save the work without running it.")] = False,
    message: Annotated[str, typer.Option("--message", "-m", help="First commit every change, with this message.")] = "",
    as_json: Json = False,
) -> None:
    """Push the current branch as a route. With --wait, exits 0 passed, 1 failed, 3 invalid, 4 error, 5 job failed."""
    if wait and no_job:
        raise typer.BadParameter("With --no-job there is nothing to wait for. Give one of the two.")
    with workplace() as here:
        route = submitting.submit(here.benchmark, here.checkout, message=message, run=not no_job)
        if wait:
            note(f"Waiting for route {route['number']}: {route['url']}")
            route = submitting.Watch(here.benchmark, route, note, note if as_json else say).until_checked()
        if as_json:
            print_json(route)
        else:
            print_route(here.benchmark, route)
    raise typer.Exit(_exit_status(route) if wait else 0)


def _exit_status(route: Route) -> int:
    if check := route["check"]:
        return EXIT_STATUS[check["verdict"]]
    job = route["job"]
    return JOB_FAILED if job and (job["fault"] == "route" or job["state"] == "cancelled") else EXIT_STATUS["error"]
