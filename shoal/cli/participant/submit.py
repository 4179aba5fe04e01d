from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.failures import status_of_failed
from shoal.cli.options import Json
from shoal.cli.participant.routes import print_route
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import note, print_json, say
from shoal.cli.verify import EXIT_STATUS
from shoal.client import ShoalError, outputs, submitting, workspace_route
from shoal.client.shapes import Route
from shoal.client.workplace import workplace


def submit(
    folder: Annotated[
        Path,
        typer.Argument(metavar="[DIR]", exists=True, file_okay=False, help="A checkout or a workspace."),
    ] = Path(),
    wait: Annotated[bool, typer.Option("--wait", help="Show the log and the check, and exit by the verdict.")] = False,
    no_job: Annotated[bool, typer.Option("--no-job", help="Save the work without running it.")] = False,
    message: Annotated[str, typer.Option("--message", "-m", help="First commit every change, with this message.")] = "",
    computed: Annotated[
        Path | None,
        typer.Option("--outputs", metavar="PATH", help="Run no job: check this file or folder, computed elsewhere."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Push the current branch as a route, or send in a workspace's outputs and scripts.

    With --wait, exits 0 passed, 1 failed, 3 invalid, 4 error, 5 job failed.
    """
    if computed and no_job:
        raise typer.BadParameter("--outputs asks for a check, and --no-job for none. Give one of the two.")
    if wait and no_job:
        raise typer.BadParameter("With --no-job there is nothing to wait for. Give one of the two.")
    with workplace(folder=folder) as here:
        if here.workspace:
            if no_job:
                raise typer.BadParameter("A workspace sends in outputs to be checked, so --no-job does not apply.")
            with progress_bars() as progress:
                route = workspace_route.hand_in(
                    here.benchmark, here.workspace, computed, message=message, tell=note, progress=progress
                )
        elif computed:
            with progress_bars() as progress:
                route = outputs.hand_in(here.benchmark, here.checkout, computed, message=message, progress=progress)
        else:
            route = submitting.submit(here.benchmark, here.checkout, message=message, run=not no_job)
        if route["issue"]:
            with suppress(ShoalError):  # The issue may be hidden.
                if (holder := here.benchmark.issue(route["issue"])["claimed_by"]) not in (None, route["author"]):
                    note(f"{holder} holds issue #{route['issue']}, so you may be doing the same work.")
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
    return status_of_failed(route["job"])
