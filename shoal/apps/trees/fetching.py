"""A worker's side: reading a tree from the repository where it is at hand, and asking a web node where it is not."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from django.core.files.storage import default_storage
from django.db import Error

from shoal.apps.benchmarks.models import repository_of
from shoal.apps.trees.models import Parcel
from shoal.files import cache
from shoal.git.process import GitError
from shoal.git.repository import Repository
from shoal.sandbox import Interrupted

_LOOK_SECONDS = 0.05


@contextmanager
def archive_of(slug: str, tree: str, *, should_stop: Callable[[], bool]) -> Iterator[IO[bytes]]:
    """The tree as a tar, compressed or not, to be read once from its start."""
    with cache.scratch("tree") as folder, tempfile.TemporaryFile(dir=folder) as file:
        if _archived(repository_of(slug), tree, file):
            file.seek(0)
            yield file
            return
    with _from_a_web_node(slug, tree, should_stop) as sent:
        yield sent


def _archived(repository: Repository, tree: str, file: IO[bytes]) -> bool:
    if not repository.is_at_hand:
        return False
    try:
        repository.archive(tree, file)
    except GitError:
        if repository.holds(tree):
            raise
        return False
    return True


@contextmanager
def _from_a_web_node(slug: str, tree: str, should_stop: Callable[[], bool]) -> Iterator[IO[bytes]]:
    parcel = Parcel.objects.create(slug=slug, tree=tree)
    try:
        while not parcel.is_ready:
            if should_stop():
                raise Interrupted
            time.sleep(_LOOK_SECONDS)
            parcel = Parcel.objects.get_or_create(id=parcel.id, defaults={"slug": slug, "tree": tree})[0]
        if parcel.error:
            raise GitError(parcel.error)
        with default_storage.open(parcel.file, "rb") as file:
            yield file
    finally:
        with suppress(Error):  # Then its age will tell.
            Parcel.objects.filter(id=parcel.id).update(is_wanted=False)
