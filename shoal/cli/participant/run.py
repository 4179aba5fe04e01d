"""`shoal run` and `shoal validate`: trying a route on one's own machine."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shoal.cli.failures import JOB_FAILED
from shoal.cli.options import Json
from shoal.cli.participant.holdout import require_holdout, run_holdout
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import note, report, say
from shoal.cli.verify import EXIT_STATUS
from shoal.client import ShoalError, data
from shoal.client.shapes import JobTable
from shoal.client.workplace import Workplace, workplace

if TYPE_CHECKING:
    from verifiers.output_format import Layout
    from verifiers.validating import Validation


def run(
    holdout: Annotated[
        bool, typer.Option("--holdout", help="Hide a part of the public data from the job, and score it on that.")
    ] = False,
    seed: Annotated[int | None, typer.Option(min=0, help="Which part --holdout hides. By default, 0.")] = None,
    no_install: Annotated[
        bool, typer.Option("--no-install", help="Leave requirements.txt aside, and use the packages that you have.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run the benchmark's job here, from data/ into output/. It runs as you, with no sandbox and no limits."""
    from shoal.cli.participant.packages import packages_for
    from shoal.client import assets
    from shoal.client.app_folder import app_folder

    if seed is not None and not holdout:
        raise ShoalError("--seed chooses the part that --holdout hides. Pass both.", code="usage")
    with tempfile.TemporaryDirectory(prefix="shoal-assets-") as linked:
        with workplace() as here, progress_bars() as progress:
            job, root, layout = here.benchmark.details()["job"], here.checkout.root, _layout(here)
            timeout_s, names = _asked(job, root)
            if holdout:
                require_holdout(layout)
            data.fetch(here.benchmark, here.checkout, progress)
            assets.lay_out(here.benchmark, here.checkout, names, Path(linked), progress)
        here.checkout.ignore("__pycache__/")
        packages = None if no_install else packages_for(here.checkout)
        if job["app"]:
            note("Here the folder that the server shows as /app is $SHOAL_APP, so take its path from there.")

        def attempt(inputs: Path, output: Path) -> tuple[str, float]:
            began = time.monotonic()
            with app_folder(inputs, output, layout.outputs, layout.by_content) if job["app"] else nullcontext() as app:
                folders = {"SHOAL_DATA": inputs, "SHOAL_ASSETS": Path(linked), "SHOAL_OUTPUT": output}
                status = _execute(job["run"], root, folders | ({"SHOAL_APP": app} if app else {}), packages, as_json)
            if (seconds := round(time.monotonic() - began, 2)) > timeout_s:
                note(f"The server would have stopped this job at {timeout_s:g} s.")
            return _problem(job, layout, status, output), seconds

        if holdout:
            raise typer.Exit(run_holdout(layout, root, seed or 0, attempt, as_json))
        output = here.checkout.untracked_folder("output")
        _remove_old_outputs(layout, output)
        problem, seconds = attempt(root / "data", output)
    document = {"state": "failed" if problem else "succeeded", "message": problem, "seconds": seconds}
    sentence = problem or f"Wrote {', '.join(_left(layout, output))} to {output} in {seconds:g} s."
    report({**document, "output": str(output)}, as_json, sentence)
    raise typer.Exit(JOB_FAILED if problem else 0)


def _layout(here: Workplace) -> "Layout":
    from verifiers.output_format import Layout

    return Layout.model_validate(here.benchmark.client.get(f"/b/{here.benchmark.slug}/format.json"))


def _asked(job: JobTable, root: Path) -> tuple[float, list[str]]:
    """The time and the assets that the server would give this tree."""
    from shoal.runner import job_config
    from verifiers.benchmark.spec import Job

    if not (root / job_config.NAME).exists():
        return job["timeout_s"], []
    ceilings: dict[str, Any] = {f"max_{key}": value for key, value in job["ceilings"].items()}
    allowed = Job.model_construct(timeout_s=job["timeout_s"], memory_mb=job["memory_mb"], **ceilings)
    try:
        with (root / job_config.NAME).open("rb") as file:
            asked = job_config.parse(file.read(job_config.MAX_BYTES + 1))
        return asked.granted(allowed).timeout_s, asked.assets
    except job_config.BadAsks as error:
        raise ShoalError(str(error), code="bad_asks") from error


def _remove_old_outputs(layout: "Layout", output: Path) -> None:
    """What an earlier run left must not pass for this one's."""
    from verifiers.readers.outputs import stand_ins

    for name in [*layout.outputs, *(other for each in layout.by_content for other in stand_ins(each))]:
        if not (output / name).parent.resolve().is_relative_to(output.resolve()):
            raise ShoalError(f"The output {name!r} would lie outside {output}.", code="output")
        (output / name).unlink(missing_ok=True)


def _execute(command: str, root: Path, folders: dict[str, Path], packages: Path | None, as_json: bool) -> int:
    environment = {
        **{name: value for name, value in os.environ.items() if name != "SHOAL_TOKEN"},
        # As on the server, `python` is Shoal's own, which has the libraries that jobs are promised.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        "PYTHONUNBUFFERED": "1",
        **{name: str(folder) for name, folder in folders.items()},
    }
    if packages:
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(packages), os.environ.get("PYTHONPATH")]))
    with subprocess.Popen(
        ["sh", "-c", command],
        cwd=root,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            (note if as_json else say)(line.removesuffix("\n"))
    return process.returncode


def _problem(job: JobTable, layout: "Layout", status: int, output: Path) -> str:
    from verifiers.readers.near_miss import near_miss

    if status:
        return f"`{job['run']}` exited with status {status}."
    left = _left(layout, output)
    if missing := [name for name in left if (output / name).is_symlink() or not (output / name).is_file()]:
        instead = near_miss(output, missing[0], but=set(left) - set(missing))
        return f"The job did not leave {', '.join(missing)} in $SHOAL_OUTPUT as a regular file.{instead}"
    return f"The job left one output in several formats: {', '.join(left)}." if len(left) > len(layout.outputs) else ""


def _left(layout: "Layout", output: Path) -> list[str]:
    from verifiers.readers.outputs import left_for

    names = layout.outputs
    return [left for name in names for left in left_for(output, name, by_content=layout.by_content, declared=names)]


def validate(
    outputs: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The one output, or a folder of them. By default, output/.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check the format of outputs against the public data. Needs no key, costs no quota, and gives no score."""
    with workplace() as here, progress_bars() as progress:
        found = validation(here, outputs, progress)
    lines = [
        f"{found.result.capitalize()}. {found.scope}",
        *(f"Problem: {sentence}" for sentence in found.problems),
        *(f"Warning: {sentence}" for sentence in found.warnings),
    ]
    report(found.model_dump(), as_json, "\n".join(lines))
    raise typer.Exit(EXIT_STATUS["invalid"] if found.result == "invalid" else 0)


def validation(here: Workplace, outputs: Path | None, progress: data.Progress = data.no_progress) -> "Validation":
    from verifiers import validating
    from verifiers.errors import BenchmarkError

    benchmark, checkout, layout = here.benchmark, here.checkout, _layout(here)
    if layout.needs_data:
        data.fetch(benchmark, checkout, progress)
    try:
        return validating.validate(layout, checkout.root, outputs or checkout.root / "output")
    except BenchmarkError as error:
        raise ShoalError(f"The benchmark's public data cannot be used: {error}", code="data") from error
