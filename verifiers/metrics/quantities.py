"""The names under which a benchmark reports a metric, such as mean_rowwise_rmse and cosine_rank_logfc."""

from typing import NamedTuple

from verifiers.metrics.of_counts import SIX
from verifiers.metrics.table import METRICS, Better, Metric

MEAN_ROWWISE = "mean_rowwise_"
# The ways to make one profile of a condition's cells, each with what it adds to a label.
AGGREGATIONS = {"average": "", "logfc": " (log FC)", "scaled": " (scaled)"}


class Quantity(NamedTuple):
    """A metric or its rank, of rows as they are or of an aggregation of cells."""

    metric: Metric
    is_rank: bool = False
    aggregation: str = ""

    @property
    def name(self) -> str:
        return "_".join(filter(None, [self.metric.name, "rank" * self.is_rank, self.aggregation]))

    @property
    def better(self) -> Better:
        return "lower" if self.is_rank else self.metric.better

    @property
    def perfect(self) -> float:
        return 0 if self.is_rank else self.metric.perfect

    @property
    def label(self) -> str:
        return self.metric.label + " rank" * self.is_rank + AGGREGATIONS.get(self.aggregation, "")


_ALL = [Quantity(each, rank, how) for how in ("", *AGGREGATIONS) for each in METRICS.values() for rank in (False, True)]
# Each kind offers some of these.
QUANTITIES = {each.name: each for each in _ALL} | {
    MEAN_ROWWISE + name: Quantity(each) for name, each in METRICS.items()
}


def label(name: str) -> str:
    """How pages write a quantity. One that the table does not know keeps its name."""
    known = QUANTITIES.get(name) or SIX.get(name)
    return known.label if known else "Overall" if name == "overall" else name
