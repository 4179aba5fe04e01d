"""Seeing a matrix in a table: which way it lies, and which of its columns or rows are labels."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count, islice

from verifiers.errors import Unreadable
from verifiers.readers import column_key, places_called
from verifiers.readers.grid import UNNAMED, Grid, places_of
from verifiers.readers.matrix import Block, Source, Wanted, require_size
from verifiers.readers.numbers import is_number
from verifiers.readers.orientation import Axis, is_transposed
from verifiers.readers.spelling import Speller, plain_number
from verifiers.text import counted, quoted, some

# Beside the wanted genes, labels are looked for in this many columns at each end. Those between are extra genes.
_EXAMINED = 1000
_MOST_INDEXES = 16


@dataclass(frozen=True)
class _Table:
    grid: Grid
    wanted: Wanted
    speller: Speller

    def label_places(self, names: Sequence[str]) -> dict[str, int]:
        """A gene that shares a label column's name is a gene."""
        called = sorted(place for places in places_called(names, self.wanted.columns).values() for place in places)
        called = [place for place in called if names[place] not in self.speller.known]
        found = places_of([names[place] for place in called], self.grid.name, self.wanted.columns)
        return {column: called[at] for column, at in found.items()}


def header_score(wanted: Wanted) -> Callable[[list[str]], int]:
    genes, labels = {gene.casefold() for gene in wanted.genes}, {column_key(column) for column in wanted.columns}

    def score(cells: list[str]) -> int:
        named = len(genes.intersection(map(str.casefold, cells)))
        called = places_called(cells, labels).values()
        total = named + sum(cells[places[0]].casefold() not in genes for places in called)
        # Each row of a transposed table starts with one such name. In a genetic screen, a row of labels has more.
        labels_row = column_key(cells[0]) in labels - {"id"} and total - 1 == named <= len(genes) / 2
        return total if total > 1 and not (genes and labels_row) else 0

    return score


def source_of(grid: Grid, wanted: Wanted) -> Source:
    table = _Table(grid, wanted, Speller(wanted.genes))
    named = table.speller.recognised(grid.header)
    place = _genes_down(table, table.speller.count_recognised(named))
    return _upright(table, named) if place is None else _transposed(table, place)


def _genes_down(table: _Table, in_header: int) -> int | None:
    """The column that lists the genes, if the table is transposed."""
    grid, speller = table.grid, table.speller
    # Parquet keeps an index last.
    places = [*dict.fromkeys([0, 1, len(grid.header) - 1])] if len(grid.header) > 1 else []
    if not speller.known:
        return next((at for at in places if table.label_places([*dict.fromkeys(grid.sample(at))])), None)
    labelled = bool(table.label_places(grid.header))
    if 2 * in_header > len(speller.known):
        # Only a column of names, where the header has no other claim, is worth going through the file for.
        places = [at for at in places if not labelled or grid.has_row_above]
        places = [at for at in places if any(map(speller.meanings, grid.sample(at))) or _is_text(grid.sample(at))]
    for place, names in zip(places, grid.labels(places)[1] if places else [], strict=True):
        has_labels = grid.has_row_above or bool(places_called(names, table.wanted.columns))
        across, down = Axis(grid.header, in_header, has_labels), Axis(names, speller.count(names), labelled)
        if is_transposed(grid.name, across, down, table.wanted, "first column"):
            return place
    return None


def _upright(table: _Table, named: set[str]) -> Source:
    grid, wanted, known, header = table.grid, table.wanted, table.speller.known, table.grid.header
    labelled = table.label_places(header)
    at_genes = (at for at in compress(count(), map(named.__contains__, header)) if at not in labelled.values())
    # Any more are repeats, and these show that already.
    genes = list(islice(at_genes, 2 * len(named) + _EXAMINED))
    if known and not genes:
        raise _no_genes(grid, wanted)
    is_other = bytearray(b"\1") * len(header)
    for place in (*labelled.values(), *genes):
        is_other[place] = 0
    examined = _ends(is_other, _EXAMINED if genes else len(header))
    unnamed = dict.fromkeys(place for place in examined if UNNAMED.fullmatch(header[place]))
    samples = {place: grid.sample(place) for place in examined if place not in unnamed}
    texts = [place for place, sample in samples.items() if _is_text(sample)]
    indexes = [place for place in unnamed if any(grid.sample(place))][:_MOST_INDEXES]
    if not indexes and 0 in samples and (0 in texts or (genes and _could_be_ids(samples[0]))):
        indexes = [0]
    for place in (*texts, *unnamed, *indexes):
        is_other[place] = 0
    if not genes:
        genes, is_other = list(compress(count(), is_other)), bytearray()
        if genes and all(_is_measurement(header[place]) for place in genes):
            raise Unreadable(f"{grid.name} has no header row. Its first row must name the genes.")
    extra = list(compress(header, is_other))
    _require_one_value_each(table, [header[place] for place in genes], extra)
    numbered = [place for place, sample in samples.items() if wanted.others and _could_be_ids(sample)]
    spare = [place for place in dict.fromkeys([*texts, *numbered]) if place not in indexes][: wanted.others]
    places = [*labelled.values(), *indexes, *spare]
    lines, columns = grid.labels(places, then=genes)
    found = dict(zip(places, columns, strict=True))
    require_size(grid.name, len(lines), len(genes), wanted.max_values)
    # Each round trip through pandas adds an index that only counts: in front, or in Parquet at the end.
    *earlier, index = [place for place in indexes if not _only_counts(found[place])] or indexes[-1:] or [-1]

    def blocks() -> Iterator[Block]:
        top = 0
        for values in grid.numbers(genes) if genes else ():
            yield Block(slice(top, top + len(values)), slice(0, len(genes)), values)
            top += len(values)

    return Source(
        grid.name,
        [header[place] for place in genes],
        found.get(index, [""] * len(lines)),
        {column: found[place] for column, place in labelled.items()},
        _warnings(grid, extra),
        blocks,
        is_table=True,
        others={header[place]: found[place] for place in (*earlier, *spare)[: wanted.others]},
    )


def _ends(chosen: bytearray, most: int) -> list[int]:
    """The places of the first and the last `most` that are `chosen`."""
    places = range(len(chosen))
    return sorted({*islice(compress(places, chosen), most), *islice(compress(places[::-1], chosen[::-1]), most)})


def _transposed(table: _Table, names_at: int) -> Source:
    grid, wanted, speller = table.grid, table.wanted, table.speller
    start = names_at + 1 if names_at + 1 < len(grid.header) else 0
    places = [place for place in range(start, len(grid.header)) if place != names_at and grid.header[place]]
    _, (names, *first) = grid.labels([names_at, *places[:1]])
    labelled, named = table.label_places(names), speller.recognised(names)
    rest = [row for row in range(len(names)) if row not in labelled.values()]
    genes = [row for row in rest if not speller.known or names[row] in named]
    skip = set(range(len(names))) - set(genes)
    texts = {row for row in skip.intersection(rest) if first and _is_text([first[0][row]])}
    extra = [names[row] for row in rest if row in skip and row not in texts]
    _require_one_value_each(table, [names[row] for row in genes], extra)
    require_size(grid.name, len(places), len(genes), wanted.max_values)
    index, rows = [grid.header[place] for place in places], [*labelled.values(), *sorted(texts)[: wanted.others]]
    found = dict(zip(rows, grid.rows(rows, places) if rows else [], strict=True))
    columns = dict.fromkeys(places_of([grid.header[names_at]], grid.name, wanted.columns), index)
    columns |= {column: found[row] for column, row in labelled.items()}

    def blocks() -> Iterator[Block]:
        left = 0
        for values in grid.numbers(places, skip) if places else ():
            yield Block(slice(0, len(places)), slice(left, left + len(values)), values.T)
            left += len(values)

    others = {names[row]: found[row] for row in rows[len(labelled) :]}
    labels = [names[row] for row in genes], index, columns, _warnings(grid, extra)
    return Source(grid.name, *labels, blocks, is_table=True, others=others)


def _require_one_value_each(table: _Table, genes: list[str], extra: list[str]) -> None:
    """A merge leaves CD4 beside CD4_pred for every gene, which is a table's way to hold two matrices."""
    if not table.wanted.is_prediction or not 3 <= len(genes) <= len(extra):
        return
    twin = re.compile(rf"(.*[\W_])?{re.escape(genes[0])}([\W_].*)?")
    for match in islice(filter(None, map(twin.fullmatch, (name for name in extra if genes[0] in name))), 8):
        twins = {f"{match[1] or ''}{gene}{match[2] or ''}" for gene in genes}
        if len(twins.intersection(extra)) == len(twins):
            raise Unreadable(
                f"{table.grid.name} has two values for every gene, such as {quoted(genes[0])} and {quoted(match[0])}, "
                "and nothing says which is the prediction. Keep it alone, under the genes' own names."
            )


def _is_text(sample: list[str]) -> bool:
    return not any(map(is_number, sample)) and not set(sample) <= {"", "NA", "NaN", "nan"}


def _only_counts(cells: list[str]) -> bool:
    return any(all(cell == str(at) for at, cell in enumerate(cells, first)) for first in (0, 1))


def _could_be_ids(sample: list[str]) -> bool:
    return len(set(sample)) == len(sample) and all(plain_number(cell).isdigit() for cell in sample)


def _is_measurement(name: str) -> bool:
    return is_number(name) and not name.isdigit()


def _no_genes(grid: Grid, wanted: Wanted) -> Unreadable:
    names = [name for name in grid.header if name]
    shown = "holds numbers" if any(map(_is_measurement, names[:_EXAMINED])) else f"is {_some(names, 4) or 'empty'}"
    return Unreadable(
        f"{grid.name} names none of the {counted(len(wanted.genes), 'gene')}, such as {quoted(wanted.genes[0])}, in "
        f"its header or its first column. Its header {shown}. Give each gene a column under its name."
    )


def _warnings(grid: Grid, extra: list[str]) -> tuple[str, ...]:
    ignored = f"Ignored {counted(len(extra), 'extra gene')} of {grid.name}: {_some(extra, 3)}."
    return (*grid.warnings, *([ignored] if extra else []))


def _some(names: list[str], limit: int) -> str:
    return some([*map(quoted, names[:limit]), *names[limit:]], limit)
