"""Readers turn a file into labels and numbers, or raise Unreadable. They know nothing of any answer key."""

import unicodedata


def label(text: str) -> str:
    """A name without its padding, and with accents in one form, so that every reader spells it alike."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").replace("\u200b", "").strip())


def column_key(name: str) -> str:
    """What two spellings of a column's name share: "Cell Type" is cell_type."""
    return "_".join(label(name).casefold().replace("-", " ").replace(".", " ").split())
