"""Bring a benchmark's files from an address or a folder, and keep them only if they are the right ones."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from shoal.authoring.preparing.download import Progress, download
from shoal.authoring.preparing.recognising import mismatch, stated_figures
from shoal.authoring.preparing.staging import discard_staging, holds, move_into_place, open_staging
from verifiers.benchmark.spec import Download, Spec
from verifiers.errors import BenchmarkError
from verifiers.text import joined

CHUNK = 1 << 20


def fetch(spec: Spec, plan: Download, folder: Path, source: str | Path | None, progress: Progress) -> list[str]:
    names, figures = list(dict.fromkeys(plan.files)), stated_figures(folder)
    if holds(folder, names):
        if not (fault := mismatch(spec, figures, folder)):
            return []
        if source is None:
            raise BenchmarkError(f"{folder} holds the wrong files. {fault} Remove {joined(names)}, and try again.")

    source = plan.url if source is None else source
    shipped = _shipped_inputs(spec, names, folder)
    if isinstance(source, str) and re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", source):
        staging = _download_all(source, names, folder, progress)
    else:
        staging = _copy_all(Path(source).expanduser(), names, folder, progress)
    for name in shipped:
        (staging / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / name, staging / name)

    if fault := mismatch(spec, figures, staging):
        discard_staging(folder)
        raise BenchmarkError(
            f"The files from {source} are not those of {spec.slug}. {fault} Nothing was changed. "
            "Pass --from with the folder or address of the right files."
        )
    return move_into_place(folder, names)


def _shipped_inputs(spec: Spec, names: Sequence[str], folder: Path) -> list[str]:
    """The verifier's other files, which must stand beside the new ones when the controls are measured."""
    shipped = [name for name in spec.verifier.input_files() if name not in names]
    if missing := [name for name in shipped if not (folder / name).is_file()]:
        raise BenchmarkError(f"benchmark.toml names {joined(missing)}, in neither the folder nor prepare.files.")
    return shipped


def _download_all(base: str, names: Sequence[str], folder: Path, progress: Progress) -> Path:
    if not base.lower().startswith(("http://", "https://")):
        raise BenchmarkError(f"Cannot download from {base}. Give an http:// or https:// address, or a folder.")
    if shared := [name for name in names if _shares_base_name(name, names)]:
        raise BenchmarkError(f"{joined(shared)} in prepare.files would come from the same address. Rename one.")
    staging = open_staging(folder, names)
    address, mark, query = base.partition("#")[0].partition("?")
    try:
        for name in names:
            url = f"{address.rstrip('/')}/{quote(PurePosixPath(name).name)}{mark}{query}"
            download(url, staging / name, progress)
    finally:
        if not any((staging / name).exists() for name in names):
            discard_staging(folder)
    return staging


def _copy_all(source: Path, names: Sequence[str], folder: Path, progress: Progress) -> Path:
    if not source.is_dir():
        raise BenchmarkError(f"{source} is not a folder. Pass --from the folder that holds {_base_names(names)}.")
    found = {name: path for name in names if (path := _find(source, name, names))}
    if missing := [name for name in names if name not in found]:
        raise BenchmarkError(f"{source} lacks {_base_names(missing)}. Pass --from a folder that holds every file.")
    # A half-finished download must not take the copies for its own bytes.
    discard_staging(folder)
    staging = open_staging(folder, names)
    for name, path in found.items():
        _copy(path, staging / name, progress)
    return staging


def _find(source: Path, name: str, names: Sequence[str]) -> Path | None:
    places = [name] if _shares_base_name(name, names) else [name, PurePosixPath(name).name]
    return next((source / place for place in places if (source / place).is_file()), None)


def _copy(path: Path, target: Path, progress: Progress) -> None:
    total = path.stat().st_size
    with path.open("rb") as original, target.open("wb") as copy:
        while chunk := original.read(CHUNK):
            copy.write(chunk)
            progress(target.name, copy.tell(), total)


def _shares_base_name(name: str, names: Sequence[str]) -> bool:
    return sum(PurePosixPath(other).name == PurePosixPath(name).name for other in names) > 1


def _base_names(names: Sequence[str]) -> str:
    return joined([PurePosixPath(name).name for name in names])
