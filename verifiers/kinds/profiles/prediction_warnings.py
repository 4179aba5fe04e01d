"""Warnings about a prediction that is valid, but probably not what its author meant. None gives a value of the key."""

import numpy as np

from verifiers.metrics import ranks
from verifiers.readers.matrix import Floats
from verifiers.results.grading import Conditions

_NOTHING_CONVERTED = "Nothing was converted."


def of_collapse(conditions: Conditions, truth: Floats, prediction: Floats, rmse_ranks: Floats) -> list[str]:
    """RMSE rewards one safe profile for everything. Spread and rank show it."""
    chance, observed = ranks.chance(conditions.peers), _spread(conditions, truth)
    if not chance or not observed:
        return []
    spread, rank = _spread(conditions, prediction) / observed, float(rmse_ranks.mean())
    blind = rank >= 0.9 * chance
    figures = f"Its RMSE rank is {rank:.3f}, where 0 is best and chance is {chance:.3f}."
    if spread < 0.01 or (blind and spread < 0.5):
        return [f"Mode collapse: the prediction is nearly the same for every perturbation. {figures}"]
    if blind:
        return [
            "The predictions fit their own perturbations no better than others': they differ by noise alone, "
            f"or their labels are mixed up. {figures}"
        ]
    return []


def _spread(conditions: Conditions, profiles: Floats) -> float:
    return float(np.sqrt(sum(_scatter(profiles[members]) for members in conditions.peers)))


def _scatter(copy: Floats) -> float:
    copy -= copy.mean(axis=0)
    return float(np.vdot(copy, copy))


def of_effect_scale(name: str, truth: Floats, prediction: Floats) -> list[str]:
    """For effects. Small values are no fault here: a cautious method shrinks towards zero."""
    if _size(prediction) > 3 * _size(truth):
        counts = looks_like_counts(prediction) and not looks_like_counts(truth)
        guess = "raw counts" if counts else "in another unit"
        return [f"The values of {name} are far larger than the key's, and may be {guess}. {_NOTHING_CONVERTED}"]
    if prediction.min() >= 0 and prediction.mean() > _size(truth) / 2 and (truth < 0).mean() > 0.25:
        return [
            f"{name} has no negative value, but the key holds signed effects: are these expression levels, "
            f"or ratios without a logarithm? {_NOTHING_CONVERTED}"
        ]
    return []


def of_expression_scale(name: str, truth: Floats, prediction: Floats) -> list[str]:
    """For expression, whose average over all conditions any method gets nearly right."""
    observed, predicted = truth.mean(axis=0), prediction.mean(axis=0)
    if observed.min() < 0 or not _size(observed):
        return of_effect_scale(name, truth, prediction)
    if _size(predicted) > 1.3 * _size(observed):
        guess = "are larger than the key's: they may be counts, or have another logarithm's base or another total"
    elif _size(predicted) < _size(observed) / 1.5:
        guess = "are smaller than the key's: they may be changes from control, z-scores or in another unit"
    else:
        return []
    return [f"The values of {name} {guess}. Expression should be log-normalised, like the data. {_NOTHING_CONVERTED}"]


def looks_like_counts(values: Floats) -> bool:
    return bool(values.size and values.min() >= 0 and (values == np.rint(values)).all())


def _size(values: Floats) -> float:
    return float(np.linalg.norm(values) / np.sqrt(values.size))
