"""A bounded sample of each condition's cells, for the energy distance. The order of a file changes nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from verifiers.kinds.profiles.aggregating import LEFT_OUT, wanted_parts
from verifiers.readers.matrix import Floats, Positions, Source

MOST_CELLS = 256
WIDTH = 512
# In all the samples of one file.
MOST_VALUES = 1 << 25

_SEED = 0


def most_cells(conditions: int, genes: int) -> int:
    """How many of each condition's cells there is room for."""
    return max(2, min(MOST_CELLS, MOST_VALUES // (conditions * min(genes, WIDTH))))


def folding(genes: Sequence[str]) -> Any:
    """The sparse matrix that adds each gene, with a random sign, to one of at most WIDTH sums: a count sketch.

    Distances between cells stay as they are with up to WIDTH genes. With more, their squares are right on average.
    """
    # numpy promises this generator's stream for ever.
    generator, by_name = np.random.RandomState(_SEED), np.argsort(genes)
    signs, sums = generator.choice([-1.0, 1.0], len(genes)), generator.permutation(len(genes)) % WIDTH
    return sparse.csr_array((signs, (by_name, sums)), shape=(len(genes), min(len(genes), WIDTH)))


def ordering(genes: Sequence[str]) -> Floats:
    """The weights of the total by which cells are put in order. With equal ones, different cells could tie."""
    weights = np.empty(len(genes))
    weights[np.argsort(genes)] = np.random.RandomState(_SEED).uniform(0.5, 1.5, len(genes))
    return weights


def spaced(cells: Positions, most: int) -> Positions:
    """Up to `most` of them, at even steps."""
    return cells if len(cells) <= most else cells[(2 * np.arange(most) + 1) * len(cells) // max(2 * most, 1)]


def sample(source: Source, slots: Positions, count: int, genes: Positions, most: int) -> list[Floats]:
    """For each slot below `count`, up to `most` of its cells, after `folding`. The arguments are as for `average`."""
    names = [source.genes[place] for place in genes]
    chosen = np.flatnonzero((slots != LEFT_OUT) & (slots < count))
    sizes, totals = np.bincount(slots[chosen], minlength=count), np.zeros(len(chosen))
    if sizes.max(initial=0) > most:
        totals = _projected(source, chosen, genes, ordering(names)[:, None])[:, 0]
    members = np.split(chosen[np.lexsort((totals, slots[chosen]))], np.cumsum(sizes)[:-1])
    kept = [spaced(each, most) for each in members]
    cells = _projected(source, np.concatenate(kept), genes, folding(names))
    return np.split(cells, np.cumsum([len(each) for each in kept])[:-1])


def _projected(source: Source, cells: Positions, genes: Positions, matrix: Any) -> Floats:
    """The values of `cells` × `genes`, times `matrix`. A missing value counts as 0."""
    places, found = np.full(len(source.index), LEFT_OUT), np.zeros((len(cells), matrix.shape[1]))
    places[cells] = np.arange(len(cells))
    for rows, columns, block in wanted_parts(source, places, genes):
        np.nan_to_num(block.data if sparse.issparse(block) else block, copy=False)
        product = block @ matrix[columns]
        found[places[rows]] += product.toarray() if sparse.issparse(product) else product
    return found
