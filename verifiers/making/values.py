"""The numbers: their scale, their genes, and rows that are copies. Sparse values stay sparse."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from verifiers.errors import BenchmarkError
from verifiers.making.choices import Undecided
from verifiers.making.source import Values
from verifiers.text import counted, quoted, some

TOTAL = 10_000
# log2 of a million is just below this, so no log-normalised value passes it.
_LARGEST_LOG = 20
# Two rows with fewer values than this can be equal by chance.
_TELLING = 20
_BLOCK = 1 << 22


def scale_of(values: Values) -> str:
    """ "counts", "linear" (normalised, with no logarithm), "log" or "signed"."""
    whole, low, high = True, 0.0, 0.0
    for block in _blocks(values):
        stored = block.data if sparse.issparse(block) else block
        if not np.isfinite(stored).all():
            raise BenchmarkError("The matrix has missing or infinite values. Remove those genes, or pass --layer.")
        whole = whole and bool((stored == np.rint(stored)).all())
        low, high = min(low, stored.min(initial=0)), max(high, stored.max(initial=0))
    if low == high:
        raise BenchmarkError("The matrix holds only zeros. Pass --layer.")
    return "signed" if low < 0 else "counts" if whole else "linear" if high > _LARGEST_LOG else "log"


def should_normalise(scale: str, normalise: bool | None) -> tuple[bool, str]:
    """The decision, and the sentence that records it."""
    looks = {
        "counts": "are whole numbers, like raw counts",
        "linear": "are too large to be logarithms",
        "log": "look log-normalised already",
        "signed": "are partly negative, like effects or scaled expression",
    }[scale]
    if scale in ("log", "signed") and normalise:
        raise BenchmarkError(f"The values {looks}, so normalising would spoil them. Drop --normalise, or pass --layer.")
    if scale in ("counts", "linear") and normalise is None:
        raise Undecided("normalise", "--normalise or --no-normalise", f"The values {looks}.")
    done = f"Each row was scaled to a total of {TOTAL:,} over all genes, then log1p was taken"
    return bool(normalise), f"The file's values {looks}. {done if normalise else 'They were left as they are'}."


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


def usable_genes(genes: Sequence[str], notes: list[str]) -> tuple[list[int], list[str]]:
    """The places and names of the named genes. A name that repeats is numbered from its second use on."""
    places = [place for place, gene in enumerate(genes) if gene.strip().casefold() not in ("", "nan")]
    if len(places) < len(genes):
        notes.append(f"Dropped {counted(len(genes) - len(places), 'gene')} with no name.")
    names = [genes[place].strip() for place in places]
    taken, uses, repeated = set(names), Counter[str](), []
    for place, name in enumerate(names):
        if name in uses:
            while f"{name}-{uses[name]}" in taken:
                uses[name] += 1
            names[place] = f"{name}-{uses[name]}"
            taken.add(names[place])
            repeated.append(quoted(names[place]))
        uses[name] += 1
    if repeated:
        notes.append(f"Numbered {counted(len(repeated), 'repeated gene name')}: {some(repeated)}.")
    return places, names


def most_variable(train: Values, count: int) -> np.ndarray:
    """The places of the `count` genes with the greatest variance, in the file's order."""
    sums, squares = np.zeros(train.shape[1]), np.zeros(train.shape[1])
    for block in _blocks(train):
        exact = block.astype(np.float64)
        sums += np.asarray(exact.sum(axis=0)).ravel()
        squares += np.asarray((exact.multiply(exact) if sparse.issparse(exact) else exact**2).sum(axis=0)).ravel()
    return np.sort(np.argsort(sums**2 / train.shape[0] - squares, kind="stable")[:count])


def fingerprints(values: Values) -> list[bytes | None]:
    """Equal for equal rows, dense or sparse. None for a row with too little in it to tell."""
    prints: list[bytes | None] = []
    for block in _blocks(values):
        rows = sparse.csr_matrix(block, dtype=np.float32)
        genes = rows.indices.astype(np.int32)
        for start, end in zip(rows.indptr[:-1], rows.indptr[1:], strict=True):
            digest = hashlib.sha256(genes[start:end].tobytes() + rows.data[start:end].tobytes()).digest()
            prints.append(digest if end - start >= _TELLING else None)
    return prints


def _blocks(values: Values) -> Iterator[Values]:
    step = max(1, _BLOCK // max(1, values.shape[1]))
    for start in range(0, values.shape[0], step):
        yield values[start : start + step]
