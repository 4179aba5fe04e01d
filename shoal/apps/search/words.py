"""Cutting text into words, in the same way for every database and locale."""

import re
import unicodedata

from shoal.core.limits import one_line

_WORD = re.compile(r"[^\W_]+")
_LETTERS, _EXCERPT, _BEFORE = 64, 240, 60


def words_of(text: str) -> list[str]:
    """Each once, without case or accents."""
    if not text.isascii():
        text = "".join(each for each in unicodedata.normalize("NFKD", text) if unicodedata.category(each)[0] != "M")
    return list(dict.fromkeys(word[:_LETTERS] for word in _WORD.findall(text.casefold())))


def marks(benchmark: int, kind: str = "") -> list[str]:
    """Longer than any word of a text, so that none can pass for one."""
    return [f"{name}x".ljust(_LETTERS + 1, "0") for name in (f"b{benchmark}", kind.replace("_", "")) if name]


def indexed(benchmark: int, kind: str, text: str) -> str:
    return " ".join([*marks(benchmark, kind), *words_of(text)])


def excerpt(text: str, asked: str) -> str:
    """The part around the first word that was asked for, or one with its stem."""
    text, stems = one_line(text), tuple(word[: max(4, len(word) - 3)] for word in words_of(asked))
    place = next((found.start() for found in _WORD.finditer(text) if found[0].casefold().startswith(stems)), 0)
    start = max(0, min(place - _BEFORE, len(text) - _EXCERPT))
    return "…" * bool(start) + text[start : start + _EXCERPT] + "…" * (start + _EXCERPT < len(text))
