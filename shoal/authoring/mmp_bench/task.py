"""A task's folder as the release lays it out, and what a maintainer may say about it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from verifiers.errors import BenchmarkError, blaming
from verifiers.readers.decoding import decode
from verifiers.text import joined

_LITTER = ("__pycache__", ".git")


@dataclass(frozen=True)
class Choices:
    """The options of the command. Each overrules what is known or inferred."""

    outputs: Sequence[str] = ()
    command: str | None = None
    result: str | None = None
    quantities: Sequence[str] = ()
    score: str | None = None


@dataclass(frozen=True)
class Task:
    """`data` and `evaluator` list the files of those folders. `prompt` is all the wording that an agent gets."""

    folder: Path
    prompt: str
    data: list[str]
    evaluator: list[str]

    @property
    def name(self) -> str:
        return Path(os.path.normpath(self.folder.absolute())).name

    @classmethod
    def read(cls, folder: Path) -> Self:
        parts = {"task.md": Path.is_file, "data/": Path.is_dir, "evaluator/": Path.is_dir}
        if missing := [name for name, exists in parts.items() if not exists(folder / name)]:
            raise BenchmarkError(f"{folder} is not a whole task: it has no {joined(missing, 'or')}.")
        data, evaluator = (list(_files(folder / top, "", ())) for top in ("data", "evaluator"))
        hidden = [(folder / name).resolve() for name in ("evaluator", "CARD.md")]
        for public in ["task.md", *(f"data/{name}" for name in data)]:
            if any((folder / public).resolve().is_relative_to(each) for each in hidden):
                raise BenchmarkError(f"{public} would be public, but links to evaluator/ or CARD.md. Remove the link.")
        wording = [f"data/{name}" for name in data if name.lower() in ("task.txt", "readme", "readme.md", "readme.txt")]
        with blaming(BenchmarkError):
            texts = [decode((folder / name).read_bytes(), name) for name in ("task.md", *wording)]
        return cls(folder, "\n\n".join(texts), data, evaluator)


def is_task(folder: Path) -> bool:
    return (folder / "task.md").exists() or (folder / "evaluator").exists()


def tasks_in(folder: Path) -> list[Path]:
    """The tasks of a tasks/ folder, or of the release around one."""
    if not folder.is_dir():
        raise BenchmarkError(f"{folder} is not a folder.")
    parent = folder / "tasks" if (folder / "tasks").is_dir() else folder
    if found := [child for child in sorted(parent.iterdir()) if is_task(child) and not child.name.startswith(".")]:
        return found
    raise BenchmarkError(f"{folder} is no task and holds none. A task has task.md, data/ and evaluator/.")


def _files(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
    # Links are followed, as a download cache keeps a release that way.
    if folder.resolve() in above:
        raise BenchmarkError(f"{folder} links to a folder that holds it. Remove the link.")
    for child in sorted(folder.iterdir()):
        if child.name in _LITTER:
            continue
        if child.is_dir():
            yield from _files(child, f"{prefix}{child.name}/", (*above, folder.resolve()))
        elif child.is_file():
            yield prefix + child.name
        else:
            raise BenchmarkError(f"{child} is a broken link, or is not a regular file. Fetch the task again.")
