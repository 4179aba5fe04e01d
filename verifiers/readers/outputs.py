"""Which files stand for a job's outputs. Shoal's readers go by content, so a table may take the place of another."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from verifiers.errors import InvalidOutputs, Unreadable, blaming
from verifiers.readers.files import require_given, require_output
from verifiers.text import joined

TABLE_SUFFIXES = (".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz")
SUFFIXES = (".h5ad", *TABLE_SUFFIXES, ".vcc")


def stand_ins(name: str) -> list[str]:
    """The same name in the other formats: prediction.csv for prediction.h5ad."""
    suffix = next((suffix for suffix in SUFFIXES if name.lower().endswith(suffix)), None)
    return [name[: -len(suffix)] + other for other in SUFFIXES if other != suffix] if suffix else []


def left_for(folder: Path, name: str, *, by_content: Collection[str], declared: Iterable[str] = ()) -> list[str]:
    """The names under which `folder` holds the output `name`. That name wins, and is the answer if none is there."""
    if name not in by_content or os.path.lexists(folder / name):
        return [name]
    taken = set(declared)
    return [other for other in stand_ins(name) if other not in taken and os.path.lexists(folder / other)] or [name]


def left_in(folder: Path, names: Sequence[str], by_content: Collection[str]) -> list[str]:
    """The same for all of `names`."""
    return [left for name in names for left in left_for(folder, name, by_content=by_content, declared=names)]


def are_complete(given: Collection[str], names: Sequence[str], by_content: Collection[str]) -> bool:
    """Whether `given` has exactly one file for each of `names`."""
    choices = [{name, *stand_ins(name)} - (set(names) - {name}) if name in by_content else {name} for name in names]
    return len(given) == len(names) and all(choice & set(given) for choice in choices)


def name_for(given: str, names: Sequence[str], by_content: Collection[str]) -> str:
    """The name under which one file of any name stands for the one output. Messages then call a .vcc file one."""
    if are_complete([given], names, by_content):
        return given
    packed = [other for other in stand_ins(names[0]) if other.endswith(".vcc")] if names[0] in by_content else []
    return packed[0] if packed and given.lower().endswith(".vcc") else names[0]


def find_outputs(folder: Path, names: Sequence[str], by_content: Collection[str]) -> dict[str, str]:
    """For each of `names`, the regular file under `folder` that stands for it. Raises InvalidOutputs."""
    found, problems = {}, []
    for name in names:
        left = left_for(folder, name, by_content=by_content, declared=names)
        if len(left) > 1:
            problems.append(f"{joined(left)} could each stand for {name}. Leave one.")
        try:
            require_output(folder, left[0], names)
        except Unreadable as error:
            problems.append(str(error))
        found[name] = left[0]
    if problems:
        raise InvalidOutputs(*problems)
    return found


def require_the_output(path: Path, declared: Sequence[str]) -> None:
    """One file may be given in place of a folder, if the job has one output. Raises InvalidOutputs."""
    with blaming(InvalidOutputs):
        require_given(path)
    if len(declared) > 1:
        raise InvalidOutputs(f"This benchmark has several outputs. Give a folder with {', '.join(declared)}.")


def seed_folder(run: int, seeds: int) -> str:
    """What the names of a run's outputs start with, among those of a job with several seeds. Runs count from 0."""
    return f"seed-{run + 1}/" if seeds > 1 else ""
