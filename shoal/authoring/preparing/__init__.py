"""Fill a benchmark folder's data/ and evaluator/, as the [prepare] table of its benchmark.toml says."""

from pathlib import Path

from shoal.authoring.preparing.download import Progress
from shoal.authoring.preparing.fetching import fetch
from shoal.authoring.preparing.planted import plant_in
from shoal.authoring.preparing.simulating import simulate
from shoal.authoring.preparing.staging import locked
from verifiers.benchmark.spec import Download, Plant, Simulate, load
from verifiers.errors import BenchmarkError

__all__ = ["Progress", "prepare"]


def prepare(folder: Path, *, source: str | Path | None = None, progress: Progress | None = None) -> list[str]:
    """Return the files written, relative to `folder`: none if it was prepared already.

    `source`, a folder or an http(s) address, replaces the address of a download. For a planted signal it is the
    table of profiles. Raises BenchmarkError.
    """
    spec = load(folder)
    if spec.prepare is None:
        raise BenchmarkError(f"{folder} has nothing to prepare: its benchmark.toml has no [prepare] table.")
    if source is not None and isinstance(spec.prepare, Simulate):
        raise BenchmarkError(f"The data of {spec.slug} is generated, not downloaded. Leave out --from.")
    try:
        with locked(folder):
            if isinstance(spec.prepare, Download):
                return fetch(spec, spec.prepare, folder, source, progress or _ignore)
            if isinstance(spec.prepare, Plant):
                return plant_in(spec, spec.prepare, folder, None if source is None else Path(source))
            return simulate(folder, spec.prepare.generator)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise BenchmarkError(f"Cannot prepare {folder}: {error.strerror or error}{place}.") from error


def _ignore(name: str, done: int, total: int | None) -> None:
    """Progress that nobody watches."""
