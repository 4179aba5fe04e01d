"""The repository as one file. Nothing is ever checked out."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from shoal.client import Benchmark, ShoalError
from shoal.client.checkout import Checkout
from shoal.git.process import GitError
from shoal.git.repository import Repository
from shoal.methods import in_git

_AT_ONCE = 500


class Damaged(Exception):
    pass


@dataclass(frozen=True)
class Bundled:
    # Each branch's commit, and by commit the tree of each of its methods.
    branches: dict[str, str]
    trees: dict[str, dict[str, str]]


def write(benchmark: Benchmark, branches: dict[str, str], target: Path, scratch: Path) -> None:
    """Commits are fetched by id, so neither a later push nor a deleted branch changes what the bundle holds."""
    server = benchmark.client.url
    git = _empty(scratch / "repository", server).git_as(benchmark.client.token)
    wanted = [f"{commit}:refs/heads/{branch}" for branch, commit in branches.items()]
    for start in range(0, len(wanted), _AT_ONCE):
        source = f"{server}/b/{benchmark.slug}.git"
        git.fetch("--quiet", "--no-tags", "--no-auto-gc", "--", source, *wanted[start : start + _AT_ONCE])
    git.bundle("create", "--quiet", target, "HEAD", "--branches")


def read(path: Path, command: str) -> Bundled:
    """git works out each object's id from its content, and finds any that is missing. `command` is the job."""
    with tempfile.TemporaryDirectory(prefix="shoal-bundle-") as scratch:
        git = _empty(Path(scratch)).git()
        trees: dict[str, str] = {}
        try:
            heads = [line.partition(" ") for line in git.bundle("unbundle", path.resolve()).split("\n") if line]
            branches = {ref.removeprefix("refs/heads/"): commit for commit, _, ref in heads if ref != "HEAD"}
            commits = list(set(branches.values()))
            for start in range(0, len(commits), _AT_ONCE):
                some = commits[start : start + _AT_ONCE]
                git.rev_list("--objects", "--quiet", *some, "--")
                trees |= zip(some, git.rev_parse(*(f"{commit}^{{tree}}" for commit in some)).split(), strict=True)
            repository = Repository(Path(scratch))
            by_method = {tree: in_git.read(repository, tree, command).trees for tree in set(trees.values())}
        except GitError as error:
            raise Damaged(" ".join(str(error).split())) from None
        except ShoalError as error:
            raise Damaged(" ".join(error.detail.split())) from None
        return Bundled(branches, {commit: by_method[tree] for commit, tree in trees.items()})


def _empty(folder: Path, server: str = "") -> Checkout:
    folder.mkdir(exist_ok=True)
    repository = Checkout(folder, server, "")
    repository.git().init("--quiet", "--bare", "--template=", "--initial-branch=main", "--object-format=sha1")
    return repository
