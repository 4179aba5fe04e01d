"""Is one result really better than another?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verifiers.benchmark.spec import Spec
from verifiers.confirmation.budget import Stake
from verifiers.results import rounding, tails
from verifiers.results.evidence import Evidence, Part, over_seeds, standard_error

# How many runs with fresh seeds a result needs, if its outputs depend on the seed.
FRESH_RUNS = 5
# A gain is worth a question once the open part shows it at this level.
_SHOWN = 0.1
# How often an honest gain may be refused for being smaller on the sealed part than on the open one.
_SHRUNK = 0.001


@dataclass(frozen=True)
class Gain:
    """On one part. Its error has the choice of units and the seeds of both results in it."""

    size: float
    error: float
    freedom: float
    folds: list[float]

    def passes(self, level: float) -> bool:
        return self.size > tails.critical(level, self.freedom) * self.error


def is_worth_asking(spec: Spec, result: Evidence, rival: Evidence) -> bool:
    """It reads the open part alone. A lead within the noise would mostly be refused, at its author's cost."""
    shown = _gain(spec, result.open, rival.open)
    return shown is not None and shown.passes(_SHOWN)


def holds(spec: Spec, result: Evidence, rival: Evidence, stake: Stake, claimed: Evidence | None = None) -> bool:
    """The sealed part shows a gain beyond doubt, and not a far smaller one than the board does.

    `claimed` is the run on the board, where `result` is of fresh ones.
    """
    shown, found = _gain(spec, (claimed or result).open, rival.open), _gain(spec, result.sealed, rival.sealed)
    if shown is None or found is None or not found.passes(stake.level):
        return False
    if found.folds and tails.chance_of_signs(found.folds) > stake.level:
        return False
    scores = [each.estimates[spec.verifier.score or ""].value for each in result.open]
    one_run = [((standard_error(scores) or 0) * len(scores) ** 0.5, len(scores) - 1)] if scores[1:] else []
    error, freedom = tails.pooled([(shown.error, shown.freedom), (found.error, found.freedom), *one_run])
    # A gain that is the same in every unit of a part has no error, so half of it is always enough.
    return found.size >= min(shown.size / 2, shown.size - tails.critical(_SHRUNK, freedom) * error)


def are_tied_on_the_sealed_part(spec: Spec, one: Evidence, other: Evidence) -> bool | None:
    """At 95 %, on two sides. None if the noise is unknown. This is for after the reveal."""
    found = _gain(spec, one.sealed, other.sealed)
    return None if found is None else abs(found.size) <= tails.critical(0.025, found.freedom) * found.error


def smallest(stake: Stake, units: int) -> float | None:
    """The gain, in standard errors, that is confirmed about four times in five. None if no gain can be."""
    if units and 0.5**units > stake.level:
        return None
    return tails.critical(stake.level, units - 1 if units else math.inf) + tails.critical(0.2)


def _gain(spec: Spec, ours: Sequence[Part], theirs: Sequence[Part]) -> Gain | None:
    """None where its error cannot be known."""
    score = spec.verifier.score or ""
    own, other = over_seeds(ours, score), over_seeds(theirs, score)
    if own is None or other is None or own.error is None or other.error is None:
        return None
    sign, freedom = 1 if spec.verifier.better == "higher" else -1, own.units - 1 if own.units > 1 else math.inf
    folds = sign * (np.mean([each.folds for each in ours], axis=0) - np.mean([each.folds for each in theirs], axis=0))
    paired = standard_error(folds.tolist())
    errors = [(math.hypot(own.error, other.error) if paired is None else paired, freedom)]
    for runs in (ours, theirs):
        if (between := standard_error([each.estimates[score].value for each in runs])) is not None:
            errors.append((between, len(runs) - 1))
    size = sign * (own.value - other.value)
    is_rounding = abs(size) <= rounding.slack(spec.verifier, score, other.value)
    return Gain(0.0 if is_rounding else size, *tails.pooled(errors), folds.tolist())
