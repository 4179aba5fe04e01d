"""`shoal vcc`: a route's prediction, packed for the Virtual Cell Challenge."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.options import Json, Where
from shoal.cli.progress import progress_bars
from shoal.cli.terminal import report
from shoal.cli.verify import EXIT_STATUS
from shoal.client import ShoalError, outputs
from shoal.client.workplace import workplace
from verifiers.errors import InvalidOutputs
from verifiers.readers.outputs import SUFFIXES, find_outputs, require_the_output, seed_folder

_UNCHECKED = "With no bundle, its genes, contexts, perturbations and numbers of cells were not checked."


def vcc(
    source: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A prediction, or a folder with one. By default, output/.")
    ] = None,
    route: Annotated[int | None, typer.Option(metavar="N", min=0, help="Fetch this route's outputs instead.")] = None,
    target: Annotated[Path, typer.Option("--to", metavar="FILE", help="It must be new.")] = Path("prediction.vcc"),
    bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The Challenge's controls bundle, which says what it asks for.")
    ] = None,
    no_bundle: Annotated[
        bool, typer.Option("--no-bundle", help="Take any genes, labels and numbers of cells.")
    ] = False,
    perturbation: Annotated[str | None, typer.Option(metavar="COLUMN", help="It becomes target_gene.")] = None,
    context: Annotated[str | None, typer.Option(metavar="COLUMN", help="It becomes context.")] = None,
    control: Annotated[str | None, typer.Option(metavar="LABEL", help="Of control cells, which are left out.")] = None,
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Pack predicted counts as a .vcc file for the Virtual Cell Challenge. Exits 3 for what it would refuse."""
    if (bundle is not None) == no_bundle:
        raise typer.BadParameter("Pass either --bundle DIR, to check the file as the Challenge does, or --no-bundle.")
    if source and route is not None:
        raise typer.BadParameter("Give a file or --route, not both.")
    if os.path.lexists(target):
        raise ShoalError(f"{target} exists, and is left as it is. Name another file with --to.", code="exists")
    from shoal.authoring.vcc import bundle as bundles
    from shoal.authoring.vcc import labels, packing

    asked = bundles.read(bundle) if bundle else None
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _outputs(source, route, benchmark, target.parent) as path:
            found = _prediction(path)
            packed = packing.pack(found, found.name, target, labels.Naming(perturbation, context, control), asked)
    except InvalidOutputs as invalid:
        lines = ["Nothing was written.", *(f"Problem: {sentence}" for sentence in invalid.problems)]
        report({"file": None, "problems": invalid.problems}, as_json, "\n".join(lines))
        raise typer.Exit(EXIT_STATUS["invalid"]) from None
    wrote = f"Wrote {target}: {packed.cells:,} cells, {packed.genes:,} genes, {packed.bytes:,} bytes."
    lines = [*packed.notes, wrote, *([] if asked else [_UNCHECKED])]
    report({"file": str(target), "problems": [], **asdict(packed)}, as_json, "\n".join(lines))


@contextmanager
def _outputs(source: Path | None, route: int | None, where: str | None, beside: Path) -> Iterator[Path]:
    if source:
        yield source
    elif route is None:
        with workplace(where) as here:
            yield here.checkout.root / "output"
    else:
        with tempfile.TemporaryDirectory(prefix=".outputs-", dir=beside) as folder:
            with workplace(where) as here, progress_bars() as progress:
                job = here.benchmark.job(here.job(route=route))
                if not job["outputs"]:
                    raise ShoalError(f"The job of route {route} has no outputs: it is {job['state']}.", code="no_file")
                outputs.save(here.benchmark, job, Path(folder), progress)
            yield Path(folder)


def _prediction(path: Path) -> Path:
    """Of a job with several seeds, the first run's."""
    if not path.is_dir():
        require_the_output(path, ())
        return path
    folder = first if (first := path / seed_folder(0, seeds=2)).is_dir() else path
    names = [file.name for file in folder.iterdir()]
    matrices = [name for name in names if name.lower().endswith(SUFFIXES)] or names
    name = matrices[0] if len(matrices) == 1 else "prediction.h5ad"
    return folder / find_outputs(folder, [name], [name])[name]
