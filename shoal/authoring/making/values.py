"""The numbers: their scale, their most variable genes, and rows that are copies. Sparse values stay sparse."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from shoal.authoring.making.choices import Undecided
from shoal.authoring.making.source import Values
from shoal.authoring.making.splitting import Condition, named
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles import scale
from verifiers.kinds.profiles.scale import LOOKS
from verifiers.text import counted

TOTAL = 10_000
# Two rows with fewer values than this can be equal by chance.
_TELLING = 20
# One row in so many conditions is what an empty cell became, and no copy of a cell.
_BLANK = 4
_BLOCK = 1 << 22


def scale_of(values: Values, labels: Sequence[Condition]) -> scale.Scale:
    """`labels` has a condition for each row."""
    if not all(np.isfinite(block.data if sparse.issparse(block) else block).all() for _, block in _blocks(values)):
        raise BenchmarkError("The matrix has missing or infinite values. Remove those genes, or pass --layer.")
    found, rows = scale.scale_of(len(labels), _blocks(values))
    if found == "counts" and not rows.largest.any():
        raise BenchmarkError("The matrix holds only zeros. Pass --layer.")
    if found == "mixed":
        places = np.flatnonzero(rows.counts).tolist()
        raise BenchmarkError(
            f"The matrix has raw counts in {counted(len(places), 'row')} and other values in the rest. The counts are "
            f"of {named({labels[place] for place in places})}. Put all rows on one scale, or pass --layer."
        )
    return found


def should_normalise(found: scale.Scale, normalise: bool | None) -> tuple[bool, str]:
    """The decision, and the sentence that records it."""
    looks = LOOKS[found]
    if found in ("log", "signed") and normalise:
        raise BenchmarkError(f"The values {looks}, so normalising would spoil them. Drop --normalise, or pass --layer.")
    if found in ("counts", "linear") and normalise is None:
        raise Undecided("normalise", "--normalise, or --no-normalise if they are effects", f"The values {looks}.")
    done = f"Each row was scaled to a total of {TOTAL:,} over all genes, then log1p was taken"
    return bool(normalise), f"The file's values {looks}. {done if normalise else 'They were left as they are'}."


def require_logarithms(found: scale.Scale) -> None:
    if found in ("counts", "linear"):
        raise BenchmarkError(
            f"The values {LOOKS[found]}, and expression is scored on a log scale: a few large genes and each row's "
            "depth would decide the score. Pass --normalise or --layer, or take logarithms first."
        )


def totals(values: Values) -> np.ndarray:
    return np.asarray(values.sum(axis=1, dtype=np.float64)).ravel()


def normalise_in_place(values: Values) -> None:
    """Each row by itself, so that no hidden cell has a part in a public one."""
    sums = totals(values)
    factors = (TOTAL / np.where(sums > 0, sums, 1)).astype(values.dtype)
    if sparse.issparse(values):
        values.data *= np.repeat(factors, np.diff(values.indptr))
        np.log1p(values.data, out=values.data)
    else:
        values *= factors[:, None]
        np.log1p(values, out=values)


def most_variable(train: Values, count: int) -> np.ndarray:
    """The places of the `count` genes with the greatest variance, in the file's order."""
    sums, squares = np.zeros(train.shape[1]), np.zeros(train.shape[1])
    for _, block in _blocks(train):
        exact = block.astype(np.float64)
        sums += np.asarray(exact.sum(axis=0)).ravel()
        squares += np.asarray((exact.multiply(exact) if sparse.issparse(exact) else exact**2).sum(axis=0)).ravel()
    return np.sort(np.argsort(sums**2 / train.shape[0] - squares, kind="stable")[:count])


def fingerprints(values: Values, labels: Sequence[Condition]) -> list[bytes | None]:
    """Equal for equal rows, dense or sparse. None for a row with too little in it to tell.

    What tells is a value that does not stand for "no counts", which is 0 or, once genes are scaled, a gene's least.
    """
    least = np.min([_dense(block.min(axis=0)) for _, block in _blocks(values)], axis=0).astype(np.float32).ravel()
    prints: list[bytes | None] = []
    for _, block in _blocks(values):
        rows = sparse.csr_matrix(block, dtype=np.float32)
        genes = rows.indices.astype(np.int32)
        telling = np.diff(np.r_[0, np.cumsum(rows.data != least[genes])][rows.indptr])
        for start, end, count in zip(rows.indptr[:-1], rows.indptr[1:], telling, strict=True):
            digest = hashlib.sha256(genes[start:end].tobytes() + rows.data[start:end].tobytes()).digest()
            prints.append(digest if count >= _TELLING else None)
    found = defaultdict(set)
    for each, label in zip(prints, labels, strict=True):
        found[each].add(label)
    return [each if len(found[each]) < _BLANK else None for each in prints]


def _dense(values: Values) -> np.ndarray:
    return np.asarray(values.toarray() if sparse.issparse(values) else values)


def _blocks(values: Values) -> Iterator[tuple[slice, Values]]:
    step = max(1, _BLOCK // max(1, values.shape[1]))
    for start in range(0, values.shape[0], step):
        yield slice(start, start + step), values[start : start + step]
