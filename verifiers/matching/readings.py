"""Every account that a file gives of which row is which: its label columns, its index, and columns of other names."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product

from verifiers.errors import Unreadable
from verifiers.matching.joined import Label, labels_in
from verifiers.matching.names import Respelling, respell
from verifiers.matching.positions import are_positions
from verifiers.readers import column_key
from verifiers.readers.matrix import Labelled
from verifiers.readers.numbers import is_number
from verifiers.text import joined, quoted

INDEX = "the index"

_WORD = re.compile(r"\d+\.\d+|[^\W_]+")
_SAMPLE = 200
_MOST_COMBINED = 32


@dataclass(frozen=True)
class Reading:
    """A label for each row of a file. `source` says where they are, as in "the column 'cov_drug'"."""

    source: str
    labels: list[Label]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Column:
    """One part of each row's label, in the benchmark's spelling where it has one."""

    source: str
    cells: list[str]
    warnings: tuple[str, ...] = ()


class Mentions:
    """Finds labels among the words of a text, whatever joins or surrounds them."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.known = {words for label in labels if (words := self.words(label))}
        self.lengths = {len(words) for words in self.known}

    @staticmethod
    def words(text: str) -> Label:
        return tuple(_WORD.findall(text[:500].casefold()))

    def within(self, text: str) -> set[Label]:
        words = self.words(text)
        return {words[at : at + length] for length in self.lengths for at in range(len(words))} & self.known


@dataclass(frozen=True)
class Labelling:
    """How to read `wanted` labels in `matrix`. The last of `columns` is the perturbation, which `spell` makes plain."""

    matrix: Labelled
    columns: Sequence[str]
    wanted: Sequence[Label]
    combinations: str
    spell: Callable[[str], str]

    @cached_property
    def listed(self) -> dict[str, set[str]]:
        return {column: {label[place] for label in self.wanted} for place, column in enumerate(self.columns)}

    @cached_property
    def mentions(self) -> dict[str, Mentions]:
        return {column: Mentions(labels) for column, labels in self.listed.items()}

    @cached_property
    def unasked(self) -> dict[str, list[str]]:
        """By what messages call them: the index, and the columns that the benchmark does not name."""
        others = self.matrix.others.items()
        named = {f"the column {quoted(name)}" if name else "an unnamed column": cells for name, cells in others}
        return {INDEX: self.matrix.index, **named}

    def respelled(self, column: str, cells: Collection[str]) -> Respelling:
        """By each of `cells` as it is written. Raises Unreadable."""
        plain = {cell: self.spell(cell) if column == self.columns[-1] else cell for cell in dict.fromkeys(cells)}
        known = respell(plain.values(), sorted(self.listed[column]), what=column, name=self.matrix.name)
        return Respelling({cell: known.names.get(name, name) for cell, name in plain.items()}, known.warnings)

    def column(self, column: str, cells: list[str], source: str = "") -> Column:
        spelling = self.respelled(column, cells)
        return Column(source or f"the column {quoted(column)}", [spelling.names[c] for c in cells], spelling.warnings)

    def readings(self, named: dict[str, Column]) -> Iterator[Reading]:
        """The best attested first, given the `named` columns that the file has. Any of them may lack labels."""
        choices = [[*filter(None, [named.get(column)]), *self._stand_ins(column)] for column in self.columns]
        combined = (_combined(parts) for parts in islice(product(*choices), _MOST_COMBINED))
        if is_named := len(named) == len(self.columns):
            yield next(combined)
        yield from self._joined(respelled=not is_named)
        yield from combined

    def implied(self, named: dict[str, Column]) -> Iterator[Reading]:
        """For a file that leaves out covariates, where the other columns leave the benchmark no choice of them."""
        last = self.columns[-1]
        for perturbations in [named[last]] if last in named else self._stand_ins(last):
            given = named | {last: perturbations}
            places = [place for place, column in enumerate(self.columns) if column in given]
            whole = {tuple(label[place] for place in places): label for label in self.wanted}
            if len(whole) == len(set(self.wanted)) and len(given) < len(self.columns):
                parts = _combined([given[column] for column in self.columns if column in given])
                unknown = ("",) * (len(self.columns) - len(given))
                yield Reading(parts.source, [whole.get(p) or (*unknown, *p) for p in parts.labels], parts.warnings)

    def _stand_ins(self, column: str) -> Iterator[Column]:
        """Columns of other names that hold most of the labels of `column`."""
        listed = self.listed[column]
        are_numbers = all(map(is_number, listed))
        for source, cells in self.unasked.items():
            distinct = set(cells)
            # Numbers are alike in doses, batches and positions. A name such as dose_um vouches for them, or the index.
            if are_numbers and column_key(column) not in column_key(source):
                names_rows = source == INDEX and column == self.columns[-1] and len(distinct) <= 2 * len(listed)
                if not names_rows or are_positions(cells):
                    continue
            if 2 * len(distinct) > len(listed) and self._may_hold([column], distinct):
                with suppress(Unreadable):
                    found = self.column(column, cells, source)
                    if 2 * len(listed.intersection(found.cells)) > len(listed):
                        yield found

    def _joined(self, *, respelled: bool) -> Iterator[Reading]:
        for source, cells in self.unasked.items() if len(self.columns) > 1 else ():
            # Labels that are joined with nothing between them are no words, and show only at a name's ends.
            ends = tuple(self.listed[self.columns[0]])
            is_glued = any(name.startswith(ends) or name.endswith(ends) for name in cells[:1])
            may_join = is_glued or self._may_hold(self.columns, set(cells))
            if may_join and (found := labels_in(cells, self.wanted, self.combinations, respelled=respelled)):
                yield Reading(source, list(zip(*found, strict=True)))

    def _may_hold(self, columns: Sequence[str], distinct: set[str]) -> bool:
        """A quick test that passes over barcodes and the like."""
        if len(distinct) > 1000 + 50 * len(self.wanted):
            return False
        sample = sorted(distinct)[:: 1 + len(distinct) // _SAMPLE]
        return all(
            not self.listed[column].isdisjoint(distinct) or any(map(self.mentions[column].within, sample))
            for column in columns
        )

    def share_found(self, reading: Reading) -> float:
        return len(set(self.wanted).intersection(reading.labels)) / len(set(self.wanted))

    def repeats(self, reading: Reading) -> bool:
        counts = Counter(reading.labels)
        return any(counts[label] > 1 for label in self.wanted)

    def contradiction(self, row: int, one: tuple[str, Label], other: tuple[str, Label]) -> Unreadable:
        """Each of `one` and `other` is a source, and what it says of the row."""
        said = [f"{', '.join(map(quoted, label))} by {source}" for source, label in (one, other)]
        return Unreadable(
            f"Row {row + 1} of {self.matrix.name} is {said[0]}, but {said[1]}. Put {joined(self.columns)} in its "
            f"{self.matrix.labels_place}, and correct or leave out whichever is wrong."
        )


def _combined(parts: Sequence[Column]) -> Reading:
    labels = list(zip(*(part.cells for part in parts), strict=True))
    warnings = tuple(warning for part in parts for warning in part.warnings)
    return Reading(joined([part.source for part in parts]), labels, warnings)
