"""AnnData files, read with h5py alone: importing anndata would take longer than a whole check."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import h5py

from verifiers.readers import column_key, hdf5, places_called
from verifiers.readers.guarded import guarded
from verifiers.readers.h5ad_choice import Stored, choose
from verifiers.readers.h5ad_labels import column_names, label_columns, read_column, read_index
from verifiers.readers.h5ad_values import Shape, pieces_of
from verifiers.readers.hdf5 import Refused, child
from verifiers.readers.matrix import Block, Labelled, Source, Wanted, most_columns
from verifiers.readers.orientation import Axis, is_transposed
from verifiers.readers.spelling import Speller
from verifiers.text import quoted

_VAR_COLUMNS_SEARCHED = 64
_OF_GENES = re.compile(r"(gene|feature)?s?_?(name|symbol|id)?s?")


@dataclass(frozen=True)
class _Contents:
    labels: Labelled
    stored: Stored
    shape: Shape
    transposed: bool


@contextmanager
def open_h5ad(path: Path, name: str, wanted: Wanted) -> Iterator[Source]:
    def read(known: _Contents | None) -> Generator[Any, None, None]:
        with hdf5.opened(path, name) as file:
            found = known or _contents(file, name, wanted)
            pieces = pieces_of(found.stored.node(file), found.stored.what, found.shape, wanted.max_values)
            if not known:
                yield found
            yield from pieces()

    def start(known: _Contents | None) -> Generator[Any, None, None]:
        # A process takes time to start, and a hang in the benchmark's own file is rightly put down to the benchmark.
        return guarded(partial(read, known), name) if wanted.is_prediction else read(known)

    # The read that found the labels goes on to the values. Each further pass over them starts anew.
    with closing(start(None)) as first_pass:
        contents, unused = next(first_pass), [first_pass]

        def blocks() -> Iterator[Block]:
            with closing(unused.pop() if unused else start(contents)) as values:
                for piece in values:
                    yield piece.block().transposed() if contents.transposed else piece.block()

        yield Source(**vars(contents.labels), blocks=blocks)


def _contents(file: h5py.File, name: str, wanted: Wanted) -> _Contents:
    index, genes = read_index(file, "obs"), read_index(file, "var")
    shape, speller = (len(index), len(genes)), Speller(wanted.genes)
    stored, warnings = choose(file, name, wanted, shape)
    in_obs, transposed = speller.count(index), False
    if 2 * in_obs > len(speller.known):
        in_rows = _has_labels(file, "obs", wanted.columns)
        # var has names and ids of its own, whichever way the matrix lies.
        telling = [column for column in wanted.columns if not _OF_GENES.fullmatch(column_key(column))]
        in_var = not in_rows and _has_labels(file, "var", telling)
        symbols = genes if in_var else _genes_elsewhere(file, name, genes, speller)[0]
        across, down = Axis(genes, speller.count(symbols), in_var), Axis(index, in_obs, in_rows)
        transposed = is_transposed(name, across, down, wanted, "obs")
    if transposed:
        index, genes = genes, index
    else:
        genes, respelled = _genes_elsewhere(file, name, genes, speller)
        warnings += respelled
    table = "var" if transposed else "obs"
    found = {column: read_column(file, column, len(index), table) for column in wanted.columns}
    columns = {column: labels for column, labels in found.items() if labels is not None}
    others = _readable_columns(file, table, len(index), wanted.others, but=wanted.columns)
    return _Contents(Labelled(name, genes, index, columns, tuple(warnings), others=others), stored, shape, transposed)


def _has_labels(file: h5py.File, table: str, columns: Sequence[str]) -> bool:
    return bool(places_called(column_names(file, table), columns))


def _genes_elsewhere(file: h5py.File, name: str, genes: list[str], speller: Speller) -> tuple[list[str], list[str]]:
    """The index of var may hold Ensembl ids, say, and one of its columns the symbols."""
    if (in_index := speller.count(genes)) >= len(speller.known):
        return genes, []
    columns = _readable_columns(file, "var", len(genes), _VAR_COLUMNS_SEARCHED)
    counts = {column: speller.count(labels) for column, labels in columns.items()}
    most = max([in_index, *counts.values()])
    if most < len(speller.known) and speller.count(_raw_genes(file)) > most:
        raise Refused(
            "has some of the genes only in raw, which is not read because it often holds another unit. "
            "If those values are the prediction, write adata.raw.to_adata()."
        )
    if most == in_index:
        return genes, []
    best, *others = [column for column, count in counts.items() if count == most]
    for other in others:
        pairs = zip(columns[best], columns[other], strict=True)
        if any(one != two and speller.meanings(one) != speller.meanings(two) for one, two in pairs):
            raise Refused(f"names its genes differently in {quoted(best)} and {quoted(other)} of var. Set var_names.")
    named = [label if speller.meanings(label) else gene for label, gene in zip(columns[best], genes, strict=True)]
    return named, [f"The genes of {name} were matched by the column {quoted(best)} of var, not by var_names."]


def _readable_columns(
    file: h5py.File, table: str, length: int, most: int, but: Sequence[str] = ()
) -> dict[str, list[str]]:
    columns, skipped = dict[str, list[str]](), {column_key(name) for name in but}
    names = (name for name in label_columns(file, table) if column_key(name) not in skipped)
    for column in islice(names, most_columns(most, length)):
        with suppress(Refused):
            columns[column] = read_column(file, column, length, table) or []
    return columns


def _raw_genes(file: h5py.File) -> list[str]:
    if child(child(file, "raw"), "var") is not None:
        return read_index(child(file, "raw"), "var")
    return [] if child(file, "raw.var") is None else read_index(file, "raw.var")
