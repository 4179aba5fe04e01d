"""One bare repository: its refs, its commits and merging."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO
from zlib import crc32

from shoal.git import process

MAIN = "main"
HEADS = "refs/heads/"
KEPT = "refs/shoal/commits/"
_LOOSE_REFS = 200
_BRANCH_LOCKS = 16
_SLACK_BYTES = 4 << 20

# These outrank a tree's own .gitattributes, which could otherwise drop or rewrite files on their way into an archive.
_ATTRIBUTES = "* -export-ignore -export-subst -text -eol -ident -filter -working-tree-encoding\n"


@dataclass(frozen=True)
class NewFile:
    path: str
    source: Path
    executable: bool


@dataclass(frozen=True)
class TreeSize:
    files: int
    bytes: int


class MergeConflict(Exception):
    def __init__(self, files: Sequence[str]) -> None:
        super().__init__(", ".join(files))
        self.files = list(files)


class UnrelatedHistories(Exception):
    pass


def _sizes(paths: Iterable[Path]) -> list[int]:
    sizes = []
    for path in paths:
        with suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
    return sizes


@dataclass(frozen=True)
class Repository:
    path: Path

    def create(self) -> None:
        """Start empty, in place of anything that an interrupted creation left."""
        shutil.rmtree(self.path, ignore_errors=True)
        # git 3 is to change both defaults. Ids here have 40 figures, and upkeep looks at refs as files.
        formats = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
        self.text("init", "--bare", "--quiet", "--template=", f"--initial-branch={MAIN}", env=formats)
        (self.path / "info").mkdir(exist_ok=True)
        (self.path / "info/attributes").write_text(_ATTRIBUTES)

    @property
    def locks(self) -> Path:
        """Beside it, since they are held while it is made."""
        return self.path.with_suffix(".locks")

    @contextmanager
    def locked(self, branch: str | None = None) -> Iterator[None]:
        """Held from reading refs to recording them, so that an older reading never overwrites a newer one.

        With a `branch`, others may meanwhile hold it for other branches.
        """
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        self.locks.mkdir(exist_ok=True)
        with ExitStack() as held:
            # Whoever wants all of it waits in the door, or a stream of others could keep them out for ever.
            with self._lock_file("door", fcntl.LOCK_EX):
                held.enter_context(self._lock_file("all", fcntl.LOCK_EX if branch is None else fcntl.LOCK_SH))
            if branch is not None:
                held.enter_context(self._lock_file(str(crc32(branch.encode()) % _BRANCH_LOCKS), fcntl.LOCK_EX))
            yield

    @contextmanager
    def _lock_file(self, name: str, how: int) -> Iterator[None]:
        with (self.locks / name).open("w+") as file:
            fcntl.flock(file, how)
            yield

    def text(self, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> str:
        return process.run(self.path, *arguments, stdin=stdin, env=env).stdout.decode(errors="replace").rstrip("\n")

    def branches(self, names: Iterable[str] | None = None) -> dict[str, str]:
        """Each branch's commit; all of them, or those of `names` that exist."""
        wanted = None if names is None else set(names)
        patterns = [HEADS] if wanted is None else [HEADS + name for name in wanted]
        lines = self.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *patterns).split("\n")
        found = dict(line.rsplit(" ", 1) for line in lines if line)
        return {name: commit for name, commit in found.items() if wanted is None or name in wanted}

    def branches_holding(self, commit: str) -> list[str]:
        return self.text("for-each-ref", "--format=%(refname:lstrip=2)", f"--contains={commit}", HEADS).splitlines()

    def move(self, branch: str, *, old: str, new: str) -> bool:
        """Compare and swap. An empty `old` means that the branch must not exist yet."""
        return process.run(self.path, "update-ref", HEADS + branch, new, old, accept=None).returncode == 0

    def keep(self, commit: str) -> None:
        """Keep a commit reachable, whatever happens to the branches."""
        # Two pushes of one commit may do this at once.
        self.text("-c", "core.filesRefLockTimeout=2000", "update-ref", KEPT + commit, commit)

    def refs(self) -> dict[str, str]:
        lines = self.text("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
        return dict(line.rsplit(" ", 1) for line in lines)

    def take_from(self, source: "Repository", refs: Mapping[str, str]) -> None:
        """Put each ref at its commit of `source`. No object is copied that those do not reach."""
        options = "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--stdin"
        wanted = "".join(f"+{sha}:{ref}\n" for ref, sha in refs.items()).encode()
        self.text("fetch", *options, str(source.path), stdin=wanted)

    def delete_refs(self, refs: Iterable[str]) -> None:
        self.text("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in refs).encode())

    def lacking(self, commits: Iterable[str]) -> list[str]:
        """Those of these full ids that it does not hold."""
        lines = self.text("cat-file", "--batch-check=", stdin="".join(f"{sha}\n" for sha in commits).encode())
        return [line.partition(" ")[0] for line in lines.splitlines() if line]

    @property
    def is_at_hand(self) -> bool:
        """A worker's machine may have no repositories, and no git."""
        return os.access(self.path, os.R_OK)

    def holds(self, sha: str) -> bool:
        return process.run(self.path, "cat-file", "-e", sha, accept=None).returncode == 0

    def is_untidy(self) -> bool:
        """Each push leaves a loose ref under KEPT, and every later one reads all of those."""
        return sum(1 for _ in islice((self.path / KEPT).glob("*"), _LOOSE_REFS)) == _LOOSE_REFS or self._is_bloated()

    def _is_bloated(self) -> bool:
        """git stores each pushed version of a file whole, and only within one pack keeps just what differs."""
        packs, loose = (_sizes(self.path.glob(f"objects/{pattern}")) for pattern in ("pack/pack-*.pack", "??/*"))
        largest = max(packs, default=0)
        return sum(packs) + sum(loose) - largest > max(_SLACK_BYTES, largest // 4)

    def tidy(self) -> None:
        """Pack refs and new objects. It deletes nothing, and is safe while others push and fetch."""
        self.text("pack-refs", "--all")
        extent = ("-a", "--keep-unreachable", "--no-write-bitmap-index") if self._is_bloated() else ("--geometric=2",)
        self.text("repack", "-d", "--quiet", "--threads=1", "--window-memory=128m", *extent)
        self.text("commit-graph", "write", "--reachable", "--no-progress")

    def tree_and_subject(self, commit: str) -> tuple[str, str]:
        tree, _, subject = self.text("log", "-1", "--format=%T %<(200,trunc)%s", commit, "--").partition(" ")
        return tree, subject

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        done = process.run(self.path, "merge-base", "--is-ancestor", ancestor, descendant, accept=(0, 1))
        return done.returncode == 0

    def parents_between(self, old: str, new: str) -> dict[str, list[str]]:
        """The commits that `new` has and `old` lacks, each with its parents."""
        lines = self.text("rev-list", "--parents", new, f"^{old}", "--").splitlines()
        return {commit: parents for commit, *parents in map(str.split, lines)}

    def independent(self, commits: Sequence[str]) -> set[str]:
        """Those of `commits` that no other one contains."""
        return set(self.text("merge-base", "--independent", *commits).split()) if commits else set()

    def measure(self, tree: str, *, stop_after: int) -> TreeSize:
        """Count a tree's entries and bytes. A few small objects can expand to billions of them, hence the stop."""
        files = size = 0
        with process.reading(self.path, "ls-tree", "-r", "-t", "--format=%(objectsize)", tree) as lines:
            for files, line in enumerate(lines, 1):
                size += int(line) if line.strip().isdigit() else 0
                if files > stop_after:
                    break
        return TreeSize(files, size)

    def start_of_file(self, tree: str, name: str, size: int) -> bytes:
        """Empty if the tree has no such file."""
        with process.reading(self.path, "cat-file", "blob", f"{tree}:{name}") as content:
            return content.read(size)

    def archive(self, tree: str, sink: IO[bytes], *, compressed: bool = False) -> None:
        form = ("--format=tar.gz", "-1") if compressed else ("--format=tar",)
        process.run(self.path, "archive", *form, tree, stdout=sink)

    def write_tree(self, files: Iterable[NewFile], *, index: Path) -> str:
        entries = b""
        for file in files:
            blob = self.text("hash-object", "-w", "--no-filters", "--", str(file.source))
            entries += f"{100755 if file.executable else 100644} {blob}\t{file.path}\0".encode()
        env = {"GIT_INDEX_FILE": str(index)}
        self.text("update-index", "-z", "--index-info", stdin=entries, env=env)
        return self.text("write-tree", env=env)

    def merge_tree(self, base: str, head: str) -> str:
        """The tree that merging `head` into `base` gives."""
        arguments = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, head)
        done = process.run(self.path, *arguments, accept=None)
        if b"unrelated histories" in done.stderr:
            raise UnrelatedHistories
        # A bad commit exits with 1 as a conflict does, but prints no tree.
        if not done.stdout:
            raise process.GitError(done.stderr.decode(errors="replace"))
        tree, *files = done.stdout.decode(errors="replace").rstrip("\0").split("\0")
        if done.returncode:
            raise MergeConflict(files)
        return tree

    def conflicts(self, base: str, heads: Sequence[str]) -> dict[str, list[str]]:
        """By head, the files in which merging it into `base` conflicts."""
        found: dict[str, list[str]] = {}
        while left := [head for head in dict.fromkeys(heads) if head not in found]:
            merged = self._conflicts_in_one_go(base, left) if process.version() >= (2, 39) else {}
            found |= merged
            for head in left[len(merged) : len(merged) + 1]:
                found[head] = self._conflicts_alone(base, head)
        return found

    def _conflicts_in_one_go(self, base: str, heads: list[str]) -> dict[str, list[str]]:
        """Of those before the first that git refuses to merge."""
        pairs = "".join(f"{base} {head}\n" for head in heads).encode()
        # Merging writes trees and blobs, which here are of no use, and not worth a flush each.
        with tempfile.TemporaryDirectory() as objects:
            Path(objects, "info").mkdir()
            Path(objects, "info/alternates").write_bytes(bytes(self.path.absolute() / "objects"))
            env = {"GIT_OBJECT_DIRECTORY": objects, "GIT_CONFIG_COUNT": "0"}
            arguments = ("merge-tree", "--stdin", "--name-only", "--no-messages")
            done = process.run(self.path, *arguments, stdin=pairs, env=env, accept=None)
        # Each is a status, a tree and the files.
        merges = done.stdout.decode(errors="replace").split("\0\0")[:-1]
        return {head: merge.split("\0")[2:] for head, merge in zip(heads, merges, strict=False)}

    def _conflicts_alone(self, base: str, head: str) -> list[str]:
        try:
            self.merge_tree(base, head)
        except MergeConflict as conflict:
            return conflict.files
        except UnrelatedHistories:
            pass  # Merging main into it would not help, and adoption says what would.
        return []

    def commit(self, tree: str, *, parents: Sequence[str], message: str, author: str) -> str:
        identity = {"NAME": author, "EMAIL": f"{author}@shoal.invalid"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        flags = [flag for parent in parents for flag in ("-p", parent)]
        return self.text("commit-tree", *flags, tree, stdin=message.encode(), env=env)
