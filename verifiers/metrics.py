"""Row-by-row metrics. Two finite float64 matrices of one shape go in, and one number for each row comes out."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from verifiers.fields import Bounds
from verifiers.readers.matrix import Floats

_BLOCK = 1 << 16


def rmse(truth: Floats, prediction: Floats) -> Floats:
    """√(mean((truth − prediction)²))."""
    difference = truth - prediction
    return np.asarray(np.sqrt(_dot(difference, difference) / truth.shape[1]))


def mae(truth: Floats, prediction: Floats) -> Floats:
    """mean(|truth − prediction|)."""
    return np.asarray(np.abs(truth - prediction).mean(axis=1))


def cosine(truth: Floats, prediction: Floats) -> Floats:
    """truth · prediction / (‖truth‖ ‖prediction‖), or 0 where either row is all zeros."""
    left, right = _scaled(truth), _scaled(prediction)
    norms = np.sqrt(_dot(left, left) * _dot(right, right))
    return np.asarray(np.clip(_dot(left, right) / np.where(norms > 0, norms, 1), -1, 1))


def pearson(truth: Floats, prediction: Floats) -> Floats:
    """The cosine of the centred rows, or 0 where either row is constant."""
    return cosine(_centred(truth), _centred(prediction))


def spearman(truth: Floats, prediction: Floats) -> Floats:
    """The Pearson correlation of the rows' average ranks, or 0 where either row is constant."""
    return pearson(average_ranks(truth), average_ranks(prediction))


def average_ranks(values: Floats) -> Floats:
    """Ranks from 1 within each row. Equal values share the mean of their ranks."""
    rows, width = values.shape
    order = (np.argsort(values, axis=1) + width * np.arange(rows)[:, None]).ravel()
    ordered = values.ravel()[order]
    opens_run = np.ones(values.size, dtype=bool)
    opens_run[1:] = ordered[1:] != ordered[:-1]
    opens_run[::width] = True
    starts = np.flatnonzero(opens_run)
    lengths = np.diff(starts, append=values.size)
    ranks = np.empty(values.size)
    ranks[order] = np.repeat(starts % width + (lengths + 1) / 2, lengths)
    return ranks.reshape(values.shape)


ROWWISE: dict[str, Callable[[Floats, Floats], Floats]] = {
    "mean_rowwise_rmse": rmse,
    "mean_rowwise_mae": mae,
    "mean_rowwise_pearson": pearson,
    "mean_rowwise_spearman": spearman,
    "mean_rowwise_cosine": cosine,
}


def per_row(truth: Floats, prediction: Floats) -> dict[str, Floats]:
    """Every metric, under the name of its mean. Working in blocks of rows keeps the temporaries in the cache."""
    step = max(1, _BLOCK // truth.shape[1])
    results = {name: np.empty(len(truth)) for name in ROWWISE}
    for start in range(0, len(truth), step):
        block = slice(start, start + step)
        # One memory layout means one order of summation, so equal values always give equal bits.
        left, right = np.ascontiguousarray(truth[block]), np.ascontiguousarray(prediction[block])
        for name, metric in ROWWISE.items():
            results[name][block] = metric(left, right)
    return results


def rescale(value: Any, bounds: Bounds) -> Any:
    """clip((value − worst) / (best − worst), 0, 1), of a number or an array. It is 0 where the bounds are equal."""
    span = bounds.best - bounds.worst
    return np.clip((value - bounds.worst) / span, 0, 1) + 0.0 if span else np.zeros_like(value)


def overall(means: Mapping[str, Any], bounds: Mapping[str, Bounds]) -> Any:
    """The mean of the rescaled metrics."""
    return sum(rescale(means[name], bounds[name]) for name in ROWWISE) / len(ROWWISE)


def _dot(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", left, right))


def _scaled(values: Floats) -> Floats:
    # A similarity ignores scale, but the squares of very small or very large values would not survive.
    largest = np.abs(values).max(axis=1, keepdims=True)
    return np.asarray(values / np.where(largest > 0, largest, 1))


def _centred(values: Floats) -> Floats:
    # Taking the first value off first makes a constant row exactly zero, where its mean alone leaves rounding noise.
    shifted = values - values[:, :1]
    return np.asarray(shifted - shifted.mean(axis=1, keepdims=True))
