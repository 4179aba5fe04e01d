"""What differs between two commits, as much of it as one page can hold."""

import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from shoal.git import bounded
from shoal.git.bounded import KB, MB, object_id
from shoal.git.repository import Repository

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

TREE_ENTRIES = 20_000
FILES = 200
LINES = 5000
FILE_LINES = 1000
LINE_CHARACTERS = 1000
CHARACTERS = 512 * KB

_DIFF = ("diff-tree", "-r", "--find-renames", "-l200", "--no-ext-diff", "--no-textconv")
# git calls a larger file binary, and so does not compare its lines.
_FOR_A_PAGE = ("-c", "core.bigFileThreshold=1m", *_DIFF)
_STATUSES = {"A": "added", "D": "deleted", "R": "renamed", "M": "modified", "T": "replaced"}
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")

Kind = Literal["added", "deleted", "context", "hunk", "note"]
_SIGNS: dict[str, Kind] = {"+": "added", "-": "deleted"}


@dataclass(frozen=True)
class Line:
    kind: Kind
    text: str
    old: int | None = None
    new: int | None = None
    cut: bool = False


@dataclass(frozen=True)
class FileChange:
    path: str
    old_path: str
    status: str
    old_mode: str
    mode: str
    additions: int = 0
    deletions: int = 0
    binary: bool = False
    lines: tuple[Line, ...] = ()
    cut: bool = False

    @property
    def mode_changed(self) -> bool:
        return self.status not in ("added", "deleted") and self.old_mode != self.mode


@dataclass(frozen=True)
class Changes:
    base: str
    head: str
    files: tuple[FileChange, ...] = ()
    # The totals also count the files that are left out.
    file_count: int = 0
    additions: int = 0
    deletions: int = 0
    cut: bool = False
    # Nothing could be compared, so the totals say nothing.
    too_large: bool = False


def comparable(repository: Repository, base: str, head: str) -> bool:
    """git lists every changed path in memory before it writes one, and a few objects can expand to billions."""
    for commit in (base, head):
        paths = bounded.read(repository, "ls-tree", "-r", "-t", "-z", "--name-only", object_id(commit), limit=8 * MB)
        if paths.cut or paths.data.count(b"\0") > TREE_ENTRIES:
            return False
    return True


def compare(repository: Repository, base: str, head: str) -> Changes:
    too_large = Changes(base, head, cut=True, too_large=True)
    if not comparable(repository, base, head):
        return too_large
    summary = bounded.read(repository, *_FOR_A_PAGE, "--raw", "--numstat", "-z", base, head, limit=16 * MB)
    if summary.cut:
        return too_large
    files = _summarised([record.decode(errors="replace") for record in summary.records(b"\0")])
    patch = bounded.read(repository, *_FOR_A_PAGE, "--patch", base, head, limit=8 * MB)
    shown = tuple(_with_lines(files[:FILES], patch))
    return Changes(
        base,
        head,
        shown,
        file_count=len(files),
        additions=sum(file.additions for file in files),
        deletions=sum(file.deletions for file in files),
        cut=len(files) > len(shown) or any(file.cut for file in shown),
    )


def whole_patch(repository: Repository, base: str, head: str) -> AsyncIterator[bytes]:
    """For commits that are `comparable`."""
    arguments = ("-c", "core.bigFileThreshold=50m", *_DIFF, "--patch", object_id(base), object_id(head))
    return bounded.stream(repository, *arguments)


def _summarised(records: list[str]) -> list[FileChange]:
    """git writes every file's modes and paths, and then, in the same order, every file's counts."""
    files: list[FileChange] = []
    counted: list[FileChange] = []
    fields = iter(records)
    for field in fields:
        if field.startswith(":"):
            old_mode, mode, _, _, status = field[1:].split()
            old_path = next(fields)
            path = next(fields) if status[0] == "R" else old_path
            files.append(FileChange(path, old_path, _STATUSES[status[0]], old_mode, mode))
            continue
        added, deleted, path = field.split("\t", 2)
        if not path:  # A rename, whose two paths follow.
            next(fields), next(fields)
        file = files[len(counted)]
        counted.append(
            replace(file, binary=True) if added == "-" else replace(file, additions=int(added), deletions=int(deleted))
        )
    return counted


def _with_lines(files: list[FileChange], patch: bounded.Output) -> Iterator[FileChange]:
    sections = iter((b"\n" + patch.data).split(b"\ndiff --git ")[1 : -1 if patch.cut else None])
    lines_left, characters_left = LINES, CHARACTERS
    for file in files:
        # A file that became a link, or the reverse, is written as a deletion and then an addition.
        own = list(islice(sections, 2 if file.status == "replaced" else 1))
        lines: list[Line] = []
        cut = not own
        for line in (line for section in own for line in _lines(section)):
            if len(lines) == FILE_LINES or lines_left <= 0 or characters_left <= 0:
                cut = True
                break
            lines.append(line)
            lines_left, characters_left = lines_left - 1, characters_left - len(line.text)
        yield replace(file, lines=tuple(lines), cut=cut or any(line.cut for line in lines))


def _lines(section: bytes) -> Iterator[Line]:
    start = section.find(b"\n@@ ")
    old = new = 0
    for raw in section[start:].strip(b"\n").split(b"\n") if start >= 0 else ():
        whole = raw.decode(errors="replace").removesuffix("\r")
        sign, text, cut = whole[:1], whole[1 : LINE_CHARACTERS + 1], len(whole) > LINE_CHARACTERS + 1
        if hunk := _HUNK.match(whole):
            old, new = int(hunk[1]), int(hunk[2])
            yield Line("hunk", sign + text)
        elif sign == "\\":
            yield Line("note", text.strip())
        else:
            yield Line(
                _SIGNS.get(sign, "context"), text, None if sign == "+" else old, None if sign == "-" else new, cut
            )
            old, new = old + (sign != "+"), new + (sign != "-")
