"""The Mann–Whitney test of many genes at once, against control cells that were sorted beforehand.

Each value is placed among the controls' by a table that leads close to it, and a short binary search from there.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from verifiers.readers.matrix import Floats, Positions

Singles = NDArray[np.float32]

# A search from a bucket looks at a window of this many values. The rare value that lies beyond is found by bisection.
_WINDOW = 16


class _Runs(NamedTuple):
    """The distinct values of each gene, in order, and how many cells have each."""

    values: Singles
    # Counted through all genes.
    ends: Positions
    # Where each gene's runs start, and how many it has.
    firsts: Positions
    lengths: Positions

    @classmethod
    def of(cls, tile: Singles) -> Self:
        """Sorts `tile`, which has a row for each gene."""
        tile.sort(axis=1)
        flat, cells = tile.ravel(), tile.shape[1]
        is_last = np.empty(flat.size, dtype=bool)
        np.not_equal(flat[:-1], flat[1:], out=is_last[:-1])
        is_last[cells - 1 :: cells] = True
        ends = np.flatnonzero(is_last)
        edges = np.searchsorted(ends, np.arange(len(tile) + 1) * cells)
        return cls(flat.take(ends), ends, edges[:-1], np.diff(edges))

    @property
    def sizes(self) -> Positions:
        return np.diff(self.ends, prepend=-1)


class SortedControls(NamedTuple):
    """For a band of genes. Each gene's distinct values are followed by a window of infinities."""

    values: Singles
    # How many of the gene's control cells lie below each.
    below: NDArray[Any]
    # For each bucket, the first of `values` that is in it or beyond.
    table: NDArray[np.int32]
    # By gene: a value's bucket is `first + (clip(bits, low, high) − low >> shift)`. Positive floats sort as their bits.
    buckets: NDArray[np.int32]
    # By gene, Σ t³ − t over the controls' ties.
    ties: Floats

    @classmethod
    def of(cls, tile: Singles) -> Self:
        runs, (genes, cells) = _Runs.of(tile), tile.shape
        sizes, bits, lasts = runs.sizes, runs.values.view(np.int32), runs.firsts + runs.lengths - 1
        # The first bucket is for zeros, far below all else.
        low = np.maximum(bits[np.minimum(runs.firsts + (bits[runs.firsts] == 0), lasts)] - 1, 0)
        high = bits[lasts] + 1
        shift = np.frexp((high - low) // runs.lengths)[1]
        counts = ((high - low) >> shift) + 1
        buckets = np.array([np.cumsum(counts) - counts, low, high, shift], dtype=np.int32)
        padding = np.arange(genes) * _WINDOW
        filling = np.bincount(_bucket_of(buckets, bits, runs.lengths), minlength=counts.sum())
        table = np.cumsum(filling) - filling + np.repeat(padding, counts)
        places = np.arange(len(bits)) + np.repeat(padding, runs.lengths)
        values = np.full(len(bits) + genes * _WINDOW, np.inf, dtype=np.float32)
        below = np.full(len(values), cells, dtype=np.min_scalar_type(cells))
        values[places] = runs.values
        below[places] = runs.ends + 1 - sizes - np.repeat(np.arange(genes) * cells, runs.lengths)
        ties = np.add.reduceat(_cubed(sizes), runs.firsts)
        return cls(values, below, table.astype(np.int32), buckets, ties)

    def z_scores(self, tile: Singles) -> Floats:
        """|U − its mean|, less a half, over its deviation with ties. Sorts `tile`, which has a row for each gene."""
        runs, ours, theirs = _Runs.of(tile), tile.shape[1], int(self.below[-1])
        sizes, places = runs.sizes, self._places(runs)
        below = self.below.take(places)
        equal = self.below[1:].take(places) - below
        equal *= self.values.take(places) == runs.values
        twice_u = np.add.reduceat(sizes * (np.add(below, below, dtype=np.intp) + equal), runs.firsts)
        # (t + c)³ − (t + c), less the controls' own c³ − c
        own, both = sizes.astype(np.float64), sizes + equal
        added = np.add.reduceat(own * (3.0 * equal * both + own * own - 1), runs.firsts)
        total = ours + theirs
        variance = ours * theirs / 12 * (total + 1 - (self.ties + added) / (total * (total - 1.0)))
        distance = np.maximum(np.abs(twice_u - ours * theirs) - 1, 0) / 2
        return np.asarray(distance / np.sqrt(np.where(variance > 0, variance, np.inf)))

    def _places(self, runs: _Runs) -> Positions:
        """Of the first control value that is not below each."""
        places = self.table.take(_bucket_of(self.buckets, runs.values.view(np.int32), runs.lengths)).astype(np.intp)
        step = _WINDOW
        while step := step // 2:
            places += (self.values[step - 1 :].take(places) < runs.values).view(np.uint8) * np.uint8(step)
        if len(beyond := np.flatnonzero(self.values.take(places) < runs.values)):
            places[beyond] = self._bisected(runs, beyond, places[beyond])
        return places

    def _bisected(self, runs: _Runs, chosen: Positions, lows: Positions) -> Positions:
        """Between `lows`, which are too low, and the end of each one's gene."""
        genes, wanted = np.searchsorted(runs.firsts, chosen, side="right"), runs.values[chosen]
        highs = np.append(self.table[self.buckets[0]], len(self.values))[genes] - _WINDOW
        for _ in range(int((highs - lows).max()).bit_length()):
            middles = (lows + highs) >> 1
            is_low = self.values.take(middles) < wanted
            lows, highs = np.where(is_low, middles, lows), np.where(is_low, highs, middles)
        return highs


def _bucket_of(buckets: NDArray[np.int32], bits: NDArray[np.int32], lengths: Positions) -> NDArray[np.int32]:
    first, low, high, shift = (np.repeat(each, lengths) for each in buckets)
    found: NDArray[np.int32] = np.minimum(bits, high, out=high)
    np.maximum(found, low, out=found)
    found -= low
    found >>= shift
    found += first
    return found


def _cubed(sizes: Positions) -> Floats:
    values = sizes.astype(np.float64)
    return values * (values * values - 1)
