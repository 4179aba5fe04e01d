"""Which regimes may be shown. Means over sets of conditions can be subtracted, so small remainders count too."""

from itertools import combinations
from math import comb

import numpy as np

from verifiers.analyses.composition.curves import Flags
from verifiers.readers.matrix import Floats
from verifiers.results.check import Split
from verifiers.results.compare import SMALLEST_GROUP
from verifiers.results.grading import Conditions

_MOST_SUBSETS = 100_000
_TOO_SMALL = f"One of its sides has fewer than {SMALLEST_GROUP} perturbations, whose scores its curves would give away."
_REMAINDER = (
    f"Subtracting its sides from figures that are already public would give away the scores of fewer than "
    f"{SMALLEST_GROUP} conditions."
)


def withholding(splits: list[Split], conditions: Conditions) -> list[Split]:
    """Each split, with the reason if it must be withheld. Those that are shown count against the later ones."""
    perturbations, found = np.array(conditions.perturbations), []
    public = [np.ones(len(perturbations), dtype=bool)]
    public += [np.array(labels) == name for labels in conditions.groups.values() for name in sorted(set(labels))]
    for each in splits:
        sides = [np.array(each.labels) == side for side in each.arms]
        if any(len(set(perturbations[side])) < SMALLEST_GROUP for side in sides):
            reason = _TOO_SMALL
        elif exposes(np.array(public), np.array(sides)):
            reason = _REMAINDER
        else:
            reason, public = "", public + sides
        found.append(each.model_copy(update={"withheld": reason}))
    return found


def exposes(public: Flags, sides: Flags) -> bool:
    """Whether sums over these sets (rows) can be combined into one over a few conditions, which `public` cannot."""
    for ours in (*sides, sides.any(axis=0)):
        left = np.count_nonzero(public != ours, axis=1)
        if 0 < left.min() < SMALLEST_GROUP:
            return True
    # Conditions that are in the same sets cannot be told apart, and are taken as one.
    kinds, sizes = np.unique(np.concatenate([public, sides]), axis=1, return_counts=True)
    small = np.flatnonzero(sizes < SMALLEST_GROUP)
    before, after = _basis(kinds[: len(public)])[small], _basis(kinds)[small]
    for count in range(1, SMALLEST_GROUP):
        if not 0 < comb(len(small), count) <= _MOST_SUBSETS:
            break
        subsets = np.array(list(combinations(range(len(small)), count)))
        subsets = subsets[sizes[small][subsets].sum(axis=1) < SMALLEST_GROUP]
        for chunk in np.array_split(subsets, len(subsets) // 1000 + 1):
            if (_isolated(after[chunk]) > _isolated(before[chunk])).any():
                return True
    return False


def _basis(sets: Flags) -> Floats:
    """Orthonormal columns that span all weighted sums of the sets."""
    vectors, strengths, _ = np.linalg.svd(sets.T.astype(float), full_matrices=False)
    return np.asarray(vectors[:, strengths > 1e-9])


def _isolated(rows: Floats) -> Floats:
    """For each stack of a basis's rows, how many independent sums are zero everywhere else."""
    return np.asarray((np.linalg.eigvalsh(rows @ rows.swapaxes(1, 2)) > 1 - 1e-9).sum(axis=1))
