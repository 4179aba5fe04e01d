"""`shoal benchmark import mmp-bench`."""

from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.options import Json
from shoal.cli.terminal import note, print_json, say
from shoal.cli.verify import EXIT_STATUS


def mmp_bench(
    source: Annotated[Path, typer.Argument(metavar="TASK", help="One task, a tasks/ folder, or the release's root.")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="The new folder. Several tasks each get one inside it.")],
    output: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A file of the answer. Repeatable.")] = None,
    command: Annotated[str | None, typer.Option(help="The scorer's command, as in benchmark.toml.")] = None,
    result: Annotated[str | None, typer.Option(metavar="PATH", help="The file that holds the verdict.")] = None,
    quantity: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="A number of the scorer's to make public. Repeatable.")
    ] = None,
    score: Annotated[str | None, typer.Option(metavar="FIELD", help="The public number that ranks routes.")] = None,
    as_json: Json = False,
) -> None:
    """Make benchmark folders of mmp-bench tasks, with their prompts and scorers unchanged."""
    from shoal.authoring.mmp_bench.task import Choices, is_task, tasks_in
    from shoal.authoring.mmp_bench.writing import import_task
    from verifiers.errors import BenchmarkError

    targets = {source: to} if is_task(source) else {task: to / task.name for task in tasks_in(source)}
    if len(targets) > 1 and (output or command or result):
        raise typer.BadParameter("--output, --command and --result are for one task. Import that task by itself.")
    choices, imported, failed = Choices(output or (), command, result, quantity or (), score), [], []
    for task, target in targets.items():
        try:
            imported.append(done := import_task(task, target, choices))
        except BenchmarkError as error:
            if task == source:
                raise
            failed.append({"task": task.name, "detail": str(error)})
            note(f"Error: {task.name}: {error}")
            continue
        if not as_json:
            say(
                "\n  ".join(
                    [f"Imported {done.slug} to {target}. It asks for {', '.join(done.outputs)}.", *done.notices]
                )
            )
    if as_json:
        print_json({"imported": [each.model_dump() for each in imported], "failed": failed})
    elif len(targets) > 1:
        say(f"Imported {len(imported)} of {len(targets)} tasks.")
    raise typer.Exit(EXIT_STATUS["error"] if failed else 0)
