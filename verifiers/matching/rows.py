"""Finding the rows that a benchmark lists, by all that a matrix says of them.

Labels and ids cannot match by accident, so all of them must agree. Numbers that only count the rows may, so they give
way to the former, and stand alone only where counting and the benchmark's ids come to the same.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from verifiers.errors import Unreadable
from verifiers.matching.joined import Label
from verifiers.matching.names import Match, respell
from verifiers.matching.perturbations import canonical
from verifiers.matching.positions import are_positions, counts_from, only_counts
from verifiers.matching.readings import INDEX, Column, Labelling, Mentions, Reading
from verifiers.readers.matrix import Labelled
from verifiers.readers.numbers import MISSING
from verifiers.readers.spelling import Speller, plain_number
from verifiers.text import counted, joined, quoted, some

ID = "id"

# The word before the number in row_0, row_1, …
_NUMBERED = re.compile(
    r"^(row|cell|obs|sample|pred|prediction|condition|id|idx|index|test|query|[rvx])[-_ .]?(?=\d)", re.IGNORECASE
)


@dataclass(frozen=True)
class Rows:
    """The rows that a benchmark asks for, from the file `name`. Together, the `columns` tell the rows apart."""

    name: str
    ids: list[str]
    columns: dict[str, list[str]]
    # What joins the parts of a combination in the last column, if anything does.
    combinations: str = ""

    def labels(self) -> list[Label]:
        return list(zip(*self.columns.values(), strict=True))


def match_rows(matrix: Labelled, rows: Rows) -> Match:
    """The rows of a prediction. Raises Unreadable where the file says two things of them, or too little."""
    labelling = _labelling(matrix, rows)
    named, has_blanks = _named(labelling)
    is_named = len(named) == len(rows.columns) and not has_blanks
    readings = _fitting(labelling, labelling.readings(named)) or _fitting(labelling, labelling.implied(named))
    # A column that repeats labels may say something else, such as which drug was nearest.
    distinct = [each for each in readings if not labelling.repeats(each)]
    whole = [next(labelling.readings(named))] if is_named else [e for e in distinct if labelling.share_found(e) == 1]
    ids = list(_ids(labelling, rows))
    if whole:
        match, source = _by_reading(matrix, rows, whole[0]), whole[0].source
    elif ID in matrix.columns:
        match, source = _by_id(matrix, rows, matrix.columns[ID]), f"the column {quoted(ID)}"
    elif ids:
        match, source = _by_id(matrix, rows, labelling.unasked[ids[0].source]), ids[0].source
    elif distinct and not has_blanks:
        match, source = _by_reading(matrix, rows, distinct[0]), distinct[0].source
    else:
        match, source = _by_index(matrix, rows), "its place"
    for column, found in (named if whole else _in_index(labelling) | named).items():
        _require_agreement(matrix, rows, column, found.cells, match)
    for reading in (*(distinct if whole or ids else readings), *ids):
        _require_same(labelling, match, source, reading)
    if not whole:
        _refuse_other_order(labelling, rows, match, ids_too=ID not in matrix.columns and not ids)
    respelled = (warning for found in named.values() for warning in found.warnings)
    return Match(match.positions, tuple(dict.fromkeys((*respelled, *match.warnings))))


def match_key_rows(matrix: Labelled, rows: Rows) -> Match:
    """The rows of a truth, which is in the order of `rows` unless its label columns or its id column say otherwise."""
    labelling = _labelling(matrix, rows)
    named = {name: labelling.column(name, matrix.columns[name]) for name in rows.columns if name in matrix.columns}
    if len(named) == len(rows.columns):
        return _by_reading(matrix, rows, next(labelling.readings(named)))
    match = _by_id(matrix, rows, matrix.columns[ID]) if ID in matrix.columns else _in_order(matrix, rows)
    for column, found in named.items():
        _require_agreement(matrix, rows, column, found.cells, match)
    return match


def _fitting(labelling: Labelling, readings: Iterator[Reading]) -> list[Reading]:
    return [reading for reading in readings if labelling.share_found(reading) >= 0.5]


def _labelling(matrix: Labelled, rows: Rows) -> Labelling:
    listed = set(rows.columns[list(rows.columns)[-1]])
    spellings = {canonical(label, rows.combinations): label for label in sorted(listed)}

    def spell(text: str) -> str:
        return text if text in listed or not text else spellings.get(canonical(text, rows.combinations), text)

    return Labelling(matrix, list(rows.columns), rows.labels(), rows.combinations, spell)


def _named(labelling: Labelling) -> tuple[dict[str, Column], bool]:
    """The label columns that the file has, and whether it has lost labels. pandas empties those like None and NA."""
    named, has_blanks = {}, False
    for column in (column for column in labelling.columns if column in labelling.matrix.columns):
        cells, listed = labelling.matrix.columns[column], labelling.listed[column]
        blanks = {cell for cell in set(cells) - listed if cell.casefold() in MISSING}
        lost = {label for label in listed.difference(cells) if label.casefold() in MISSING}
        if blanks and len(lost) > 1:
            kept = labelling.column(column, [cell for cell in cells if cell not in blanks])
            spelled = iter(kept.cells)
            named[column] = replace(kept, cells=["" if cell in blanks else next(spelled) for cell in cells])
            has_blanks = True
        else:
            named[column] = labelling.column(column, cells)
    return named, has_blanks


def _in_index(labelling: Labelling) -> dict[str, Column]:
    """The index may hold one of the label columns."""
    index = labelling.matrix.index
    if not index or are_positions(index):
        return {}
    return {column: Column(INDEX, index) for column, labels in labelling.listed.items() if labels.issuperset(index)}


def _ids(labelling: Labelling, rows: Rows) -> Iterator[Reading]:
    """The columns that have each id once, where that is no accident of numbering."""
    matrix, labels = labelling.matrix, dict(zip(rows.ids, rows.labels(), strict=True))
    columns = {} if are_positions(rows.ids) else labelling.unasked
    if ID in matrix.columns and not only_counts(matrix.columns[ID]):
        columns = {f"the column {quoted(ID)}": matrix.columns[ID], **columns}
    for source, cells in columns.items():
        if len(cells) == len(labels) == len(set(cells)):
            with suppress(Unreadable):
                ids = dict(zip(_by_id(matrix, rows, cells).positions.tolist(), rows.ids, strict=True))
                yield Reading(source, [labels[ids[row]] for row in range(len(cells))])


def _by_reading(matrix: Labelled, rows: Rows, reading: Reading) -> Match:
    match = _by_label(matrix, rows, reading.labels, rows.labels(), joined(list(rows.columns)))
    return Match(match.positions, (*reading.warnings, *match.warnings))


def _by_index(matrix: Labelled, rows: Rows) -> Match:
    index, ids = [plain_number(name) for name in matrix.index], [plain_number(name) for name in rows.ids]
    # anndata and pandas number unnamed rows from 0. R does the same to a table, from 1.
    if counts_from(0, index) or (counts_from(1, index) and (matrix.is_table or set(index) == set(ids))):
        if index == ids or (counts_from(0, index) and counts_from(0, ids)):
            return _by_id(matrix, rows, matrix.index)
    elif not set(index).isdisjoint(ids) or Speller(rows.ids).count(matrix.index):
        return _by_id(matrix, rows, matrix.index)
    match, advice = _in_order(matrix, rows), _advice(matrix, rows)
    if len(set(index)) == len(index) > 1 and not only_counts([_NUMBERED.sub("", name) for name in index]):
        names = some([quoted(name) for name in matrix.index[:3]])
        raise Unreadable(f"The rows of {matrix.name} have names that {rows.name} lacks, such as {names}. {advice}.")
    if not counts_from(0, ids):
        raise Unreadable(
            f"{matrix.name} does not say which row is which. Counting its rows would not do, since {rows.name} has "
            f"ids of its own, and they could be in the order of those or of its lines. {advice}."
        )
    return match


def _by_id(matrix: Labelled, rows: Rows, ids: list[str]) -> Match:
    spelling = respell(ids, rows.ids, what=ID, name=matrix.name)
    found: list[Label] = [(spelling.names.get(name, name),) for name in ids]
    match = _by_label(matrix, rows, found, [(name,) for name in rows.ids], ID)
    return Match(match.positions, (*spelling.warnings, *match.warnings))


def _by_label(matrix: Labelled, rows: Rows, found: list[Label], wanted: list[Label], by: str) -> Match:
    if not set(wanted) <= set(found) and len(set(plain := _plain(wanted))) == len(wanted):
        found, wanted = _plain(found), plain
    counts, known = Counter(found), set(wanted)
    missing = [label for label in wanted if label not in counts]
    repeated = [label for label, count in counts.items() if count > 1 and label in known]
    extra = [label for label in counts if label not in known]
    # More ids than were asked for means that they number some other table. Labels cannot be mistaken like that.
    if missing or repeated or (extra and by == ID):
        faults = {"Missing": missing, "Repeated": repeated, "Not listed": extra}
        details = " ".join(f"{fault}: {_some_rows(labels, by)}." for fault, labels in faults.items() if labels)
        raise Unreadable(f"{_counts(matrix, rows)} Rows were matched by {by}. {details}")
    places = {label: place for place, label in enumerate(found)}
    ignored = counted(len(found) - len(wanted), "extra row")
    warnings = (f"Ignored {ignored} of {matrix.name}: {_some_rows(extra, by)}.",) if extra else ()
    return Match(np.array([places[label] for label in wanted]), warnings)


def _plain(labels: list[Label]) -> list[Label]:
    return [tuple(plain_number(part) for part in label) for label in labels]


def _advice(matrix: Labelled, rows: Rows) -> str:
    return f"Put {joined(list(rows.columns))}, or {ID}, in its {matrix.labels_place}"


def _in_order(matrix: Labelled, rows: Rows) -> Match:
    advice = _advice(matrix, rows)
    if len(matrix.index) != len(rows.ids):
        raise Unreadable(f"{_counts(matrix, rows)} {advice} to learn which differ.")
    warning = f"{matrix.name} does not say which row is which, so they were taken in the order of {rows.name}."
    return Match(np.arange(len(rows.ids)), (f"{warning} {advice} to be sure.",))


def _require_agreement(matrix: Labelled, rows: Rows, column: str, labels: list[str], match: Match) -> None:
    for name, wanted, place in zip(rows.ids, rows.columns[column], match.positions, strict=True):
        is_emptied = not labels[place] and wanted.casefold() in MISSING
        if plain_number(labels[place]) != plain_number(wanted) and not is_emptied:
            raise Unreadable(
                f"Row {place + 1} of {matrix.name} has the {column} {quoted(labels[place])}, but stands for id {name}, "
                f"which {rows.name} gives as {quoted(wanted)}. "
                f"Put {joined(list(rows.columns))} in its {matrix.labels_place}."
            )


def _require_same(labelling: Labelling, match: Match, source: str, reading: Reading) -> None:
    known = set(labelling.wanted)
    for label, row in zip(labelling.wanted, match.positions.tolist(), strict=True):
        if (other := reading.labels[row]) != label and other in known:
            raise labelling.contradiction(row, (source, label), (reading.source, other))


def _refuse_other_order(labelling: Labelling, rows: Rows, match: Match, *, ids_too: bool) -> None:
    """A column that cannot tell all rows apart may still show that they were shuffled."""
    matrix = labelling.matrix
    for source, cells in labelling.unasked.items():
        found = [cells[row] for row in match.positions]
        plain, ids = ([plain_number(text).casefold() for text in texts] for texts in (found, rows.ids))
        shown = [ID] if ids_too and source != INDEX and plain != ids and Counter(plain) == Counter(ids) else []
        # Numbers that count could pass for doses.
        for column, listed in rows.columns.items() if not are_positions(found) else ():
            shown += [column] if _is_reordered(labelling.mentions[column], found, listed) else []
        if shown:
            raise Unreadable(
                f"{source[0].upper()}{source[1:]} of {matrix.name} looks like the {shown[0]} of {rows.name}, in "
                f"another order than the rows would be taken in. {_advice(matrix, rows)} under just those names."
            )


def _is_reordered(mentions: Mentions, found: list[str], listed: list[str]) -> bool:
    """Whether `found` mentions each label as often as it is `listed`, but not always in its place."""
    if not any(map(mentions.within, found[:200])):
        return False
    within, wanted = [mentions.within(plain_number(text)) for text in found], [*map(Mentions.words, listed)]
    is_moved = any(words not in each for words, each in zip(wanted, within, strict=True))
    return is_moved and Counter(wanted) <= Counter(words for each in within for words in each)


def _counts(matrix: Labelled, rows: Rows) -> str:
    return f"{matrix.name} has {counted(len(matrix.index), 'row')}; {rows.name} lists {len(rows.ids):,}."


def _some_rows(labels: list[Label], by: str) -> str:
    if by == ID:
        return some([f"id {name if name.isdigit() and len(name) < 40 else quoted(name)}" for (name,) in labels], 3)
    return some([f"({', '.join(quoted(part) for part in label)})" for label in labels], 3)
