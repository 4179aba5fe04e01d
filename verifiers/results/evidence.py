"""What a confirmation is decided from: each part's exact figures, and how noisy they are. Nobody is shown these."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Self

from verifiers.benchmark.fields import Frozen

# More units than this are dealt into this many folds.
FOLDS = 60


class Estimate(Frozen):
    """A quantity's value on one part. `error` is its standard error, if known, and `units` what that rests on."""

    value: float
    error: float | None = None
    units: int = 0
    # How many units the figure is over, which may be more.
    size: int = 0
    # What random answers get, and their standard deviation.
    chance: float | None = None
    chance_error: float = 0
    # Where a criterion's bound is "controls": for each control, how far each fold lies above that control's.
    margins: dict[str, list[float]] = {}

    @classmethod
    def of_folds(cls, value: float, folds: Sequence[float], size: int = 0) -> Self:
        return cls(value=value, error=standard_error(folds), units=len(folds), size=size or len(folds))


class Part(Frozen):
    """One run's outputs, on the open or the sealed part."""

    # By `label`: the score, and whatever a required criterion bounds.
    estimates: dict[str, Estimate]
    # The score's `pseudo_values`. Every check of a verifier version has the same folds, so they can be paired.
    folds: list[float] = []
    # A script's own verdict.
    accepted: bool = True


class Evidence(Frozen):
    """A `Part` for each seed."""

    open: list[Part]
    sealed: list[Part]


def label(quantity: str, group: tuple[str, str] | None = None) -> str:
    return "\t".join([quantity, *(group or ())])


def pseudo_values(whole: float, without_each: Sequence[float]) -> list[float]:
    """The jackknife's, from a figure with each fold left out in turn. For a mean, the folds' own means."""
    return [whole + (len(without_each) - 1) * (whole - each) for each in without_each]


def standard_error(values: Sequence[float]) -> float | None:
    """Of their mean."""
    if (count := len(values)) < 2:
        return None
    mean = fmean(values)
    return math.hypot(*(value - mean for value in values)) / math.sqrt(count * (count - 1))


def over_seeds(parts: Sequence[Part], name: str) -> Estimate | None:
    """The mean of the runs. They share their units, so averaging leaves that error as it is."""
    if not all(name in part.estimates for part in parts):
        return None
    each = [part.estimates[name] for part in parts]
    errors = [estimate.error for estimate in each if estimate.error is not None]
    means = {"value": fmean(estimate.value for estimate in each), "error": fmean(errors) if errors else None}
    margins = {
        name: [*map(fmean, zip(*(estimate.margins[name] for estimate in each), strict=True))]
        for name in each[0].margins
    }
    return each[0].model_copy(update={**means, "margins": margins})
