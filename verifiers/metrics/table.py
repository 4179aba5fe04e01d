"""The metrics: each one's function, and the table that says all else that Shoal knows of it.

A function takes two finite float64 matrices of one shape, and returns one finite number for each row.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple


class _Deferred:
    """A module that is imported at its first use. Reading a benchmark.toml needs the table, but must not load numpy."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    import numpy as np

    from verifiers.metrics import rows
    from verifiers.readers.matrix import Floats
else:
    np, rows = _Deferred("numpy"), _Deferred("verifiers.metrics.rows")

Better = Literal["higher", "lower"]
# The ways in which `ranks` can compare every prediction with every observed row at once.
Misfit = Literal["distance", "squared distance", "absolute distance", "angle", "centred angle", "unexplained"]


class Metric(NamedTuple):
    name: str
    function: Callable[[Floats, Floats], Floats]
    better: Better
    perfect: float
    label: str
    # What orders predictions as the metric does. Without one, the metric has no rank.
    misfit: Misfit | None = None
    # It grows with the square of the errors.
    squared: bool = False


def rmse(truth: Floats, prediction: Floats) -> Floats:
    """√(mean((truth − prediction)²))."""
    return np.asarray(np.sqrt(mse(truth, prediction)))


def mae(truth: Floats, prediction: Floats) -> Floats:
    """mean(|truth − prediction|)."""
    errors = truth - prediction
    return np.asarray(np.abs(errors, out=errors).mean(axis=1))


def mse(truth: Floats, prediction: Floats) -> Floats:
    """mean((truth − prediction)²)."""
    return np.asarray(rows.sums_of_squares(truth - prediction) / truth.shape[1])


def r2(truth: Floats, prediction: Floats) -> Floats:
    """1 − Σ(prediction − truth)² / Σ(prediction − mean(prediction))², as PerturBench has it. 0 if that is undefined."""
    return 1 - rows.unexplained(
        rows.sums_of_squares(truth - prediction), rows.sums_of_squares(rows.centred(prediction))
    )


def relative_l2(truth: Floats, prediction: Floats) -> Floats:
    """‖truth − prediction‖ / ‖truth‖. Where the truth is all zeros, it is the error's own size."""
    sizes = np.sqrt(rows.dot(truth, truth))
    return np.asarray(rmse(truth, prediction) * np.sqrt(truth.shape[1]) / np.where(sizes > 1e-100, sizes, 1))


def cosine(truth: Floats, prediction: Floats) -> Floats:
    """truth · prediction / (‖truth‖ ‖prediction‖), or 0 where either row is all zeros."""
    (left, left_squares), (right, right_squares) = rows.squarable(truth), rows.squarable(prediction)
    norms = np.sqrt(left_squares * right_squares)
    return np.asarray(np.clip(rows.dot(left, right) / np.where(norms > 0, norms, 1), -1, 1))


def pearson(truth: Floats, prediction: Floats) -> Floats:
    """The cosine of the centred rows, or 0 where either row is constant."""
    return cosine(rows.centred(truth), rows.centred(prediction))


def spearman(truth: Floats, prediction: Floats) -> Floats:
    """The Pearson correlation of the rows' average ranks, or 0 where either row is constant."""
    middle = (truth.shape[1] + 1) / 2
    return cosine(rows.average_ranks(truth) - middle, rows.average_ranks(prediction) - middle)


_TABLE = (
    Metric("rmse", rmse, "lower", 0, "RMSE", misfit="distance"),
    Metric("mse", mse, "lower", 0, "MSE", misfit="squared distance", squared=True),
    Metric("mae", mae, "lower", 0, "MAE", misfit="absolute distance"),
    Metric("relative_l2", relative_l2, "lower", 0, "Relative L2"),
    Metric("pearson", pearson, "higher", 1, "Pearson", misfit="centred angle"),
    Metric("cosine", cosine, "higher", 1, "Cosine", misfit="angle"),
    Metric("r2", r2, "higher", 1, "R²", misfit="unexplained"),
    Metric("spearman", spearman, "higher", 1, "Spearman"),
)
METRICS = {metric.name: metric for metric in _TABLE}
