"""From cells to one profile for each condition, block by block, so that memory does not grow with the cells."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from verifiers.errors import Unreadable
from verifiers.kinds.profiles import scale
from verifiers.readers.matrix import LARGEST, Block, Floats, Positions, Source
from verifiers.text import quoted

PSEUDOCOUNT = 0.1
Z_LIMIT = 10
LEFT_OUT = -1

_WIDE = 500

# Takes values and their genes' positions, which broadcast against them.
Transform = Callable[[Floats, Positions], Floats]


@dataclass
class Findings:
    """What reading the values showed."""

    rows: scale.Rows
    missing: int = 0


@dataclass(frozen=True)
class Averages:
    """For each slot: its cells, their mean and, if asked for, the mean of their z-scores and their variance."""

    cells: Positions
    means: Floats
    scaled: Floats | None
    findings: Findings
    variances: Floats | None = None


def average(
    source: Source,
    slots: Positions,
    count: int,
    genes: Positions,
    *,
    scaled: bool = False,
    among: int | None = None,
    variances: bool = False,
) -> Averages:
    """`slots` gives each cell a number below `count`, or LEFT_OUT. `genes` are positions in `source`.

    z-scores are taken over the cells of the first `among` slots, or of all. A missing value counts as 0.
    Raises Unreadable for an infinite one.
    """
    cells, findings = np.bincount(slots[slots != LEFT_OUT], minlength=count), Findings(scale.Rows(len(slots)))
    divisor = np.maximum(cells, 1.0)[:, None]
    sums = _sums(source, slots, count, genes, findings)
    # What later passes find has been counted.
    again, spread = Findings(findings.rows), None
    if variances:
        spread = variances_of(cells, sums, _sums(source, slots, count, genes, again, lambda x, _: x**2))
    if not scaled:
        sums /= divisor
        return Averages(cells, sums, None, findings, spread)

    def total(slots: Positions, cells: Positions, transform: Transform) -> Floats:
        # The zeros that a sparse file leaves out all transform alike.
        of_zero = transform(np.zeros(len(genes)), np.arange(len(genes)))
        rest = _sums(source, slots, len(cells), genes, again, lambda x, at: transform(x, at) - of_zero[at])
        return np.asarray(rest + cells[:, None] * of_zero)

    everyone = cells[:among].sum(keepdims=True)
    centre = sums[:among].sum(axis=0) / everyone
    as_one = np.where(slots < (among or count), np.minimum(slots, 0), LEFT_OUT)
    squares = total(as_one, everyone, lambda x, at: (x - centre[at]) ** 2)[0]
    deviation = np.sqrt(np.maximum(squares, 0) / np.maximum(everyone - 1, 1))
    # Rounding gives a constant gene a deviation of about 1e-16 of its value, or 1e-8 in a sparse file.
    deviation[deviation <= 1e-7 * np.abs(centre)] = np.inf
    scores = total(slots, cells, lambda x, at: np.clip((x - centre[at]) / deviation[at], -Z_LIMIT, Z_LIMIT))
    return Averages(cells, sums / divisor, scores / divisor, findings, spread)


def variances_of(cells: Positions, sums: Floats, squares: Floats) -> Floats:
    """With n − 1, from each slot's sums and sums of squares. They take the place of `squares`. One cell has 0."""
    for count, total, row in zip(cells.tolist(), sums, squares, strict=True):
        scatter = row - total**2 / max(count, 1)
        # Rounding leaves a constant gene about 1e-16 of its squares for each cell.
        row[:] = np.where(scatter > 1e-11 * row, scatter, 0) / max(count - 1, 1)
    return squares


def variation(means: Floats, variances: Floats, cells: Positions) -> Floats:
    """The standard deviation (with n) over the mean. It is 0 where the mean is, or is what rounding left of 0."""
    deviations = np.sqrt(variances * ((cells - 1) / np.maximum(cells, 1))[:, None])
    return np.divide(deviations, means, out=np.zeros_like(means), where=np.abs(means) > 1e-12 * deviations)


def log_fold_changes(means: Floats, controls: Floats) -> Floats:
    """log2(mean + 0.1) − log2(control + 0.1). What is not finite, or within 1e-12 of 0, is 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        changes = means + PSEUDOCOUNT
        np.log2(changes, out=changes)
        changes -= np.log2(controls + PSEUDOCOUNT)
    changes[~np.isfinite(changes) | ((changes >= -1e-12) & (changes <= 1e-12))] = 0
    return np.asarray(changes)


def _sums(
    source: Source,
    slots: Positions,
    count: int,
    genes: Positions,
    findings: Findings,
    transform: Transform | None = None,
) -> Floats:
    sums = np.zeros((count, len(genes)))
    for rows, columns, block in wanted_parts(source, slots, genes):
        cells, is_sparse = slots[rows], sparse.issparse(block)
        values, at = (block.data, columns[block.indices]) if is_sparse else (block, columns)
        _clean(source, values, genes, at, findings)
        if transform:
            values = transform(values, at)
        else:
            findings.rows.see(rows, block)
        if is_sparse:
            np.add.at(sums.ravel(), np.repeat(cells * len(genes), np.diff(block.indptr)) + at, values)
        else:
            _add_rows(sums, cells, columns, values)
    return sums


def _add_rows(sums: Floats, cells: Positions, columns: Positions, values: Floats) -> None:
    if len(columns) >= _WIDE and values.flags.c_contiguous and (np.diff(columns) == 1).all():
        # A call for each long row costs less than the copies that a product and its scattering make.
        window = sums[:, columns[0] : columns[-1] + 1]
        for cell, row in zip(cells.tolist(), values, strict=True):
            total = window[cell]
            total += row
    else:
        present, place = np.unique(cells, return_inverse=True)
        membership = sparse.csr_array((np.ones(len(cells)), (place, np.arange(len(cells)))))
        sums[np.ix_(present, columns)] += membership @ values


def wanted_parts(source: Source, slots: Positions, genes: Positions) -> Iterator[tuple[Positions, Positions, Any]]:
    """Each block without the cells and genes that are left out, after the places of its cells and genes."""
    places = np.full(len(source.genes), LEFT_OUT)
    places[genes] = np.arange(len(genes))
    numbers = np.arange(len(slots))
    block: Block
    for block in source.blocks():
        cells, columns, values = numbers[block.rows], places[block.genes], block.values
        if len(kept := np.flatnonzero(slots[cells] != LEFT_OUT)) < len(cells):
            cells, values = cells[kept], values[kept]
        if len(kept := np.flatnonzero(columns != LEFT_OUT)) < len(columns):
            columns, values = columns[kept], values[:, kept]
        if len(cells) and len(columns):
            yield cells, columns, values


def _clean(source: Source, values: Floats, genes: Positions, at: Positions, findings: Findings) -> None:
    if not values.size:
        return
    # One pass clears nearly every block: a missing, infinite or huge value shows in the sum of squares.
    flat = values.ravel(order="K")
    with np.errstate(over="ignore", invalid="ignore"):
        is_plain = flat @ flat < LARGEST**2 / 2
    if not is_plain:
        missing = np.isnan(values)
        findings.missing += int(missing.sum())
        values[missing] = 0
        if (largest := np.abs(values).max()) > LARGEST:
            gene = source.genes[genes[np.broadcast_to(at, values.shape).flat[np.abs(values).argmax()]]]
            what = "an infinite value" if np.isinf(largest) else f"a value beyond ±{LARGEST:g}"
            raise Unreadable(
                f"{source.name} has {what} for the gene {quoted(gene)}. "
                "Look for a division by zero or a fit that diverged."
            )
