"""Commands about one route and its job."""

from typing import Annotated

import typer

from shoal.cli.options import Json, RouteNumber, Where
from shoal.cli.participant.issues import Edit, Withdraw, discussion, text_of
from shoal.cli.terminal import CONFIRMATION, note, print_json, report, say
from shoal.cli.verify import print_check
from shoal.client import Benchmark
from shoal.client.shapes import Merge, Route
from shoal.client.submitting import Watch
from shoal.client.workplace import workplace

job_app = typer.Typer(help="Cancel a job, run it again, or save its files.", no_args_is_help=True)

JobNumber = Annotated[int | None, typer.Argument(metavar="[JOB]", min=1, help="By default, the current route's job.")]


def print_route(benchmark: Benchmark, route: Route) -> None:
    name = f"Route {route['number']} ({route['branch']})" if route["number"] else "Main"
    state = f"open, {route['stage']}" if route["state"] == "open" else route["state"]
    say(f"{name} at {route['head'][:7]}: {state}\n{route['url']}")
    if route["number"] and route["stage"] == "verified" and route["check"]:
        say(f"Commit {route['head']}, check {route['check']['id']}")
    if route["method"]:
        say(f"Method: {route['method']}")
    if route["started_from"]:
        say(f"Started from route {route['started_from']}.")
    if first := route["same_outputs_as"]:
        say(f"Its outputs are the same as those of route {first}, which came first and keeps the place.")
    if route["disqualified"]:
        say(f"Disqualified: {route['disqualified']}")
    if route["conflicts"]:
        say(f"Conflicts with main in {', '.join(route['conflicts'])}.")
        say("Run `git pull --no-rebase origin main`, edit and `git add` those files, then submit again.")
    if route["number"] and route["stage"] == "verified":
        _print_merge(benchmark.last_merge(route["number"]), route["head"])
    if job := route["job"]:
        waiting = benchmark.job(job["id"]).get("waiting") if job["state"] == "queued" else None
        say(f"Job {job['id']}: {job['state']}. {waiting['sentence'] if waiting else job['message']}".strip())
        if job["last_line"]:
            say(f"Its log ends with: {job['last_line']}")
    else:
        say("This head has no job. `shoal submit` runs it.")
    if route["check"]:
        print_check(dict(route["check"]))
    if answer := route["confirmation"]:
        later = " `shoal status` will show the answer." if answer == "pending" else ""
        say(f"\n{CONFIRMATION[answer].capitalize()}. {route['confirmation_note']}{later}")


def _print_merge(merge: Merge | None, head: str) -> None:
    if merge and merge["state"] == "pending":
        say("Its adoption is pending, until its merge with main has been checked.")
    elif merge and merge["state"] == "refused" and merge["head"] == head:
        say(f"Its adoption was refused. {merge['message']}")


def status(number: RouteNumber = None, benchmark: Where = None, as_json: Json = False) -> None:
    """Show a route, with its job and its check."""
    with workplace(benchmark) as here:
        route = here.route(number)
        if number is None and here.clone and here.checkout.head != route["head"]:
            note(f"Your branch is at {here.checkout.head[:7]}. What follows is about the head that the server has.")
        if as_json:
            print_json(route)
        else:
            print_route(here.benchmark, route)


def logs(
    number: RouteNumber = None,
    job: Annotated[int | None, typer.Option(min=1, help="This job, in place of a route's.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the route has its check.")] = False,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Print the log of a route's job."""
    if job and (follow or number is not None):
        raise typer.BadParameter("--job goes with neither a route nor --follow.")
    with workplace(benchmark) as here:
        if follow:
            Watch(here.benchmark, here.route(number), note, None if as_json else say).until_checked()
        if as_json or not follow:
            log = here.benchmark.log(job := here.job(job, number))
            report({"job": job, "log": log}, as_json, log.removesuffix("\n"))
            if not log:
                note(f"The log of job {job} is empty.")


def pr(
    number: RouteNumber = None,
    title: Annotated[str, typer.Option(help="By default, the subject of the route's last commit.")] = "",
    body: Annotated[str | None, typer.Option(help="Markdown. - reads standard input.")] = None,
    edit: Annotated[bool, typer.Option("--edit", help="Correct its title or its body.")] = False,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Withdraw it. It can be opened again.")] = False,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Open a route's pull request, to propose it for main. Or correct or withdraw it."""
    is_worded = bool(title) or body is not None
    if (withdraw and (edit or is_worded)) or (edit and not is_worded):
        raise typer.BadParameter("--edit takes --title or --body, and --withdraw goes alone.")
    with workplace(benchmark) as here:
        route, text = here.route(number), body and text_of(body)
        if withdraw:
            verb, done = "Withdrew", here.benchmark.withdraw_pull_request(route["number"])
        elif edit:
            verb, done = "Edited", here.benchmark.edit_pull_request(route["number"], title or None, text)
        else:
            verb, done = (
                "Opened",
                here.benchmark.open_pull_request(route["number"], title or route["subject"], text or ""),
            )
    report(done, as_json, f"{verb} the pull request of route {route['number']}: {done['url']}")


def review(
    number: RouteNumber = None,
    comment: Annotated[str, typer.Option(metavar="TEXT", help="First add this comment. - reads standard input.")] = "",
    edit: Edit = None,
    withdraw: Withdraw = None,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Show a route's pull request and its comments. First add, correct or withdraw one, if asked."""
    if (edit and not comment) or (withdraw and comment):
        raise typer.BadParameter("--edit takes its text from --comment, and --withdraw goes alone.")
    with workplace(benchmark) as here:
        number = here.route(number)["number"]
        proposal = here.benchmark.pull_request(number)
        if withdraw:
            here.benchmark.withdraw_route_comment(number, withdraw)
        elif edit:
            here.benchmark.edit_route_comment(number, edit, text_of(comment))
        elif comment:
            here.benchmark.comment_on_route(number, text_of(comment))
        comments = here.benchmark.review(number)
    title = f"Route {number}: {proposal['title']} ({proposal['state']})\n{proposal['url']}"
    report({**proposal, "comments": comments}, as_json, discussion(title, proposal, comments))


def disqualify(
    number: Annotated[int, typer.Argument(metavar="ROUTE", min=1)],
    reason: Annotated[str, typer.Option(help="Why. It is public.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Reinstate it.")] = False,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Take a route off the leaderboard, and bar it from adoption. For maintainers."""
    if undo == bool(reason):
        raise typer.BadParameter("Give either --reason or --undo.")
    with workplace(benchmark) as here:
        if undo:
            here.benchmark.reinstate(number)
        else:
            here.benchmark.disqualify(number, reason)
        route = here.route(number)
    also = f" The same work still stands as route {route['stands_as']}." if route["stands_as"] else ""
    report(route, as_json, f"Route {number} is {'reinstated' if undo else 'disqualified'}.{also}")


@job_app.command()
def cancel(number: JobNumber = None, benchmark: Where = None, as_json: Json = False) -> None:
    """Stop a job that is queued or running."""
    with workplace(benchmark) as here:
        job = here.benchmark.cancel_job(here.job(number))
    report(job, as_json, f"Job {job['id']} is {job['state']}.")


@job_app.command()
def retry(number: JobNumber = None, benchmark: Where = None, as_json: Json = False) -> None:
    """Run a failed or cancelled job again."""
    with workplace(benchmark) as here:
        route = here.route() if number is None else None
        if route and not route["job"]:
            here.benchmark.run(route["number"])
            job = here.benchmark.job(here.job())
        else:
            job = here.benchmark.retry_job(here.job(number))
    report(job, as_json, f"Job {job['id']} is {job['state']}.")
