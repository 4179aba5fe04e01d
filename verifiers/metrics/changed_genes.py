"""Which genes changed from the controls: PerturBench's t-tests from means and variances, and the recall of the top."""

import numpy as np

from verifiers.readers.matrix import LARGEST, Floats, Positions

TOP = 50
# Genes that one cell alone expresses have the same t, but for rounding, which the order of the cells would decide.
_TIE = 1e-9
# PerturBench adds it to each p before the logarithm.
_SMALLEST_P = 1e-37


def top_recall(truth: Floats, prediction: Floats) -> Floats:
    """The share of the 50 largest observed changes, up or down, that are among the 50 largest predicted ones.

    With under 100 genes it is of the larger half. Genes that a prediction ties share the places that are left, so a
    constant gets chance. Any that the truth ties for its last place is a hit, but none that did not change.
    """
    top, observed, predicted = max(1, min(TOP, truth.shape[1] // 2)), np.abs(truth), np.abs(prediction)
    hits, last = (observed >= _largest(observed, top) * (1 - _TIE)) & (observed > 0), _largest(predicted, top)
    above, tied = predicted > last * (1 + _TIE), predicted >= last * (1 - _TIE)
    tied &= ~above
    found = (hits & above).sum(axis=1) + (hits & tied).sum(axis=1) * (top - above.sum(axis=1)) / tied.sum(axis=1)
    return np.asarray(found / np.clip(hits.sum(axis=1), 1, top))


def _largest(sizes: Floats, place: int) -> Floats:
    return np.asarray(np.partition(sizes, -place, axis=1)[:, -place, None])


def standardised(changes: Floats, variances: Floats) -> Floats:
    """changes / √variances, which orders a row's genes as their t does. 0 for a gene that does not vary."""
    with np.errstate(over="ignore"):
        return np.asarray(np.clip(changes / np.sqrt(np.where(variances > 0, variances, np.inf)), -LARGEST, LARGEST))


def signed_log_p(changes: Floats, variances: Floats, control_variances: Floats, cells: Positions) -> Floats:
    """−ln(adjusted p + 1e-37), with the sign of the change. It is 0 for a row of one cell.

    The test is Welch's, two-sided, with each row's number of `cells` on both sides, as scanpy's t-test_overestim_var
    has it. Each row is adjusted by Benjamini and Hochberg.
    """
    from scipy.special import stdtr

    both, counts = variances + control_variances, cells[:, None]
    t = standardised(changes, both) * np.sqrt(counts) * (counts > 1)
    share = variances / np.where(both > 0, both, 1)
    p = 2 * stdtr(np.maximum(counts - 1, 1) / (share**2 + (1 - share) ** 2), -np.abs(t))
    return np.asarray(np.sign(t) * -np.log(_adjusted(p) + _SMALLEST_P))


def _adjusted(p: Floats) -> Floats:
    # SciPy's function for this is in scipy.stats, whose import takes longer than the check.
    order = np.argsort(-p, axis=1)
    scaled = np.take_along_axis(p, order, axis=1) * p.shape[1] / np.arange(p.shape[1], 0, -1)
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.minimum.accumulate(scaled, axis=1), axis=1)
    return adjusted
