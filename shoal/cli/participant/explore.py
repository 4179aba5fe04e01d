"""`shoal explore`, and fetching the files that a job left."""

from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.failures import status_of_failed
from shoal.cli.options import Json, Where
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import note, report, say
from shoal.client import Benchmark, outputs, submitting
from shoal.client.shapes import Job
from shoal.client.workplace import workplace


def explore(
    command: Annotated[str, typer.Argument(metavar="COMMAND", help="For sh. Put it in single quotes.")],
    wait: Annotated[bool, typer.Option("--wait", help="Show the log, and exit by how the job ends.")] = False,
    folder: Annotated[
        Path | None, typer.Option("--download", metavar="DIR", help="Wait, then save its files in this new folder.")
    ] = None,
    message: Annotated[str, typer.Option("--message", "-m", help="First commit every change, with this message.")] = "",
    as_json: Json = False,
) -> None:
    """Run any command on the server, on the current commit. It keeps what is left in $SHOAL_OUTPUT, with no check."""
    if not command.strip():
        raise typer.BadParameter("The command is empty.")
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise typer.BadParameter(f"--download takes a new or empty folder, and {folder} is neither.")
    wait = wait or folder is not None
    with workplace() as here:
        route = submitting.submit(here.benchmark, here.checkout, message=message, run=False)
        job = here.benchmark.explore(route["number"], command, here.checkout.head)
        if wait:
            note(f"Waiting for job {job['id']}: {job['url']}")
            job = submitting.Watch(here.benchmark, route, note, note if as_json else say).until_ended(job)
        _report(here.benchmark, job, folder, as_json)
    raise typer.Exit(status_of_failed(job) if wait and job["state"] != "succeeded" else 0)


def download(
    number: Annotated[int, typer.Argument(metavar="JOB", min=1)],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="No file in it is replaced.")],
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Save the files that a job left. Run it again to resume."""
    with workplace(benchmark) as here:
        _report(here.benchmark, here.benchmark.job(number), folder, as_json)


def _report(benchmark: Benchmark, job: Job, folder: Path | None, as_json: bool) -> None:
    with progress_bars() as progress:
        saved = outputs.save(benchmark, job, folder, progress) if folder else []
    files = [f"Saved {path}" for path in saved] or [f"Left {file['name']}" for file in job["outputs"]]
    lines = [f"Job {job['id']}: {job['state']}. {job['message']}".strip(), job["url"], *files]
    report({**job, "saved": saved}, as_json, "\n".join(lines))
