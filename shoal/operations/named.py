"""The stored files and the refs that rows name."""

from collections.abc import Iterator

from django.db.models import Model

from shoal.apps.assets.models import Asset
from shoal.apps.benchmarks.models import Benchmark, Upload, VerifierFile
from shoal.apps.images.models import Archive
from shoal.apps.jobs.models import Job, Output
from shoal.apps.rounds.models import Round
from shoal.git.repository import HEADS, KEPT

Column = tuple[type[Model], str]

# A file that none of these names is left out of backups, and pruned. A test fails on a column that is not classified.
FILE_COLUMNS: tuple[Column, ...] = (
    (VerifierFile, "digest"),
    (Asset, "digest"),
    (Archive, "digest"),
    (Output, "digest"),
    (Job, "log"),
    (Upload, "digest"),
    (Round, "prompt"),
    (Round, "transcript"),
)


def digests() -> Iterator[str]:
    """Each once, from one query."""
    first, *others = (model._default_manager.exclude(**{name: ""}).values_list(name) for model, name in FILE_COLUMNS)
    return (digest for (digest,) in first.union(*others).iterator())


def owner_of(digest: str) -> str:
    for model, name in FILE_COLUMNS:
        if row := model._default_manager.filter(**{name: digest}).first():
            return f"the {name if name != 'digest' else 'content'} of {model._meta.verbose_name} {row.pk}"
    return "no row's"


def refs(benchmark: Benchmark) -> Iterator[tuple[str, str]]:
    """Each ref's name and commit, as the rows have them."""
    for sha in benchmark.commits.values_list("sha", flat=True).iterator():
        yield KEPT + sha, sha
    for branch, sha in benchmark.routes.filter(has_branch=True).values_list("branch", "head__sha").iterator():
        yield HEADS + branch, sha
