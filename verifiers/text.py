"""Text as editors and spreadsheets save it, and lists of names for messages."""

import codecs
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(raw: bytes, *, legacy: str | None = None) -> str:
    """`raw` as text with plain newlines. Raises UnicodeDecodeError unless it is Unicode or `legacy` can read it."""
    try:
        text = raw.decode(encoding_of(raw))
    except UnicodeDecodeError:
        if legacy is None:
            raise
        text = raw.decode(legacy)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def encoding_of(raw: bytes) -> str:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    # Without a mark, UTF-16 still shows in the zero half of its first character.
    if raw[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if raw[:1] == b"\0" else "utf-8"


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


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, or else lists them."""
    choices = list(known)
    if near := get_close_matches(word, choices, n=1):
        return f"Did you mean {quoted(near[0])}?"
    return f"Choose from: {some([quoted(choice) for choice in choices], 12)}." if choices else "There are none."
