"""Names, counts and lists, worded for messages."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def clipped(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def quoted(name: object) -> str:
    """A name from someone's file, short and with any control characters spelled out."""
    return repr(clipped(str(name)))


def joined(words: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def some(names: Sequence[str], limit: int = 5) -> str:
    """The first few of `names`, and how many were left out."""
    shown = list(names[:limit])
    return joined([*shown, f"{len(names) - limit:,} more"] if len(names) > limit else shown)


def some_quoted(names: Iterable[object], limit: int = 5) -> str:
    return some([quoted(name) for name in names], limit)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, or else lists them."""
    choices = list(known)
    if near := get_close_matches(word, choices, n=1):
        return f"Did you mean {quoted(near[0])}?"
    return f"Choose from: {some_quoted(choices, 12)}." if choices else "There are none."
