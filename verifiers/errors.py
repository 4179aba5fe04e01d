"""The two owners of a failure that a verifier can name."""

from collections.abc import Iterator
from contextlib import contextmanager


class BenchmarkError(Exception):
    """The benchmark folder's fault. The text is for its maintainers, and may name hidden files."""


class InvalidOutputs(Exception):
    """The outputs cannot be scored. Each problem is a sentence that anyone may read."""

    def __init__(self, *problems: str) -> None:
        super().__init__(" ".join(problems))
        self.problems = list(problems)


class Unreadable(Exception):
    """A reader refused a file. Only its caller knows whose file that was, and so whose fault it is."""


@contextmanager
def blaming(owner: type[BenchmarkError | InvalidOutputs]) -> Iterator[None]:
    """Make whatever a reader refuses in the block the fault of `owner`."""
    try:
        yield
    except Unreadable as error:
        raise owner(str(error)) from error
