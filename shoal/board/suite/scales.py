"""Putting the scores of different benchmarks on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass

from shoal.apps.benchmarks.models import Benchmark
from shoal.board import leaderboard
from shoal.board.table import bounds_of
from verifiers.ranking import sort_key


@dataclass(frozen=True)
class Scale:
    """The scores that become 0 and 1, and those ends in words."""

    zero: float
    one: float
    meaning: str

    def of(self, score: float) -> float:
        return (score - self.zero) / (self.one - self.zero) + 0.0


def scale_of(benchmark: Benchmark, scores: Sequence[float]) -> Scale | None:
    """From the best baseline to a perfect score, so that it depends on no method. Lacking those, it spans `scores`."""
    table = benchmark.spec.verifier
    baselines = (
        row for row in leaderboard.references(benchmark) if row.control and row.rival and row.score is not None
    )
    baseline, perfect = next(baselines, None), _perfect(benchmark)

    def key(score: float) -> float:
        return sort_key(score, table.better) or 0.0

    if baseline and baseline.score is not None and perfect is not None and key(perfect) < key(baseline.score):
        return Scale(baseline.score, perfect, f"0 is the best baseline, {baseline.name}, and 1 a perfect score")
    if len(set(scores)) > 1:
        return Scale(max(scores, key=key), min(scores, key=key), "0 is the worst method here, and 1 the best")
    return None


def _perfect(benchmark: Benchmark) -> float | None:
    table = benchmark.spec.verifier
    if quantity := table.quantity(score := table.score or ""):
        return float(quantity.perfect)
    if score == "overall" and table.rescaled_names():
        return 1.0
    return bounds.best if (bounds := bounds_of(benchmark.verifier).get(score)) else None
