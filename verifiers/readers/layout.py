"""Seeing a matrix in a table: which way it lies, and which of its columns or rows are labels."""

import re
from collections.abc import Callable, Iterator, Sequence

from verifiers.errors import Unreadable
from verifiers.readers import column_key
from verifiers.readers.grid import Grid, places_of
from verifiers.readers.matrix import Block, Source, Wanted, require_size
from verifiers.readers.numbers import is_number
from verifiers.readers.spelling import Speller, plain_number
from verifiers.text import counted, quoted, some

# What pandas, R and readr call a column of row names that had no name.
_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|__index_level_\d+__|_?index|x(\.\d+)?|\.\.\.\d+|row[._]?names?|obs_names")


def header_score(wanted: Wanted) -> Callable[[list[str]], int]:
    genes, labels = {gene.casefold() for gene in wanted.genes}, {column_key(column) for column in wanted.columns}

    def score(cells: list[str]) -> int:
        names = {cell.casefold() for cell in cells if cell[:1].isalpha() or not labels or cell in genes}
        count = len(names & genes) + sum(column_key(name) in labels for name in names - genes)
        # Each row of a transposed table starts with one such name. In a genetic screen, a row of labels has more.
        labels_row = column_key(cells[0]) in labels - {"id"} and count - 1 == len(names & genes) <= len(genes) / 2
        return count if count > 1 and not (genes and labels_row) else 0

    return score


def source_of(grid: Grid, wanted: Wanted) -> Source:
    speller = Speller(wanted.genes)
    across = speller.count(grid.header)
    if 2 * across <= len(speller.known):
        # Parquet keeps an index last.
        for place in dict.fromkeys([0, 1, len(grid.header) - 1] if len(grid.header) > 1 else []):
            if _lists_genes(grid, place, wanted, speller, across):
                return _transposed(grid, place, wanted, speller)
    return _upright(grid, wanted, speller)


def _lists_genes(grid: Grid, place: int, wanted: Wanted, speller: Speller, across: int) -> bool:
    if speller.known:
        return speller.count(grid.labels([place])[1][0]) > across
    return bool(places_of(list(dict.fromkeys(grid.sample(place))), grid.name, wanted.columns))


def _label_places(names: Sequence[str], name: str, wanted: Wanted, speller: Speller) -> dict[str, int]:
    return places_of(["" if text in speller.known else text for text in names], name, wanted.columns)


def _upright(grid: Grid, wanted: Wanted, speller: Speller) -> Source:
    header = grid.header
    labelled = _label_places(header, grid.name, wanted, speller)
    rest = [place for place in range(len(header)) if place not in labelled.values()]
    unknown = [place for place in rest if header[place] not in speller.known]
    unnamed = [place for place in unknown if _INDEX.fullmatch(header[place].casefold())]
    genes = [place for place in rest if speller.meanings(header[place])]
    others = sorted(set(rest) - set(genes) - set(unnamed))
    numeric = [place for place in others if _holds_numbers(grid.sample(place))]
    # Each round trip through pandas adds an index that only counts: in front, or in Parquet at the end.
    filled = [place for place in unnamed if any(grid.sample(place))]
    index = ([place for place in filled if not _only_counts(grid.sample(place))] or filled)[-1:]
    if not index and 0 in others and (0 not in numeric or (genes and _could_be_ids(grid.sample(0)))):
        index, numeric = [0], [place for place in numeric if place]
    if not speller.known and numeric and all(_is_measurement(header[place]) for place in numeric):
        raise Unreadable(f"{grid.name} has no header row. Its first row must name the genes.")
    if speller.known and not genes:
        raise _no_genes(grid, wanted)
    genes, extra = (genes, numeric) if genes else (numeric, [])
    spare = sorted({*filled, *others} - {*index})[: wanted.others]
    lines, found = grid.labels([*labelled.values(), *spare, *index])
    require_size(grid.name, len(lines), len(genes), wanted.max_values)

    def blocks() -> Iterator[Block]:
        top = 0
        for values in grid.numbers(genes) if genes else ():
            yield Block(slice(top, top + len(values)), slice(0, len(genes)), values)
            top += len(values)

    return Source(
        grid.name,
        [header[place] for place in genes],
        found[-1] if index else [""] * len(lines),
        dict(zip(labelled, found, strict=False)),
        _warnings(grid, [header[place] for place in extra]),
        blocks,
        is_table=True,
        others=dict(zip((header[place] for place in spare), found[len(labelled) :], strict=False)),
    )


def _transposed(grid: Grid, names_at: int, wanted: Wanted, speller: Speller) -> Source:
    _, (names,) = grid.labels([names_at])
    labelled = _label_places(names, grid.name, wanted, speller)
    rest = [row for row in range(len(names)) if row not in labelled.values()]
    genes = [row for row in rest if not speller.known or speller.meanings(names[row])]
    start = names_at + 1 if names_at + 1 < len(grid.header) else 0
    places = [place for place in range(start, len(grid.header)) if place != names_at and grid.header[place]]
    require_size(grid.name, len(places), len(genes), wanted.max_values)
    index = [grid.header[place] for place in places]
    columns = dict.fromkeys(places_of([grid.header[names_at]], grid.name, wanted.columns), index)
    if labelled:
        columns |= dict(zip(labelled, grid.rows(list(labelled.values()), places), strict=True))
    skip = set(range(len(names))) - set(genes)

    def blocks() -> Iterator[Block]:
        left = 0
        for values in grid.numbers(places, skip) if places else ():
            yield Block(slice(0, len(places)), slice(left, left + len(values)), values.T)
            left += len(values)

    warnings = _warnings(grid, [names[row] for row in rest if row in skip])
    return Source(grid.name, [names[row] for row in genes], index, columns, warnings, blocks, is_table=True)


def _holds_numbers(sample: list[str]) -> bool:
    return any(map(is_number, sample)) or set(sample) <= {"", "NA", "NaN", "nan"}


def _only_counts(sample: list[str]) -> bool:
    return any(sample == [str(first + at) for at in range(len(sample))] for first in (0, 1))


def _could_be_ids(sample: list[str]) -> bool:
    return len(set(sample)) == len(sample) and all(plain_number(cell).isdigit() for cell in sample)


def _is_measurement(name: str) -> bool:
    return is_number(name) and not name.isdigit()


def _no_genes(grid: Grid, wanted: Wanted) -> Unreadable:
    names = [name for name in grid.header if name]
    shown = "holds numbers" if any(map(_is_measurement, names)) else f"is {some([*map(quoted, names)], 4) or 'empty'}"
    return Unreadable(
        f"{grid.name} names none of the {counted(len(wanted.genes), 'gene')}, such as {quoted(wanted.genes[0])}, in "
        f"its header or its first column. Its header {shown}. Give each gene a column under its name."
    )


def _warnings(grid: Grid, extra: list[str]) -> tuple[str, ...]:
    ignored = f"Ignored {counted(len(extra), 'extra gene')} of {grid.name}: {some([*map(quoted, extra)], 3)}."
    return (*grid.warnings, *([ignored] if extra else []))
