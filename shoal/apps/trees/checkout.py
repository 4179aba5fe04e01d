"""A commit's files, for a job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from shoal.apps.trees.fetching import archive_of
from shoal.git import archive
from shoal.git.process import GitError


@contextmanager
def open_tree(slug: str, tree: str, *, should_stop: Callable[[], bool]) -> Iterator[IO[bytes]]:
    """As a tar. Raises BadTree."""
    try:
        with archive_of(slug, tree, should_stop=should_stop) as file:
            yield file
    except GitError as error:
        if "invalid path" not in str(error):
            raise
        raise archive.BadTree("The commit holds a path that git will not check out.") from None
