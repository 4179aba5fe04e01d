"""`shoal run`: trying a route on one's own machine."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shoal.cli.failures import JOB_FAILED
from shoal.cli.options import Json
from shoal.cli.participant.holdout import require_holdout, run_holdout
from shoal.cli.participant.validate import layout_of
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import note, report, say
from shoal.client import ShoalError, data
from shoal.client.workplace import Workplace, workplace
from shoal.methods.layout import among

if TYPE_CHECKING:
    from shoal.runner.running import Run


def run(
    asked: Annotated[
        str | None, typer.Option("--method", metavar="NAME", help="By default, the one that you changed last.")
    ] = None,
    holdout: Annotated[
        bool, typer.Option("--holdout", help="Hide a part of the public data from the job, and score it on that.")
    ] = False,
    seed: Annotated[int | None, typer.Option(min=0, help="Which part --holdout hides. By default, 0.")] = None,
    against_main: Annotated[
        bool, typer.Option("--against-main", help="Run today's main on the same holdout, and compare.")
    ] = False,
    remark: Annotated[
        str, typer.Option("--note", metavar="TEXT", help="Record what you tried, with the holdout's result, in public.")
    ] = "",
    no_install: Annotated[
        bool, typer.Option("--no-install", help="Leave requirements.txt aside, and use Shoal's own packages.")
    ] = False,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Run as you, with your files, variables, network and GPUs.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run the benchmark's job here, from data/ into output/, in the server's sandbox if that works here."""
    from shoal.client import assets, methods, working_tree

    if seed is not None and not holdout:
        raise ShoalError("--seed chooses the part that --holdout hides. Pass both.", code="usage")
    if (against_main or remark) and not holdout:
        raise ShoalError("--against-main and --note are about a holdout. Pass --holdout too.", code="usage")
    with workplace() as here:
        layout, root = layout_of(here), here.checkout.root
        found = among(methods.files_of(here.checkout), here.benchmark.details()["job"]["run"])
        method = methods.choose(here.checkout, found, asked)
        for sentence in filter(None, [found.remark, method and f"Running the method {method}."]):
            note(sentence)
        if holdout:
            require_holdout(layout)
        with progress_bars() as progress:
            data.fetch(here.benchmark, here.checkout, progress)
        backend = working_tree.backend(
            root, sandboxed=not no_sandbox, on_install=partial(note, "Installing requirements.txt.")
        )
        # An agent's own sandbox allows no second one.
        if not (backend.sandbox.isolates or no_sandbox or os.environ.get("SHOAL_CONFINED")):
            note("No sandbox works here, so the job runs as you. `shoal doctor` says why.")

        def fetch_assets(names: Sequence[str]) -> dict[str, Path]:
            with progress_bars() as progress:
                return assets.fetch(here.benchmark, here.checkout, names, progress)

        def attempt(place: Workplace, method: str, inputs: Path, output: Path) -> "Run":
            log = _Log(as_json)
            ran = working_tree.run(
                place,
                layout,
                inputs,
                output,
                backend,
                method=method,
                fetch_assets=fetch_assets,
                install=not no_install,
                on_log=log.add,
                on_note=note,
            )
            log.add(b"\n" if log.rest else b"")
            _advise(ran)
            return ran

        if holdout:
            status = run_holdout(
                here,
                layout,
                attempt,
                method=method,
                seed=seed or 0,
                against_main=against_main,
                remark=remark,
                as_json=as_json,
            )
            raise typer.Exit(status)
        ran = attempt(here, method, root / "data", output := here.checkout.untracked_folder("output"))
    seconds, state = round(ran.report.outcome.seconds, 2), "failed" if ran.problem else "succeeded"
    document = {"state": state, "message": ran.problem, "seconds": seconds, "sandboxed": ran.report.sandboxed}
    sentence = ran.problem or f"Wrote {', '.join(ran.outputs)} to {output} in {seconds:g} s."
    report({**document, "method": method, "output": str(output)}, as_json, sentence)
    raise typer.Exit(JOB_FAILED if ran.problem else 0)


class _Log:
    """Prints a job's output in whole lines, as it comes."""

    def __init__(self, as_json: bool) -> None:
        self._print, self.rest = note if as_json else say, b""

    def add(self, content: bytes) -> None:
        lines = (self.rest + content).splitlines(keepends=True)
        self.rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        for line in lines:
            self._print(line.rstrip(b"\r\n").decode(errors="replace"))


def _advise(ran: "Run") -> None:
    outcome, given = ran.report.outcome, ran.task.resources
    if outcome.seconds > given.timeout_s:
        note(f"The server would have stopped this job at {given.timeout_s:g} s.")
    if outcome.peak_memory_mb > given.memory_mb:
        note(f"The server would have stopped this job at {given.memory_mb:,} MB. It took {outcome.peak_memory_mb:,}.")
    if ran.problem and ran.task.folders.app and not ran.report.sandboxed:
        note("Here the folder that the server shows as /app is $SHOAL_APP, so take its path from there.")
    if outcome.exit_code and ran.report.sandboxed:
        note("As on the server, it had no network, variables or ignored files. With --no-sandbox it runs as you.")
