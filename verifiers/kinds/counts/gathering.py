"""From a file in any order and layout to each condition's cells, whole. Memory does not grow with the file."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from verifiers.errors import Unreadable
from verifiers.kinds.profiles.cell_labels import describe
from verifiers.readers.matrix import Block, Positions, Source
from verifiers.results.grading import Label
from verifiers.text import quoted

# Cells × genes, in the smallest type that holds them.
Cells = NDArray[Any]

MAX_COUNTS = 1_000_000
# Of cells × genes. The first bounds the time, and the others the memory.
MAX_IN_FILE = 1 << 33
MAX_IN_CONDITION = 1 << 28
MAX_IN_CONTROLS = 1 << 30
# Conditions whose cells lie scattered through a file wait on disk beyond this.
HELD_BYTES = 1 << 28

_LEFT_OUT = -1


@dataclass
class _Piece:
    """Some cells of one condition, over a range of the file's genes. Its arrays are one dense, or CSR's three."""

    cells: Positions
    genes: slice
    arrays: list[NDArray[Any]]
    largest: float
    # Where the arrays are, while they wait on disk.
    offset: int = 0
    on_disk: int = 0

    def dense(self) -> Cells:
        if len(self.arrays) == 1:
            return self.arrays[0]
        shape = len(self.cells), self.genes.stop - self.genes.start
        return np.asarray(sparse.csr_array(tuple(self.arrays), shape=shape).toarray())


@dataclass
class Gathered:
    """All that a file has of one condition. Putting it together is left to the thread that will use it."""

    source: Source
    label: Label
    size: int
    # For each gene that is wanted, its position in the file. None for all, in order.
    genes: Positions | None
    pieces: list[_Piece] = field(default_factory=list)
    covered: int = 0

    def cells(self) -> Cells:
        """It can be asked once. Raises Unreadable."""
        dtype = np.min_scalar_type(int(max(piece.largest for piece in self.pieces)))
        cells = np.zeros((self.size, len(self.source.genes)), dtype=dtype)
        while self.pieces:
            piece = self.pieces.pop()
            cells[piece.cells, piece.genes] = piece.dense()
        cells = cells if self.genes is None else cells.take(self.genes, axis=1)
        # With small enough counts, no sum can reach the limit.
        if int(cells.max()) * cells.shape[1] > MAX_COUNTS and (most := cells.sum(axis=1).max()) > MAX_COUNTS:
            raise _too_deep(self.source, self.label, most)
        return cells


def gather(
    source: Source, labels: Sequence[Label], wanted: Sequence[Label], genes: Positions, limit: int = MAX_IN_CONDITION
) -> Iterator[Gathered]:
    """Each of `wanted` that has cells, as soon as its last has been read. Raises Unreadable for what is no count."""
    places = {label: place for place, label in enumerate(wanted)}
    slots = np.array([places.get(label, _LEFT_OUT) for label in labels], dtype=np.intp)
    sizes, width = np.bincount(slots[slots != _LEFT_OUT], minlength=len(wanted)), len(source.genes)
    _require_size(source, wanted, sizes, limit)
    in_order = np.array_equal(genes, np.arange(width))
    waiting = {
        slot: Gathered(source, wanted[slot], int(sizes[slot]), None if in_order else genes)
        for slot in np.flatnonzero(sizes).tolist()
    }
    numbers, is_scored = _numbers_within(slots), np.isin(np.arange(width), genes)
    with ExitStack() as stack:
        shelf = _Shelf(stack)
        for block in source.blocks() if waiting else ():
            here, span = slots[block.rows], slice(*block.genes.indices(width)[:2])
            if not (here != _LEFT_OUT).any():
                continue
            order = np.argsort(here, kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(here[order])) + 1):
                if (slot := int(here[rows[0]])) == _LEFT_OUT:
                    continue
                own = waiting[slot]
                own.pieces.append(_piece(own, block, rows, numbers[block.rows][rows], span, is_scored[span]))
                own.covered += len(rows) * (span.stop - span.start)
                shelf.hold(own.pieces[-1])
                if own.covered == own.size * width:
                    shelf.give_back(own.pieces)
                    yield waiting.pop(slot)
            if not waiting:
                return
            if shelf.held > HELD_BYTES:
                shelf.put_away([piece for each in waiting.values() for piece in each.pieces])


def _require_size(source: Source, wanted: Sequence[Label], sizes: Positions, limit: int) -> None:
    width = len(source.genes)
    if int(sizes.sum()) * width > MAX_IN_FILE:
        raise Unreadable(
            f"{source.name} has {sizes.sum():,} cells × {width:,} genes; the limit is {MAX_IN_FILE:,} values."
        )
    if int(sizes.max(initial=0)) * width > limit:
        raise Unreadable(
            f"{source.name} has {sizes.max():,} cells of {describe([wanted[int(sizes.argmax())]])}. "
            f"With {width:,} genes, the limit is {limit // width:,}."
        )


def _numbers_within(slots: Positions) -> Positions:
    """Each cell's place among those of its condition."""
    order, numbers = np.argsort(slots, kind="stable"), np.empty_like(slots)
    numbers[order] = np.arange(len(slots)) - np.searchsorted(slots[order], slots[order])
    return numbers


def _piece(
    own: Gathered, block: Block, rows: Positions, cells: Positions, genes: slice, is_scored: NDArray[np.bool_]
) -> _Piece:
    values: Any = block.values
    is_run = rows[-1] - rows[0] + 1 == len(rows)
    if isinstance(values, np.ndarray):
        stored, rest = values[rows[0] : rows[-1] + 1] if is_run else values[rows], []
        places: Any = np.arange(values.shape[1])
    else:
        values, first, last = (values, rows[0], rows[-1] + 1) if is_run else (values[rows], 0, len(rows))
        span = slice(values.indptr[first], values.indptr[last])
        stored, places = values.data[span], values.indices[span]
        rest = [places.astype(np.min_scalar_type(values.shape[1])), values.indptr[first : last + 1] - span.start]
    if not is_scored.all():
        stored = np.where(is_scored[places], stored, 0)
    # NaN fails this test too.
    if (largest := stored.max(initial=0)) <= MAX_COUNTS:
        with np.errstate(invalid="ignore"):
            counts = stored.astype(np.min_scalar_type(int(largest)))
        if (counts == stored).all():
            return _Piece(cells, genes, [counts, *rest], largest)
    raise _no_counts(own, stored, np.broadcast_to(places, stored.shape).ravel() + genes.start)


def _no_counts(own: Gathered, stored: NDArray[Any], places: Positions) -> Unreadable:
    values, source = stored.ravel(), own.source
    with np.errstate(invalid="ignore"):
        are_logarithms = np.nanmax(values, initial=0) < 20 and np.mean(values[values != 0] % 1 != 0) > 0.9
        fractions = (
            "They look like logarithms: give the counts from before any normalising."
            if are_logarithms
            else "Give raw counts, with no normalising. If they are a model's means, draw whole numbers from them."
        )
        for bad, what, advice in (
            (np.isnan(values), "a missing value", "A gene that was not seen has the count 0."),
            (np.isinf(values), "an infinite value", "Look for a division by zero or a fit that diverged."),
            (values < 0, "a negative value", "Give raw counts, not changes from control or z-scores."),
            (values % 1 != 0, "fractions", fractions),
        ):
            if bad.any():
                place = bad.argmax()
                where = (
                    f"{values[place]:.7g} for the gene {quoted(source.genes[places[place]])} in {describe([own.label])}"
                )
                return Unreadable(f"{source.name} has {what}, such as {where}, and counts are needed. {advice}")
    return _too_deep(source, own.label, values.max())


def _too_deep(source: Source, label: Label, counts: float) -> Unreadable:
    return Unreadable(
        f"{source.name} has a cell of {describe([label])} with {counts:,.0f} counts or more; the limit is "
        f"{MAX_COUNTS:,}. Each row must be one cell, not a sum of many."
    )


class _Shelf:
    """Keeps count of the pieces in memory, and keeps those that must wait in a temporary file."""

    def __init__(self, stack: ExitStack) -> None:
        self.held = 0
        self._stack = stack
        self._file: IO[bytes] | None = None

    def hold(self, piece: _Piece) -> None:
        self.held += sum(array.nbytes for array in piece.arrays)

    def put_away(self, pieces: list[_Piece]) -> None:
        self._file = self._file or self._stack.enter_context(tempfile.TemporaryFile(prefix="shoal-cells-"))  # noqa: SIM115
        self._file.seek(0, 2)
        for piece in (each for each in pieces if each.arrays):
            piece.offset, piece.on_disk = self._file.tell(), len(piece.arrays)
            while piece.arrays:
                np.save(self._file, piece.arrays.pop(0))
        self.held = 0

    def give_back(self, pieces: list[_Piece]) -> None:
        self.held -= sum(array.nbytes for piece in pieces for array in piece.arrays)
        for piece in (each for each in pieces if each.on_disk):
            assert self._file is not None
            self._file.seek(piece.offset)
            piece.arrays = [np.load(self._file) for _ in range(piece.on_disk)]
