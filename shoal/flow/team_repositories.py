"""While routes are private, each team meets a repository of its own, which holds main and its routes and no more.

Hiding refs would not do: git hands out any object by its id, and takes a push that builds on one. These copies are
made from the rows and the real repository whenever they are used, so they need no backup.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shoal.apps.benchmarks.models import Benchmark, repository_of
from shoal.apps.challenges import privacy
from shoal.apps.jobs.models import JobLink
from shoal.database.connections import spare_connection
from shoal.git.process import GitError
from shoal.git.repository import HEADS, KEPT, Repository


def shas_in(benchmark: Benchmark, circle: frozenset[int]) -> set[str]:
    """All that its routes, and main, are at or were run at."""
    routes = benchmark.routes.filter(privacy.routes_in(circle), is_hidden=False)
    run = JobLink.objects.filter(route__in=routes).values_list("commit__sha", flat=True)
    return {*routes.values_list("head__sha", flat=True), *run}


def seen(benchmark: Benchmark) -> Repository:
    """The one that the present viewer may read."""
    if (circle := privacy.circle_in(benchmark.id)) is None:
        return benchmark.repository
    with held(benchmark, circle) as copy:
        return copy


@contextmanager
def held(benchmark: Benchmark, circle: frozenset[int]) -> Iterator[Repository]:
    """Up to date, and locked."""
    # By its people, so that what someone brought does not stay behind when they are moved to another team.
    people = sorted(privacy.people_of(circle))
    name = hashlib.sha256(repr((benchmark.created_at.timestamp(), people)).encode()).hexdigest()[:32]
    copy = Repository(_folder(benchmark.slug) / f"{name}.git")
    spare_connection()
    with copy.locked():
        branches = benchmark.routes.filter(privacy.routes_in(circle), has_branch=True, is_hidden=False)
        wanted = {HEADS + branch: sha for branch, sha in branches.values_list("branch", "head__sha")}
        wanted |= {KEPT + sha: sha for sha in shas_in(benchmark, circle)}
        try:
            _bring_up(copy, benchmark.repository, wanted)
        except GitError:  # It is new, or a killed git has left it in pieces.
            copy.create()
            _bring_up(copy, benchmark.repository, wanted)
        yield copy


def _bring_up(copy: Repository, real: Repository, wanted: dict[str, str]) -> None:
    had = copy.refs()
    if gone := had.keys() - wanted.keys():
        copy.delete_refs(gone)
    if moved := {ref: sha for ref, sha in wanted.items() if had.get(ref) != sha}:
        copy.take_from(real, moved)


def remove_unneeded() -> None:
    for slug in Benchmark.objects.exclude(id__in=privacy.private_benchmarks()).values_list("slug", flat=True):
        with suppress(FileNotFoundError):
            shutil.rmtree(_folder(slug))


def _folder(slug: str) -> Path:
    return repository_of(slug).path.with_suffix(".teams")
