"""A job's files: handing in those computed elsewhere, and saving those that the server kept."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from shoal.client import data, submitting
from shoal.client.benchmark import Benchmark
from shoal.client.checkout import Checkout
from shoal.client.connection import ShoalError
from shoal.client.shapes import Job, Route
from shoal.client.uploading import upload
from verifiers.readers.near_miss import instead_of, near_miss
from verifiers.readers.outputs import left_in, name_for


def hand_in(
    benchmark: Benchmark,
    checkout: Checkout,
    path: Path,
    *,
    message: str = "",
    progress: data.Progress = data.no_progress,
) -> Route:
    """Push the branch with no job, and have `path` checked as its head's outputs."""
    details = benchmark.details()
    files = find(details["job"]["outputs"], details["read_by_content"], path)
    for file in files.values():
        _require_ignored(checkout, file)
    number = submitting.submit(benchmark, checkout, message=message, run=False)["number"]
    return send(benchmark, number, checkout.head, files, progress)


def send(benchmark: Benchmark, number: int, head: str, files: dict[str, Path], progress: data.Progress) -> Route:
    sent = [{"name": name, "digest": upload(benchmark.client, file, progress)} for name, file in files.items()]
    benchmark.client.post(benchmark.path(f"routes/{number}/outputs/"), head=head, files=sent)
    return benchmark.route(number)


def find(names: list[str], by_content: list[str], path: Path) -> dict[str, Path]:
    if not path.is_dir() and len(names) > 1:
        raise ShoalError(f"This benchmark has several outputs. Give a folder with {', '.join(names)}.", code="no_file")
    if path.is_dir():
        files = {name: path / name for name in left_in(path, names, by_content)}
    else:
        files = {name_for(path.name, names, by_content): path}
    if missing := [str(file) for file in files.values() if not file.is_file()]:
        first = next(name for name, file in files.items() if not file.is_file())
        instead = near_miss(path, first, but=set(files) - {first}) if path.is_dir() else instead_of(path)
        raise ShoalError(f"There is no file at {', '.join(missing)}.{instead}", code="no_file")
    return files


def _require_ignored(checkout: Checkout, file: Path) -> None:
    """Otherwise the advice to commit every change would put the outputs in git for good."""
    file = file.resolve()
    inside = file.is_relative_to(checkout.root.resolve())
    if inside and checkout.git().ls_files("--others", "--exclude-standard", "--", f":(literal){file}"):
        advice = "Move it out of the checkout, or name it in .gitignore."
        raise ShoalError(f"{file} would be committed with the code. {advice}", code="uncommitted")


def save(benchmark: Benchmark, job: Job, folder: Path, progress: data.Progress = data.no_progress) -> list[str]:
    """A route's code chose these names, so none may replace a file or lead out of `folder`. Returns their paths."""
    for file in job["outputs"]:
        data.require_sound(file)
        target = folder / file["name"]
        if ".git" in file["name"].lower().split("/") or not target.resolve().is_relative_to(folder.resolve()):
            raise ShoalError(f"The output {file['name']!r} cannot be kept safely in {folder}.", code="output")
        if (target.exists() or target.is_symlink()) and not data.holds(target, file):
            raise ShoalError(f"{target} exists, with other content. Give another folder.", code="exists")
    partial = folder / ".shoal-downloads"
    for file in job["outputs"]:
        data.bring(benchmark, f"jobs/{job['id']}/outputs/{quote(file['name'])}", file, folder, partial, progress)
    with suppress(OSError):
        partial.rmdir()
    return [str(folder / file["name"]) for file in job["outputs"]]
