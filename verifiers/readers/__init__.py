"""Readers turn a file into labels and numbers, or raise Unreadable. They know nothing of any answer key."""

import unicodedata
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
