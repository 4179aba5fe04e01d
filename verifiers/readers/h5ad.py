"""AnnData files, read with h5py alone: importing anndata would take longer than a whole check."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py

from verifiers.readers import column_key, hdf5
from verifiers.readers.h5ad_labels import column_names, members, read_column, read_index
from verifiers.readers.h5ad_values import blocks_of
from verifiers.readers.hdf5 import Refused, child
from verifiers.readers.matrix import Block, Source, Wanted
from verifiers.readers.spelling import Speller
from verifiers.text import quoted, some

_VAR_COLUMNS_SEARCHED = 64


@contextmanager
def open_h5ad(path: Path, name: str, wanted: Wanted) -> Iterator[Source]:
    with hdf5.self_contained(path, name) as file:
        with hdf5.explained(path, name):
            index, genes = read_index(file, "obs"), read_index(file, "var")
            what, node = _first_layer(file, wanted.layers)
            stored = blocks_of(node, what, (len(index), len(genes)), wanted.max_values)
            speller, warnings = Speller(wanted.genes), list[str]()
            complete = speller.known.keys() <= set(genes)
            # The rows of a genetic screen are named after genes too.
            transposed = not complete and 2 * speller.count(genes) <= len(speller.known) < 2 * speller.count(index)
            if transposed:
                index, genes = genes, index
            elif not complete:
                genes, warnings = _genes_elsewhere(file, name, genes, speller)
            table = "var" if transposed else "obs"
            found = {column: read_column(file, column, len(index), table) for column in wanted.columns}
            others = _readable_columns(file, table, len(index), wanted.others, but=wanted.columns)

        def blocks() -> Iterator[Block]:
            with hdf5.explained(path, name):
                yield from (block.transposed() if transposed else block for block in stored())

        columns = {column: labels for column, labels in found.items() if labels is not None}
        yield Source(name, genes, index, columns, tuple(warnings), blocks, others=others)


def _first_layer(file: h5py.File, wanted: Sequence[str]) -> tuple[str, Any]:
    layers = child(file, "layers")
    present = members(layers, "the names of its layers")
    names = {layer: "X" if layer == "X" else f"layer {quoted(layer)}" for layer in wanted}
    for layer, what in names.items():
        alike = [name for name in present if name.strip().casefold() == layer.casefold() and layer != "X"]
        named = child(layers, present.get(alike[0] if len(alike) == 1 else layer, ""))
        for node in (child(file, "X") if layer == "X" else None, named):
            if node is not None and getattr(node, "shape", ()) is not None:
                return what, node
    raw = " Values in raw are not read." if child(child(file, "raw"), "X") is not None else ""
    listed = some([quoted(layer) for layer in present], 12) or "none"
    raise Refused(f"has no {' and no '.join(names.values())}. Its layers: {listed}.{raw}")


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
    columns, skipped = {}, {column_key(name) for name in but}
    for column in [name for name in column_names(file, table) if column_key(name) not in skipped][:most]:
        with suppress(Refused):
            columns[column] = read_column(file, column, length, table) or []
    return columns


def _raw_genes(file: h5py.File) -> list[str]:
    if child(child(file, "raw"), "var") is not None:
        return read_index(child(file, "raw"), "var")
    return [] if child(file, "raw.var") is None else read_index(file, "raw.var")
