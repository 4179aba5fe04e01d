"""The methods of a tree in one of the server's repositories."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shoal.git import bounded, process
from shoal.git.repository import Repository
from shoal.methods import layout
from shoal.methods.layout import FOLDER, TOP, Layout

_FOLDER_MODE = b"40000"


class _Entry(NamedTuple):
    mode: bytes
    name: bytes
    id: str

    @property
    def path(self) -> str:
        return self.name.decode(errors="replace")


@dataclass(frozen=True)
class Methods:
    layout: Layout
    # By method, the id that git would give to the files that its job sees. With no folders, that is the tree's own.
    trees: dict[str, str]
    has_config: bool


def read(repository: Repository, tree: str, command: str) -> Methods:
    """`command` is the benchmark's job."""
    top = _entries(repository, tree)
    has_config = any(each.path == layout.CONFIG for each in top)
    folder = next((each for each in top if (each.mode, each.path) == (_FOLDER_MODE, FOLDER)), None)
    inner = _entries(repository, folder.id) if folder else []

    def existing(paths: Sequence[str]) -> set[str]:
        lines = repository.text("cat-file", "--batch-check=x", stdin="".join(f"{tree}:{p}\n" for p in paths).encode())
        return {path for path, line in zip(paths, lines.split("\n"), strict=True) if line == "x"}

    folders = [each.path for each in inner if each.mode == _FOLDER_MODE and each.path.isprintable()]
    found = layout.find(folders, command, existing)
    if not (folder and found.folders):
        return Methods(found, {TOP: tree}, has_config)

    def seen_by(method: str) -> str:
        kept = [each for each in inner if found.shows(f"{FOLDER}/{each.path}", method)]
        shown = (each for each in top if found.shows(each.path, method) and (kept or each != folder))
        return _id_of(each._replace(id=_id_of(kept)) if each == folder else each for each in shown)

    return Methods(found, {name: seen_by(name) for name in found.names[: layout.MOST + 1]}, has_config)


def changes(repository: Repository, head: str, base: str) -> list[list[str]]:
    """The paths that each commit changes, newest first, of those that `head` has and `base` lacks."""
    output = bounded.read(repository, "log", *layout.LOG_OPTIONS, head, f"^{base}", "--", limit=4 * bounded.MB)
    return layout.paths_by_commit(output.data)


def _entries(repository: Repository, tree: str) -> list[_Entry]:
    found = []
    for record in process.run(repository.path, "ls-tree", "-z", tree).stdout.split(b"\0")[:-1]:
        facts, _, name = record.partition(b"\t")
        mode, _, sha = facts.split()
        found.append(_Entry(mode.lstrip(b"0"), name, sha.decode()))
    return found


def _id_of(entries: Iterable[_Entry]) -> str:
    content = b"".join(b"%s %s\0%s" % (each.mode, each.name, bytes.fromhex(each.id)) for each in entries)
    return hashlib.sha1(b"tree %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
