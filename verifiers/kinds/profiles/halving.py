"""Two halves of each condition that share no replicate, such as a batch, a donor or a guide."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from verifiers.errors import BenchmarkError, blaming
from verifiers.kinds.profiles.cell_labels import MAX_STORED
from verifiers.kinds.profiles.settings import CellSettings
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Positions, Wanted
from verifiers.results.grading import Label
from verifiers.text import quoted

# The half of a row whose condition has one replicate only.
UNDIVIDED = -1


def by_replicate(labels: Sequence[Label], replicates: Sequence[str], control: str, seed: int = 0) -> Positions:
    """Each row's half: 0, 1 or UNDIVIDED.

    A replicate that the group's controls have is in the same half as those, so that its own shift cancels. Beyond that,
    a condition's halves depend on no other condition, and so not on the sealed part.
    """
    found = defaultdict(set)
    for label, replicate in zip(labels, replicates, strict=True):
        found[label].add(replicate)
    halves = {}
    for label, own in found.items():
        of_controls = _dealt(found.get((*label[:-1], control), set()), {}, seed)
        halves[label] = _dealt(own, of_controls, seed)
    return np.array([halves[label].get(each, UNDIVIDED) for label, each in zip(labels, replicates, strict=True)])


def _dealt(replicates: set[str], known: dict[str, int], seed: int) -> dict[str, int]:
    """Each replicate that is not `known` goes to the half that has fewer. Neither half stays empty."""
    if len(replicates) < 2:
        return {}
    halves = {name: known[name] for name in replicates if name in known}
    if len(halves) == len(replicates) and len(set(halves.values())) == 1:
        halves = {}
    lean = 2 * sum(halves.values()) - len(halves)
    for name in sorted(
        replicates - halves.keys(), key=lambda name: hashlib.sha256(f"{seed}:{name!a}".encode()).digest()
    ):
        halves[name] = int(lean < 0)
        lean += 1 if lean < 0 else -1
    return halves


def in_turn(labels: Sequence[Label], halves: Positions | None = None) -> Positions:
    """Every other row of each condition, and the rest. With `halves`, only the rows that are UNDIVIDED there."""
    turns, seen = np.zeros(len(labels), dtype=np.intp), defaultdict[Label, int](int)
    for place, label in enumerate(labels):
        turns[place] = seen[label] % 2
        seen[label] += 1
    return turns if halves is None else np.where(halves == UNDIVIDED, turns, halves)


def replicates_of_key(table: CellSettings, folder: Path) -> list[str] | None:
    """Each cell's value in the column `replicate`, or None if the table names none."""
    if not table.replicate:
        return None
    wanted = Wanted(layers=["X"], columns=[*table.label_columns(), table.replicate], max_values=MAX_STORED)
    with blaming(BenchmarkError), open_matrix((folder / table.truth).resolve(), table.truth, wanted) as source:
        if table.replicate not in source.columns:
            raise BenchmarkError(f"{table.truth} has no column {quoted(table.replicate)}, which replicate names.")
        return source.columns[table.replicate]
