"""Which of an AnnData file's matrices to read. A prediction is never chosen from two that differ."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from verifiers.readers import column_key
from verifiers.readers.h5ad_labels import members
from verifiers.readers.h5ad_values import Shape, pieces_of, shape_of
from verifiers.readers.hdf5 import Refused, child
from verifiers.readers.matrix import PREDICTION, Wanted
from verifiers.text import joined, quoted, some

# What scanpy's habits leave beside X. Neither kind of verifier takes counts, or an embedding, for a prediction.
_COUNTS = re.compile(r"(raw_?|umi_)?counts?(_raw)?|raw|umis?|(un)?spliced|ambiguous")
_EMBEDDING = re.compile(r"x_(pca|umap|tsne|diffmap|draw_graph|scvi|harmony)(_.*)?|spatial|pcs")
_MOST_COMPARED = 8


@dataclass(frozen=True)
class Stored:
    """A matrix: what messages call it, and its path in the file."""

    what: str
    path: tuple[str, ...]

    def node(self, file: h5py.File) -> Any:
        node = file
        for name in self.path:
            node = child(node, name)
        return node


def choose(file: h5py.File, name: str, wanted: Wanted, shape: Shape) -> tuple[Stored, list[str]]:
    """The matrix to read, and warnings."""
    present = members(child(file, "layers"), "the names of its layers")
    layers = {layer: Stored(f"layer {quoted(layer)}", ("layers", path)) for layer, path in present.items()}
    layers = {layer: each for layer, each in layers.items() if _exists(each.node(file))}
    if _exists(child(file, "X")):
        layers = {"X": Stored("X", ("X",))} | {layer: each for layer, each in layers.items() if layer != "X"}
    first = wanted.layers[0]
    alike = [layer for layer in layers if layer.strip().casefold() == first.casefold() and first != "X"]
    if named := layers.get(alike[0] if len(alike) == 1 else first):
        return named, []
    candidates = [each for layer, each in layers.items() if not _COUNTS.fullmatch(column_key(layer))]
    rivals = [*candidates, *_elsewhere(file, shape, len(wanted.genes))] if wanted.is_prediction else []
    if not (wanted.is_prediction and candidates):
        raise _lacks(file, wanted, [*present], rivals)
    if len(rivals) > 1 and not _are_equal(file, rivals, shape, wanted.max_values):
        raise Refused(
            f"has {some([each.what for each in rivals], 4)}, and nothing says which is the prediction. "
            f"Put it in the layer {quoted(PREDICTION)}, or leave the others out."
        )
    chosen, counts = candidates[0], [each.what for each in layers.values() if each not in candidates]
    return chosen, [f"Scored {chosen.what} of {name}, and not {some(counts, 3)}."] if counts else []


def _exists(node: Any) -> bool:
    return node is not None and getattr(node, "shape", ()) is not None


def _elsewhere(file: h5py.File, shape: Shape, genes: int) -> Iterator[Stored]:
    """What has a value for each row and gene, but names no genes of its own that could be matched."""
    sizes = [{*shape}, {shape[0], genes}]
    for place in ("obsm", "varm", "uns"):
        for key, path in members(child(file, place), f"the names in {place}").items():
            stored = Stored(f"{place}[{quoted(key)}]", (place, path))
            found = shape_of(stored.node(file))
            if len(found) == 2 and {*found} in sizes and not _EMBEDDING.fullmatch(column_key(key)):
                yield stored


def _lacks(file: h5py.File, wanted: Wanted, layers: list[str], elsewhere: list[Stored]) -> Refused:
    names = ["X" if layer == "X" else f"layer {quoted(layer)}" for layer in wanted.layers]
    unread = [each.what for each in elsewhere[:3]] + ["raw"] * (child(child(file, "raw"), "X") is not None)
    listed = some([quoted(layer) for layer in layers], 12) or "none"
    note = f" Values in {joined(unread)} are not read." if unread else ""
    return Refused(f"has no {' and no '.join(names)}. Its layers: {listed}.{note}")


def _are_equal(file: h5py.File, matrices: list[Stored], shape: Shape, max_values: int) -> bool:
    """To within float32's rounding. Each row's weighted sum stands for it, since their blocks need not line up."""
    weights = np.random.RandomState(0).uniform(-1, 1, shape[1])

    def sums(stored: Stored) -> Any:
        found = np.zeros((2, shape[0]))
        for piece in pieces_of(stored.node(file), stored.what, shape, max_values)():
            block = piece.block()
            np.nan_to_num(block.values if isinstance(block.values, np.ndarray) else block.values.data, copy=False)
            found[:, block.rows] += block.values @ weights[block.genes], abs(block.values).sum(axis=1)
        return found

    if len(matrices) > _MOST_COMPARED:
        return False
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            first, sizes = sums(matrices[0])
            return all((np.abs(sums(other)[0] - first) <= 1e-7 * sizes).all() for other in matrices[1:])
    except Refused:
        return False
