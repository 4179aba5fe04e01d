"""Which description of the conditions explains the differences between models: covariates, strata, or chance."""

import numpy as np

from verifiers.analyses.composition.curves import ranks
from verifiers.readers.matrix import Floats, Positions

INTERCEPT, VIOLATION = "continuous_intercept", "continuous_additivity_violation_rank"
_LABELS_AT_ONCE = 1 << 16


def designs(effect: Floats, violation: Floats) -> dict[str, Floats]:
    """Each covariate enters as (average rank − 1) / (n − 1) − 0.5."""
    size, distance = ((ranks(each, 0) - 1) / (len(each) - 1) - 0.5 for each in (effect, violation))
    terms = {
        INTERCEPT: [],
        "continuous_effect_rank": [size],
        VIOLATION: [distance],
        "continuous_additive_axes": [size, distance],
        "continuous_axis_interaction": [size, distance, size * distance],
    }
    return {name: np.column_stack([np.ones(len(size)), *columns]) for name, columns in terms.items()}


def left_out_errors(design: Floats, targets: Floats) -> Floats:
    """Each row's residual under the least-squares fit to the others, for each column of `targets`.

    It is the full fit's residual over 1 − leverage. A row that alone fixes a coefficient is refitted.
    """
    inverse = np.linalg.pinv(design)
    slack = 1 - np.einsum("ij,ji->i", design, inverse)
    errors = (targets - design @ (inverse @ targets)) / np.maximum(slack, 1e-6)[:, None]
    for row in np.flatnonzero(slack < 1e-6):
        fit = np.linalg.lstsq(np.delete(design, row, axis=0), np.delete(targets, row, axis=0))[0]
        errors[row] = targets[row] - design[row] @ fit
    return np.asarray(errors)


def stratum_means(risks: Floats, strata: Positions) -> Floats:
    """A row for each stratum. `strata` numbers each condition's from 0, and may have a row for each draw."""
    members = np.stack([strata == stratum for stratum in range(int(strata.max()) + 1)], axis=-2)
    return np.asarray(members @ risks / members.sum(axis=-1, keepdims=True))


def dispersion(means: Floats) -> Floats:
    """The root mean square of the double-centred stratum × model matrix."""
    centred = means - means.mean(axis=-1, keepdims=True)
    centred -= centred.mean(axis=-2, keepdims=True)
    return np.asarray(np.sqrt((centred**2).mean(axis=(-2, -1))))


def permuted_dispersions(risks: Floats, strata: Positions, draws: int, seed: int) -> Floats:
    generator, step = np.random.Generator(np.random.PCG64(seed)), max(1, _LABELS_AT_ONCE // len(strata))
    chunks = (
        np.array([generator.permutation(strata) for _ in range(min(step, draws - start))])
        for start in range(0, draws, step)
    )
    return np.concatenate([dispersion(stratum_means(risks, chunk)) for chunk in chunks])
