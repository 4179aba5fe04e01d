"""Readers turn a file into labels and numbers, or raise Unreadable. They know nothing of any answer key."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any


def label(text: str) -> str:
    """A name without its padding, and with accents in one form, so that every reader spells it alike."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").replace("\u200b", "").strip())


def number_labels(numbers: Any) -> list[str]:
    """An array of floats as labels. numpy prints the shortest digits for its width, so a float32 0.1 stays "0.1"."""
    return ["" if text == "nan" else text.removesuffix(".0") for text in numbers.astype(str).tolist()]


def column_key(name: str) -> str:
    """What two spellings of a column's name share: "Cell Type" is cell_type."""
    return "_".join(label(name).casefold().replace("-", " ").replace(".", " ").split())


def places_called(names: Sequence[str], columns: Iterable[str]) -> dict[str, list[int]]:
    """By `column_key`, the places of the `names` that spell one of `columns`."""
    keys = {column_key(column) for column in columns}
    places: dict[str, list[int]] = {}
    for place in sorted(set(_with_a_word_of(keys, names))):
        if (key := column_key(names[place])) in keys:
            places.setdefault(key, []).append(place)
    return places


def _with_a_word_of(keys: set[str], names: Sequence[str]) -> Iterator[int]:
    """The places of the names that could have one of `keys`. One search of them all passes over a million at once."""
    text, words = "\0".join(names).casefold(), {max(key.split("_"), key=len) for key in keys}
    if len(words) > 16 or "" in words or not "".join(words).isascii() or text.count("\0") >= len(names):
        yield from range(len(names))
        return
    for word in words:
        place = start = 0
        while (found := text.find(word, start)) >= 0:
            place += text.count("\0", start, found)
            start = found + 1
            yield place
