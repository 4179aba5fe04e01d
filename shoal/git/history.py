"""Commits: finding one by its id, and listing them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from shoal.git import bounded
from shoal.git.bounded import KB, object_id
from shoal.git.changes import EMPTY_TREE
from shoal.git.repository import Repository

PARENTS, NEW_COMMITS = 50, 500
MESSAGE_BYTES = 64 * KB

_FORMAT = "--format=%H%n%at%n%<(100,trunc)%an%n%<(200,trunc)%s"
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class LoggedCommit:
    sha: str
    short: str
    subject: str
    author: str
    date: datetime


@dataclass(frozen=True)
class CommitDetail(LoggedCommit):
    parents: tuple[str, ...]
    message: str
    message_cut: bool

    @property
    def base(self) -> str:
        """What the commit's diff starts from."""
        return self.parents[0] if self.parents else EMPTY_TREE

    @property
    def body(self) -> str:
        """What the message says beyond the subject, which is all of it if the subject was shortened."""
        first, _, rest = self.message.partition("\n\n")
        return rest.strip("\n") if first.split() == self.subject.split() else self.message


def matching(repository: Repository, prefix: str) -> list[str]:
    """The commits whose ids start with `prefix`. A branch that is named like an id plays no part."""
    if not re.fullmatch("[0-9a-fA-F]{7,40}", prefix):
        return []
    objects = repository.text("rev-parse", f"--disambiguate={prefix.lower()}")
    kinds = repository.text("cat-file", "--batch-check=%(objecttype) %(objectname)", stdin=objects.encode())
    return [line.removeprefix("commit ") for line in kinds.splitlines() if line.startswith("commit ")]


def commits(
    repository: Repository, head: str, *, exclude: str | None = None, skip: int = 0, limit: int = 50
) -> list[LoggedCommit]:
    """Newest first: `head` and its ancestors, less `exclude` and its ancestors."""
    revisions = [object_id(head), *([f"^{object_id(exclude)}"] if exclude else [])]
    # Keeping parents after their children takes a walk of the whole history, which the newest commit doesn't need.
    order = ["--date-order"] if skip + limit > 1 else []
    arguments = ("log", _FORMAT, *order, f"--skip={skip:d}", f"-n{limit:d}")
    output = bounded.read(repository, *arguments, *revisions, "--", limit=(limit + 64) * 2 * KB)
    lines = [line.decode(errors="replace").strip()[:200] for line in output.data.split(b"\n")]
    return [
        LoggedCommit(sha, sha[:7], subject, author, _date(seconds))
        for sha, seconds, author, subject in zip(*[iter(lines)] * 4, strict=False)
    ]


def detail(repository: Repository, sha: str) -> CommitDetail:
    (commit,) = commits(repository, sha, limit=1)
    parents = bounded.read(repository, "log", "-1", "--format=%P", sha, "--", limit=41 * PARENTS)
    message = bounded.read(repository, "log", "-1", "--format=%B", sha, "--", limit=MESSAGE_BYTES)
    return CommitDetail(
        **vars(commit),
        parents=tuple(parents.data.decode().split()),
        message=message.data.decode(errors="replace").strip(),
        message_cut=message.cut,
    )


@dataclass(frozen=True)
class NewCommit:
    parents: list[str]
    message: str


def added(repository: Repository, head: str, *known: str) -> dict[str, NewCommit]:
    """The newest of the commits that `head` has and the `known` ones lack, each before its ancestors."""
    revisions = [object_id(head), *(f"^{object_id(each)}" for each in known)]
    arguments = ("log", "-z", "--topo-order", f"-n{NEW_COMMITS}", "--format=%H %P%n%B")
    found = {}
    for record in bounded.read(repository, *arguments, *revisions, "--", limit=2048 * KB).records(b"\0"):
        line, _, message = record.decode(errors="replace").partition("\n")
        sha, *parents = line.split()
        found[sha] = NewCommit(parents[:PARENTS], message.strip()[: 2 * KB])
    return found


def merge_base(repository: Repository, one: str, other: str) -> str | None:
    found = bounded.read(repository, "merge-base", object_id(one), object_id(other), limit=KB, accept=(0, 1))
    return found.data.decode().strip() or None


def _date(seconds: str) -> datetime:
    """A commit can claim any time, also one that no calendar holds."""
    try:
        return datetime.fromtimestamp(int(seconds), UTC)
    except (ValueError, OverflowError, OSError):
        return _EPOCH
