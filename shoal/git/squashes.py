"""Which branches' work arrived in main without their commits, as a squash or a rebase brings it."""

import re
from collections.abc import Sequence
from contextlib import suppress

from shoal.git.repository import MergeConflict, Repository, UnrelatedHistories

# A path and the content that it was given. A deleted file's is all zeros.
Change = tuple[str, str]

# Each takes a run of git, where the rest takes five in all.
_TRIAL_MERGES = 200
# What `git merge --squash` and `git cherry-pick -x` write into a message.
_NAMED = re.compile(r"^(?:commit|\(cherry picked from commit) ([0-9a-f]{40})\)?$", re.MULTILINE)


def taken_in(repository: Repository, old: str, new: str, heads: Sequence[str]) -> list[str]:
    """Those of `heads` whose changes came with the move from `old` to `new`. `heads` are given oldest first.

    Of several with the same changes the oldest counts, and one whose changes are a part of another's does not.
    """
    arrived = repository.parents_between(old, new)
    steps = _changes(repository, {commit: parents[0] for commit, parents in arrived.items() if parents})
    brought = set().union(*steps.values())
    paths = {path for path, _ in brought}
    named = _named(repository, new, but=(old, *heads))
    own = _changes(repository, _forks(repository, old, heads))
    found = {head for head, changes in own.items() if head in named or changes <= brought}
    # Where main had changed the same files, they arrive as a blend of both.
    blends = [head for head in heads if head in own and head not in found and {path for path, _ in own[head]} <= paths]
    found |= {h for h in blends[-_TRIAL_MERGES:] if _holds(repository, new, h) and not _holds(repository, old, h)}
    tips = repository.independent(sorted(found))
    oldest = {own[head]: head for head in reversed(heads) if head in tips}
    return [head for changes, head in oldest.items() if not any(changes < others for others in oldest)]


def _named(repository: Repository, commit: str, *, but: Sequence[str]) -> set[str]:
    """The commits that messages name. A branch's own messages are left out, as anyone can write those."""
    asked = "".join([f"{commit}\n", *(f"^{each}\n" for each in but)]).encode()
    return set(_NAMED.findall(repository.text("log", "--format=%B", "--stdin", stdin=asked)))


def _forks(repository: Repository, main: str, heads: Sequence[str]) -> dict[str, str]:
    """For each head that main lacks, the newest of main's commits that it holds."""
    age = {
        commit: place for place, commit in enumerate(repository.text("rev-list", "--topo-order", main, "--").split())
    }
    asked = "".join(f"{name}\n" for name in (*heads, f"^{main}")).encode()
    forks: dict[str, str] = {}
    lines = repository.text("rev-list", "--topo-order", "--reverse", "--parents", "--stdin", stdin=asked).splitlines()
    for commit, *parents in map(str.split, lines):
        if held := [fork for parent in parents if (fork := forks.get(parent, parent)) in age]:
            forks[commit] = min(held, key=age.__getitem__)
    return {head: forks[head] for head in heads if head in forks}


def _changes(repository: Repository, bases: dict[str, str]) -> dict[str, frozenset[Change]]:
    """What each commit has that its base has not. One that changes nothing is left out."""
    pairs = "".join(f"{commit} {base}\n" for commit, base in bases.items()).encode()
    found: dict[str, set[Change]] = {}
    changes: set[Change] = set()
    for line in repository.text("diff-tree", "--stdin", "-r", "--no-renames", stdin=pairs).splitlines():
        if line.startswith(":"):
            facts, _, path = line.partition("\t")
            changes.add((path, facts.split()[3]))
        else:
            changes = found[line] = set()
    return {commit: frozenset(each) for commit, each in found.items() if each}


def _holds(repository: Repository, commit: str, head: str) -> bool:
    """Whether merging `head` would change nothing."""
    with suppress(MergeConflict, UnrelatedHistories):
        return repository.merge_tree(commit, head) == repository.tree_and_subject(commit)[0]
    return False
