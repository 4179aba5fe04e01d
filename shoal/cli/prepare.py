"""`shoal benchmark prepare`: download or generate the data of a benchmark folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.terminal import fail, plain, say


def prepare(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The benchmark's folder.")],
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="FOLDER_OR_URL", help="Take the files from here, not from their usual address."),
    ] = None,
) -> None:
    """Download or generate a benchmark's data and answer key."""
    from verifiers import preparing
    from verifiers.errors import BenchmarkError

    try:
        with _progress_bars() as progress:
            written = preparing.prepare(folder, source=source, progress=progress)
    except BenchmarkError as error:
        fail(error)
    for name in written:
        say(f"Wrote {name}")
    say(f"{folder} is ready to publish." if written else f"{folder} is already prepared.")


@contextmanager
def _progress_bars() -> Iterator[Callable[[str, int, int | None], None]]:
    """One bar per file, on standard error."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(), TimeRemainingColumn()
    bars = Progress(*columns, console=Console(stderr=True))
    tasks: dict[str, TaskID] = {}

    def show(name: str, done: int, total: int | None) -> None:
        if name not in tasks:
            bars.start()
            tasks[name] = bars.add_task(plain(name), completed=done, total=total)
        bars.update(tasks[name], completed=done, total=total)

    try:
        yield show
    finally:
        if tasks:
            bars.stop()
