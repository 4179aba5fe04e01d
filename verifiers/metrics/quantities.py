"""The names under which a benchmark reports a metric, such as mean_rowwise_rmse and cosine_rank_logfc."""

from typing import NamedTuple

from verifiers.metrics.of_counts import SIX
from verifiers.metrics.table import METRICS, Better, Metric

MEAN_ROWWISE = "mean_rowwise_"
# The ways to make one profile of a condition's cells, each with what it adds to a label.
AGGREGATIONS = {"average": "", "logfc": " (log FC)", "scaled": " (scaled)", "var": " (variation)", "logp": " (log p)"}


class SeeThrough(NamedTuple):
    """A metric that sees through the average response. It needs more than two rows, and has one name in every kind."""

    name: str
    better: Better
    perfect: float
    label: str
    # What it takes from cells: their "average", its "changes" from the controls, or a "sample" of them.
    takes: str = "average"
    squared: bool = False
    # It goes by an order alone, so a fair prediction can be perfect.
    is_ordinal: bool = False


class Quantity(NamedTuple):
    """A metric or its rank, of rows as they are or of an aggregation of cells. A normalised rank is over n − 1."""

    metric: Metric | SeeThrough
    is_rank: bool = False
    aggregation: str = ""
    is_normalised: bool = False

    @property
    def name(self) -> str:
        if isinstance(self.metric, SeeThrough):
            return self.metric.name
        words = [self.metric.name, "normalised" * self.is_normalised, "rank" * self.is_rank, self.aggregation]
        return "_".join(filter(None, words))

    @property
    def better(self) -> Better:
        return "lower" if self.is_rank else self.metric.better

    @property
    def perfect(self) -> float:
        return 0 if self.is_rank else self.metric.perfect

    @property
    def is_ordinal(self) -> bool:
        return self.metric.is_ordinal if isinstance(self.metric, SeeThrough) else self.is_rank

    @property
    def label(self) -> str:
        rank = " normalised" * self.is_normalised + " rank" * self.is_rank
        return self.metric.label + rank + AGGREGATIONS.get(self.aggregation, "")


_SEE_THROUGH = (
    SeeThrough("centred_pearson", "higher", 1, "Centred Pearson"),
    SeeThrough("specific_pearson", "higher", 1, "Specific Pearson"),
    SeeThrough("centroid_accuracy", "higher", 1, "Centroid accuracy", is_ordinal=True),
    SeeThrough("weighted_mse", "lower", 0, "Weighted MSE", squared=True),
    SeeThrough("weighted_r2", "higher", 1, "Weighted R²"),
    SeeThrough("top_recall", "higher", 1, "Top-gene recall", takes="changes", is_ordinal=True),
    SeeThrough("energy_distance", "lower", 0, "Energy distance", takes="sample", squared=True),
)
SEE_THROUGH = {each.name: Quantity(each, aggregation=each.takes) for each in _SEE_THROUGH}
# Their weights come from the variances of the observed cells.
WEIGHTED = ("weighted_mse", "weighted_r2")

_ALL = [
    Quantity(each, is_rank, how, is_normalised)
    for how in ("", *AGGREGATIONS)
    for each in METRICS.values()
    for is_rank, is_normalised in ((False, False), (True, False), (True, True))
    if each.misfit or not is_rank
]
# Each kind offers some of these.
QUANTITIES = (
    {each.name: each for each in _ALL}
    | {MEAN_ROWWISE + name: Quantity(each) for name, each in METRICS.items()}
    | SEE_THROUGH
)


def label(name: str) -> str:
    """How pages write a quantity. One that the table does not know keeps its name."""
    known = QUANTITIES.get(name) or SIX.get(name)
    return known.label if known else "Overall" if name == "overall" else name
