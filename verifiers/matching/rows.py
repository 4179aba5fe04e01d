"""Finding the rows that a benchmark lists, by whatever labels a matrix carries."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from verifiers.errors import Unreadable
from verifiers.matching.joined import Label, labels_in
from verifiers.matching.names import Match, respell
from verifiers.perturbations import canonical
from verifiers.readers.matrix import Labelled
from verifiers.readers.spelling import Speller, plain_number
from verifiers.text import counted, joined, quoted, some

ID = "id"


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


def match_rows(matrix: Labelled, rows: Rows, *, use_index: bool = True) -> Match:
    """By the labelling columns, else by an id column, else by the index, else in order."""
    columns = _columns_in_index(matrix, rows) | matrix.columns if use_index else matrix.columns
    columns, warnings = dict(columns), list[str]()
    for name in rows.columns:
        if name in columns:
            columns[name], respelled = _as_listed(matrix, rows, name, columns[name])
            warnings += respelled
    match = _match(matrix, rows, columns, use_index)
    return Match(match.positions, (*warnings, *match.warnings))


def _as_listed(matrix: Labelled, rows: Rows, column: str, labels: list[str]) -> tuple[list[str], tuple[str, ...]]:
    listed = set(rows.columns[column])
    if rows.combinations and column == list(rows.columns)[-1]:
        spelled = {canonical(label, rows.combinations): label for label in rows.columns[column]}
        labels = [text if text in listed else spelled.get(canonical(text, rows.combinations), text) for text in labels]
    spelling = respell(labels, rows.columns[column], what=column, name=matrix.name)
    return [spelling.names.get(text, text) for text in labels], spelling.warnings


def _match(matrix: Labelled, rows: Rows, columns: dict[str, list[str]], use_index: bool) -> Match:
    if all(name in columns for name in rows.columns):
        found = list(zip(*(columns[name] for name in rows.columns), strict=True))
        return _by_label(matrix, rows, found, rows.labels(), joined(list(rows.columns)))
    if ID in columns:
        match = _by_id(matrix, rows, columns[ID])
    else:
        match = _by_index(matrix, rows) if use_index else _in_order(matrix, rows)
    for name in rows.columns:
        if name in columns:
            _require_agreement(matrix, rows, name, columns[name], match)
    in_order = match.positions.tolist() == list(range(len(matrix.index)))
    if ID not in columns and (in_order or _counts_from(0, matrix.index)):
        _refuse_other_order(matrix, rows, match)
    return match


def _columns_in_index(matrix: Labelled, rows: Rows) -> dict[str, list[str]]:
    """The labels that an index of names stands for: one column's, or all columns' joined as in "B cells, Aspirin"."""
    index = set(matrix.index)
    if not index or {plain_number(name) for name in index} & {plain_number(name) for name in rows.ids}:
        return {}
    if len(rows.columns) == 1 and rows.combinations:
        ((column, listed),) = rows.columns.items()
        if {canonical(name, rows.combinations) for name in index} & {canonical(n, rows.combinations) for n in listed}:
            return {column: matrix.index}
    if found := labels_in(matrix.index, rows.labels(), rows.combinations):
        return dict(zip(rows.columns, found, strict=True))
    if _counts_from(0, matrix.index):
        return {}
    return {name: matrix.index for name, labels in rows.columns.items() if index <= set(labels)}


def _by_index(matrix: Labelled, rows: Rows) -> Match:
    index, ids = [plain_number(name) for name in matrix.index], [plain_number(name) for name in rows.ids]
    # anndata numbers the rows of a file that has no index, so these may be positions and not ids at all.
    unnamed = _counts_from(0, index)
    # R does the same to a table, from 1.
    if matrix.is_table and _counts_from(1, index) and set(index) != set(ids):
        return _in_order(matrix, rows)
    if set(index).isdisjoint(ids) and Speller(rows.ids).count(matrix.index):
        return _by_id(matrix, rows, matrix.index)
    if set(index).isdisjoint(ids) or (unnamed and set(index) != set(ids) and not _counts_from(0, ids)):
        return _in_order(matrix, rows)
    match = _by_id(matrix, rows, matrix.index)
    if index != ids and (unnamed or _counts_from(1, index)):
        warning = (
            f"The index of {matrix.name} simply counts its rows, and was read as ids, which {rows.name} lists in "
            f"another order. If the rows follow {rows.name} instead, this score is wrong: put {ID} in its "
            f"{matrix.labels_place}."
        )
        return Match(match.positions, (warning,))
    return match


def _counts_from(first: int, names: list[str]) -> bool:
    return all(name == str(number) for number, name in enumerate(names, first))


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


def _in_order(matrix: Labelled, rows: Rows) -> Match:
    advice = f"Put {joined(list(rows.columns))}, or {ID}, in its {matrix.labels_place}"
    if len(matrix.index) != len(rows.ids):
        raise Unreadable(f"{_counts(matrix, rows)} {advice} to learn which differ.")
    warning = f"{matrix.name} does not say which row is which, so they were taken in the order of {rows.name}."
    return Match(np.arange(len(rows.ids)), (f"{warning} {advice} to be sure.",))


def _require_agreement(matrix: Labelled, rows: Rows, column: str, labels: list[str], match: Match) -> None:
    for name, wanted, place in zip(rows.ids, rows.columns[column], match.positions, strict=True):
        if plain_number(labels[place]) != plain_number(wanted):
            raise Unreadable(
                f"Row {place + 1} of {matrix.name} has the {column} {quoted(labels[place])}, but stands for id {name}, "
                f"which {rows.name} gives as {quoted(wanted)}. "
                f"Put {joined(list(rows.columns))} in its {matrix.labels_place}."
            )


def _refuse_other_order(matrix: Labelled, rows: Rows, match: Match) -> None:
    """Rows that are merely counted may have been shuffled, which a column under some other name can show."""
    for other, texts in matrix.others.items():
        found = [plain_number(texts[place]).casefold() for place in match.positions]
        for column, listed in {ID: rows.ids, **rows.columns}.items():
            wanted = [plain_number(text).casefold() for text in listed]
            if found != wanted and Counter(found) == Counter(wanted):
                which = f"The column {quoted(other)}" if other else "An unnamed column"
                raise Unreadable(
                    f"{which} of {matrix.name} looks like the {column} of {rows.name}, in another order than the rows "
                    f"would be taken in. Put {joined(list(rows.columns))}, or {ID}, in its {matrix.labels_place} "
                    "under just those names."
                )


def _counts(matrix: Labelled, rows: Rows) -> str:
    return f"{matrix.name} has {counted(len(matrix.index), 'row')}; {rows.name} lists {len(rows.ids):,}."


def _some_rows(labels: list[Label], by: str) -> str:
    if by == ID:
        return some([f"id {name if name.isdigit() and len(name) < 40 else quoted(name)}" for (name,) in labels], 3)
    return some([f"({', '.join(quoted(part) for part in label)})" for label in labels], 3)
