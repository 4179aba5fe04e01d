"""Numbers written as text. Whether a comma or a point marks decimals is settled for the whole file, never guessed."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from verifiers.errors import Unreadable
from verifiers.readers.matrix import Floats
from verifiers.text import quoted

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "#nv"})

_OTHER = {".": ",", ",": "."}
_GROUPED = {mark: rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in _OTHER}
_EITHER = {mark: re.compile(rf"^ *[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}} *$", re.MULTILINE) for mark in _OTHER}
_PROOF = {
    mark: re.compile(
        rf"^ *(?:(?!{_GROUPED[mark]} *$)[+-]?[\d{other} '’]*[{mark}]\d+(?:[eE][+-]?\d+)?"
        rf"|{_GROUPED[other]}[{other}]\d{{3}}) *$",
        re.MULTILINE,
    )
    for mark, other in _OTHER.items()
}
_WITH_GROUPS = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+(?:[{mark}]\d*)?") for mark, other in _OTHER.items()
}
_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in b"0123456789+-.,"}
_TYPOGRAPHY = str.maketrans(_FULL_WIDTH | {"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "\u200b": ""})


class DecimalMark:
    """Shown every cell that should hold a number, it tells which mark the file uses."""

    def __init__(self, name: str, *, points_are_usual: bool = True) -> None:
        self.name, self.points_are_usual = name, points_are_usual
        self.proofs: dict[str, str] = {}
        self.doubts: dict[str, str] = {}

    def see(self, cells: Sequence[str], where: Callable[[int], str]) -> None:
        text = "\n".join(cell for cell in cells if len(cell) < 100 and "\n" not in cell)
        text = text if text.isascii() else text.translate(_TYPOGRAPHY)
        for mark, other in _OTHER.items():
            # 1,234,567 shows the decimal mark without having one.
            if mark not in text and (other not in text or other in self.proofs):
                continue
            for notes, pattern in ((self.proofs, _PROOF[mark]), (self.doubts, _EITHER[mark])):
                if mark not in self.proofs and mark not in notes and (match := pattern.search(text)):
                    value = match[0].strip()
                    place = next(at for at, cell in enumerate(cells) if cell.translate(_TYPOGRAPHY).strip() == value)
                    notes[mark] = where(place)

    def settled(self) -> str:
        # The messages give the place and not the number, since the file may be an answer key.
        if len(self.proofs) > 1:
            raise Unreadable(
                f"{self.name} mixes decimal points ({self.proofs['.']}) with decimal commas ({self.proofs[',']}). "
                "Write every number with a decimal point."
            )
        if self.proofs:
            return next(iter(self.proofs))
        for mark in (",",) if self.points_are_usual else (",", "."):
            if mark in self.doubts:
                raise Unreadable(
                    f"{self.name}, {self.doubts[mark]}: in a number like 1{mark}234, the {mark!r} could mark decimals "
                    "or thousands. Save it with commas between values, decimal points and no thousands separators."
                )
        return "."


def parse(cells: Sequence[str], mark: str, name: str, where: Callable[[int], str]) -> Floats:
    """Missing values become NaN. `where` describes the place of a cell, for messages."""
    text = "".join(cells)
    # Python would read "1_0" as ten.
    if "_" not in text and _OTHER[mark] not in text:
        with suppress(ValueError):
            pointed = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
            return np.fromiter(map(float, pointed), np.float64, len(cells))
    values = np.empty(len(cells))
    for place, cell in enumerate(cells):
        if (value := _number(cell, mark)) is None:
            shown = "the value" if any(map(str.isdigit, cell)) else quoted(cell.strip())
            raise Unreadable(
                f"{name}, {where(place)}: {shown} is not a number. "
                "Write plain numbers such as -0.5, with no unit or sign of currency, and leave a missing one empty."
            )
        values[place] = value
    return values


def is_number(cell: str) -> bool:
    """An accountant's (1) or 1- counts, so that a column of them is refused by `parse` and not taken for labels."""
    text = cell.strip().lstrip("(").rstrip(")-")
    return text.casefold() not in MISSING and any(_number(text, mark) is not None for mark in _OTHER)


def _number(cell: str, mark: str) -> float | None:
    text = (cell if cell.isascii() else cell.translate(_TYPOGRAPHY)).strip()
    if text.casefold() in MISSING:
        return np.nan
    if _WITH_GROUPS[mark].fullmatch(text):
        text = re.sub(rf"[{_OTHER[mark]} '’]", "", text)
    if "_" in text or _OTHER[mark] in text:
        return None
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None
