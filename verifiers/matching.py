"""Finding the benchmark's rows and genes in a matrix, whichever reader it came from."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verifiers.errors import Unreadable
from verifiers.readers.matrix import Matrix, Positions
from verifiers.text import counted, joined, quoted, some

ID = "id"

_WHOLE_NUMBER = re.compile(r"\+?0*(\d+?)(?:[.,]0{1,2}|\.0*)?", re.ASCII)
_SEPARATORS = (", ", "_", "__", ",", "|", " ", "-", "/", ":", ".")

Label = tuple[str, ...]


@dataclass(frozen=True)
class Rows:
    """The rows that a benchmark asks for, from the file `name`. Together, the `columns` tell the rows apart."""

    name: str
    ids: list[str]
    columns: dict[str, list[str]]

    def labels(self) -> list[Label]:
        return list(zip(*self.columns.values(), strict=True))


@dataclass(frozen=True)
class Match:
    """For each wanted row or gene, its position in the matrix."""

    positions: Positions
    warnings: tuple[str, ...] = ()


def plain_number(text: str) -> str:
    """Spell "7.0" and "007" as "7": a label may have passed through a column of numbers."""
    match = _WHOLE_NUMBER.fullmatch(text) if len(text) < 40 else None
    return match[1] if match else text


def repeats(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def match_genes(matrix: Matrix, genes: list[str]) -> Match:
    if matrix.genes == genes:
        return Match(np.arange(len(genes)))
    places = {gene: place for place, gene in enumerate(matrix.genes)}
    if repeated := repeats(matrix.genes):
        raise Unreadable(f"{matrix.name} repeats {counted(len(repeated), 'gene')}: {_some(repeated)}. Name each once.")
    if missing := [gene for gene in genes if gene not in places]:
        raise Unreadable(
            f"{matrix.name} lacks {len(missing):,} of the {counted(len(genes), 'gene')}. Missing: {_some(missing)}."
            + (_why_no_gene_matches(matrix, genes) if len(missing) == len(genes) else "")
        )
    wanted = set(genes)
    extra = [gene for gene in matrix.genes if gene not in wanted]
    warning = f"Ignored {counted(len(extra), 'extra gene')} of {matrix.name}: {_some(extra)}."
    return Match(np.array([places[gene] for gene in genes]), (warning,) if extra else ())


def _why_no_gene_matches(matrix: Matrix, genes: list[str]) -> str:
    if set(genes) & set(matrix.index):
        return " Its rows are named after genes: transpose it."
    return f" Genes match by var_names, which here are {_some(matrix.genes) or 'empty'}."


def match_rows(matrix: Matrix, rows: Rows, *, use_index: bool = True) -> Match:
    """By the labelling columns, else by an id column, else by the index, else in order."""
    columns = _columns_in_index(matrix, rows) | matrix.columns if use_index else matrix.columns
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
    return match


def _columns_in_index(matrix: Matrix, rows: Rows) -> dict[str, list[str]]:
    """The labels that an index of names stands for: one column's, or all columns' joined as in "B cells, Aspirin"."""
    index = set(matrix.index)
    if not index or {plain_number(name) for name in index} & {plain_number(name) for name in rows.ids}:
        return {}
    for separator in _SEPARATORS:
        for direction in (1, -1):
            known = {separator.join(labels[::direction]): labels for labels in rows.labels()}
            if len(known) == len(rows.ids) and not index.isdisjoint(known):
                found = [known.get(name, (name,) * len(rows.columns)) for name in matrix.index]
                return {column: [labels[place] for labels in found] for place, column in enumerate(rows.columns)}
    if _counts_from(0, matrix.index):
        return {}
    return {name: matrix.index for name, labels in rows.columns.items() if index <= set(labels)}


def _by_index(matrix: Matrix, rows: Rows) -> Match:
    index, ids = [plain_number(name) for name in matrix.index], [plain_number(name) for name in rows.ids]
    # anndata numbers the rows of a file that has no index, so these may be positions and not ids at all.
    unnamed = _counts_from(0, index)
    if set(index).isdisjoint(ids) or (unnamed and set(index) != set(ids) and not _counts_from(0, ids)):
        return _in_order(matrix, rows)
    match = _by_id(matrix, rows, matrix.index)
    if index != ids and (unnamed or _counts_from(1, index)):
        warning = (
            f"The index of {matrix.name} simply counts its rows, and was read as ids, which {rows.name} lists in "
            f"another order. If the rows follow {rows.name} instead, this score is wrong: add an {ID!r} column to obs."
        )
        return Match(match.positions, (warning,))
    return match


def _counts_from(first: int, names: list[str]) -> bool:
    return all(name == str(number) for number, name in enumerate(names, first))


def _by_id(matrix: Matrix, rows: Rows, ids: list[str]) -> Match:
    return _by_label(matrix, rows, [(name,) for name in ids], [(name,) for name in rows.ids], ID)


def _by_label(matrix: Matrix, rows: Rows, found: list[Label], wanted: list[Label], by: str) -> Match:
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


def _in_order(matrix: Matrix, rows: Rows) -> Match:
    advice = f"Put {joined(list(rows.columns))}, or {ID}, in its obs"
    if len(matrix.index) != len(rows.ids):
        raise Unreadable(f"{_counts(matrix, rows)} {advice} to learn which differ.")
    warning = f"{matrix.name} does not say which row is which, so they were taken in the order of {rows.name}."
    return Match(np.arange(len(rows.ids)), (f"{warning} {advice} to be sure.",))


def _require_agreement(matrix: Matrix, rows: Rows, column: str, labels: list[str], match: Match) -> None:
    for name, wanted, place in zip(rows.ids, rows.columns[column], match.positions, strict=True):
        if plain_number(labels[place]) != plain_number(wanted):
            raise Unreadable(
                f"Row {place + 1} of {matrix.name} has the {column} {quoted(labels[place])}, but stands for id {name}, "
                f"which {rows.name} gives as {quoted(wanted)}. Put {joined(list(rows.columns))} in its obs."
            )


def _counts(matrix: Matrix, rows: Rows) -> str:
    return f"{matrix.name} has {counted(len(matrix.index), 'row')}; {rows.name} lists {len(rows.ids):,}."


def _some(names: list[str]) -> str:
    return some([quoted(name) for name in names], 3)


def _some_rows(labels: list[Label], by: str) -> str:
    if by == ID:
        return some([f"id {name if name.isdigit() and len(name) < 40 else quoted(name)}" for (name,) in labels], 3)
    return some([f"({', '.join(quoted(part) for part in label)})" for label in labels], 3)
