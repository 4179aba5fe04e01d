"""What R, Seurat, Ensembl and spreadsheets do to names, so that a changed name can be traced back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property

# Among more names than this, few of which can be wanted, only exact ones are looked for.
MAX_RESPELLED = 1 << 18

_WHOLE_NUMBER = re.compile(r"\+?0*(\d+?)(?:[.,]0{1,2}|\.0*)?", re.ASCII)
_DECIMAL = re.compile(r"[+-]?\d*[.,]?\d+(?:e[+-]?\d{1,3})?", re.ASCII)
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_FIRST = re.compile(r"([a-z]{3,9})[-. ]?(\d\d?)", re.ASCII)
_DAY_FIRST = re.compile(r"x?(\d\d?)[-. ]{1,2}([a-z]{3,4})(?:[-. ]\d{2,4})?", re.ASCII)
_YEAR_FIRST = re.compile(r"x?(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ t.]00[:.]00[:.]00)?", re.ASCII)
_YEAR_LAST = re.compile(r"x?(\d\d?)[-/.](\d\d?)[-/.]\d\d(?:\d\d)?", re.ASCII)
_DATE = re.compile("|".join(each.pattern for each in (_MONTH_FIRST, _DAY_FIRST, _YEAR_FIRST, _YEAR_LAST)) + r"|4\d{4}")
# Only between letters or digits: at an end, as in "CD4-" and "(-)-JQ1", a dash is a sign.
_SEPARATOR = re.compile(r"[-_ |](?<=[^\W_].)(?=[^\W_])")
_ENSEMBL = re.compile(r"(ens[a-z]*\d{11})(?:\.\d+)?(\.par\.y)?", re.ASCII)


def plain_number(text: str) -> str:
    """Spell "7.0" and "007" as "7": a label may have passed through a column of numbers."""
    match = _WHOLE_NUMBER.fullmatch(text) if len(text) < 40 else None
    return match[1] if match else text


class Speller:
    def __init__(self, known: Iterable[str]) -> None:
        self.known = dict.fromkeys(known)

    def meanings(self, name: str) -> list[str]:
        """The known names that `name` could stand for."""
        if name in self.known:
            return [name]
        folded = _folded(name)
        found = self._changed.get(folded, [])
        if _DATE.fullmatch(folded):
            found = [*found, *(meant for day in _dates(folded) for meant in self._changed.get(day, ()))]
        if not found and self._loosened:
            found = self._loosened.get(folded if folded.isalnum() else _loose(folded), [])
        return sorted(set(found)) if found else []

    def recognised(self, names: Sequence[str]) -> set[str]:
        """Those of `names` that have a meaning. Once each known name is there as it is, no other spelling counts."""
        exact = set(filter(self.known.__contains__, names))
        if len(exact) == len(self.known) or len(names) > max(MAX_RESPELLED, 4 * len(self.known)):
            return exact
        return set(filter(self.meanings, names))

    def count(self, names: Sequence[str]) -> int:
        """How many different `names` are recognised. Plain numbers count only as they are: they could be positions."""
        return self.count_recognised(self.recognised(names))

    def count_recognised(self, names: set[str]) -> int:
        return sum(name in self.known or not name.isdigit() for name in names)

    @cached_property
    def _changed(self) -> dict[object, list[str]]:
        changed: dict[object, list[str]] = defaultdict(list)
        for name in self.known:
            folded = _folded(name)
            for key in {folded, _as_in_r(name.casefold()), *_named_date(folded)}:
                changed[key].append(name)
        return changed

    @cached_property
    def _loosened(self) -> dict[str, list[str]]:
        loosened: dict[str, list[str]] = defaultdict(list)
        for name in self.known:
            if not name.isalnum() or _ENSEMBL.fullmatch(name.casefold()):
                loosened[_loose(_folded(name))].append(name)
        return loosened


def _folded(name: str) -> str:
    text = " ".join(name.casefold().split())
    if text[:1].isalpha():
        return text
    text = plain_number(text)
    # "1,000" is left alone: it could be one or a thousand.
    if len(text) < 16 and not text.isdigit() and _DECIMAL.fullmatch(text) and not re.fullmatch(r"[1-9]\d*,\d{3}", text):
        return repr(float(text.replace(",", "."))).removesuffix(".0")
    return text


def _loose(name: str) -> str:
    """With one separator for all, as Seurat writes Y_RNA as Y-RNA, and without an Ensembl id's version."""
    dotted = _SEPARATOR.sub(".", name)
    return match[1] + (match[2] or "") if (match := _ENSEMBL.fullmatch(dotted)) else dotted


def _as_in_r(name: str) -> str:
    """R's make.names, which read.csv and data.frame apply."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"x{name}")


def _named_date(name: str) -> Iterator[tuple[int, int]]:
    if match := _MONTH_FIRST.fullmatch(name):
        yield from ((month, int(match[2])) for month in _month(match[1]))


def _month(word: str) -> list[int]:
    return [number for number, month in enumerate(_MONTHS, 1) if month.startswith(word)]


def _dates(name: str) -> Iterator[tuple[int, int]]:
    """Each (month, number) that a spreadsheet could have turned into the date `name`."""
    if not name.isalnum():
        yield from _named_date(name)
    if match := _DAY_FIRST.fullmatch(name):
        yield from ((month, int(match[1])) for month in _month(match[2]))
    elif match := _YEAR_FIRST.fullmatch(name):
        year, month, day = map(int, match.groups())
        yield month, day
        # In some countries SEPT2 becomes September 2002.
        if day == 1:
            yield month, year - 2000
    elif match := _YEAR_LAST.fullmatch(name):
        yield from ((int(match[1]), int(match[2])), (int(match[2]), int(match[1])))
    elif re.fullmatch(r"4\d{4}", name, re.ASCII):
        serial = date(1899, 12, 30) + timedelta(int(name))
        yield serial.month, serial.day
