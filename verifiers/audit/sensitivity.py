"""How much a benchmark can see: each metric's dynamic range fraction, and the smallest gain that it could confirm."""

import math
from collections.abc import Mapping
from statistics import median

import numpy as np
from numpy.typing import ArrayLike

from verifiers.audit.entries import Contrast, Trials
from verifiers.benchmark.spec import Spec
from verifiers.confirmation import gains
from verifiers.confirmation.budget import FRESH
from verifiers.metrics.table import Better
from verifiers.results.check import Controls, Quantities
from verifiers.results.evidence import Evidence, standard_error
from verifiers.results.figures import denominator
from verifiers.results.rounding import SMALLEST_GROUP, to_three_digits
from verifiers.text import counted

# scperteval's, which keeps a negative control that is perfect from dividing by zero.
_EPSILON = 1e-6
# Two results whose gain has a smaller error than this are one result.
_SAME = 1e-9


def dynamic_range_fraction(positive: ArrayLike, negative: ArrayLike, perfect: float, better: Better) -> float | None:
    """The mean over conditions of (positive − negative) / (perfect − negative), each clipped to ±1, as in scperteval.

    A condition is left out if it has no value, or if its negative control is beyond perfect. None if all are.
    """
    sign = 1 if better == "higher" else -1
    found, room = sign * np.subtract(positive, negative), sign * np.subtract(perfect, negative)
    counts = np.isfinite(found) & (room >= 0)
    return float(np.clip(found[counts] / (room[counts] + _EPSILON), -1, 1).mean()) if counts.any() else None


def dynamic_range(spec: Spec, controls: Controls, trials: Trials) -> tuple[Quantities, str]:
    """By quantity, and a note that says between what."""
    contrast, note = _contrast(spec, controls, trials)
    if contrast is None:
        return {}, note
    table, found = spec.verifier, {}
    for name in table.quantity_names():
        ends = [each[name] for each in contrast if name in each and denominator(name) not in each]
        perfect, better = table.perfect(name), table.direction(name)
        if len(ends) == 2 and perfect is not None and better:
            found[name] = dynamic_range_fraction(ends[0], ends[1], perfect, better)
    return {name: to_three_digits(value, 0.1) for name, value in found.items() if value is not None}, note


def _contrast(spec: Spec, controls: Controls, trials: Trials) -> tuple[Contrast | None, str]:
    if trials.contrast:
        return trials.contrast, (
            "How far a replicate comes from the mean response (0) towards a perfect result (1). Near or below 0, the "
            "metric cannot tell a real signal from the average on this data."
        )
    mean = trials.scored.get("mean_response")
    if mean and mean.units and (name := next((each for each in ("linear", "additive") if each in controls.units), "")):
        return Contrast(controls.units[name].values, mean.units.values), (
            f"The key has no replicates, so the {name} baseline stands in for one: how far it comes from the mean "
            "response (0) towards a perfect result (1). A low figure may be the baseline's fault, and not the metric's."
        )
    return None, "It cannot be measured: the key has no replicates, and no baseline can stand in for one."


def smallest_gain(
    spec: Spec, controls: Controls, evidence: Mapping[str, Evidence], best: str | None
) -> tuple[float | None, str]:
    """In the score, over the rival `best`, and a note. `evidence` is of the open part, for each rival and entry."""
    if controls.unsealed_because:
        return None, "Nothing is sealed, so no gain can be confirmed."
    if not evidence:
        return None, "It cannot be estimated for a verifier that has no score for each unit."
    sealed = counted(controls.sealed_units, "sealed perturbation")
    if (needed := gains.smallest(FRESH, controls.sealed_units)) is None:
        return None, f"With {sealed}, no gain can be confirmed."
    base = evidence[best or next(iter(evidence))].open[0]
    errors = (standard_error(np.subtract(each.open[0].folds, base.folds).tolist()) for each in evidence.values())
    if controls.open_units < SMALLEST_GROUP or not (known := [each for each in errors if each and each > _SAME]):
        return None, "The open part shows too little of the noise to estimate it."
    gain = needed * median(known) * math.sqrt(controls.open_units / controls.sealed_units)
    return to_three_digits(gain), (
        f"A newcomer's gain of this size is confirmed about four times in five, on {sealed}. It is estimated from how "
        "the gains of baselines and entries vary on the open part. Between two methods that are much alike, it is less."
    )
