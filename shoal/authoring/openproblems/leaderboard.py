"""An Open Problems leaderboard, recomputed from its raw metric values."""

from dataclasses import replace
from statistics import fmean

from shoal.authoring.openproblems.files import Metric, PublishedTable
from verifiers.benchmark.fields import Bounds, Frozen
from verifiers.errors import Unreadable
from verifiers.text import counted, quoted, some, suggestion

# Published values have four decimals, so what is computed from them cannot agree much more closely.
TOLERANCE = 0.001


class Standing(Frozen):
    method: str
    name: str
    control: bool
    score: float
    published: float | None

    def agrees(self) -> bool:
        return self.published is not None and abs(self.score - self.published) <= TOLERANCE


class Analysis(Frozen):
    methods: list[Standing]
    datasets: list[str]
    metrics: list[str]
    notices: list[str]


def analyse(table: PublishedTable) -> Analysis:
    """Every method's mean over datasets of its mean rescaled metric, best first. What is missing counts as 0."""
    scores = _scores(table, clip=True)
    standings = [
        Standing(
            method=method.method_id,
            name=(method.method_name or "").strip() or method.method_id,
            control=method.is_baseline,
            score=scores[method.method_id],
            published=_published(table, method.method_id),
        )
        for method in table.methods
    ]
    return Analysis(
        methods=sorted(standings, key=lambda standing: (-standing.score, standing.method)),
        datasets=table.datasets,
        metrics=[metric.metric_id for metric in table.metrics],
        notices=[*_gaps(table), *_disagreements(table, standings)],
    )


def on_dataset(table: PublishedTable, dataset: str) -> PublishedTable:
    if dataset not in table.datasets:
        raise Unreadable(f"The table has no dataset {quoted(dataset)}. {suggestion(dataset, table.datasets)}")
    results = {place: result for place, result in table.results.items() if result.dataset_id == dataset}
    return replace(table, datasets=[dataset], results=results)


def value_of(table: PublishedTable, dataset: str, method: str, metric: Metric) -> float | None:
    result = table.results.get((dataset, method))
    return result.metric_values.get(metric.metric_id) if result else None


def bounds_of(table: PublishedTable, dataset: str, metric: Metric) -> Bounds | None:
    """The extremes among the controls, or None where they give no range."""
    found = {value_of(table, dataset, method.method_id, metric) for method in table.methods if method.is_baseline}
    values = sorted((value for value in found if value is not None), reverse=not metric.maximize)
    return Bounds(worst=values[0], best=values[-1]) if len(values) > 1 else None


def _scores(table: PublishedTable, *, clip: bool) -> dict[str, float]:
    totals = {method.method_id: 0.0 for method in table.methods}
    for dataset in table.datasets:
        for metric in table.metrics:
            bounds = bounds_of(table, dataset, metric)
            for method in totals:
                if bounds and (value := value_of(table, dataset, method, metric)) is not None:
                    rescaled = (value - bounds.worst) / (bounds.best - bounds.worst)
                    totals[method] += min(max(rescaled, 0), 1) if clip else rescaled
    return {method: total / len(table.datasets) / len(table.metrics) for method, total in totals.items()}


def _published(table: PublishedTable, method: str) -> float | None:
    figures = [row.mean_score if (row := table.results.get((each, method))) else None for each in table.datasets]
    return None if all(figure is None for figure in figures) else fmean(figure or 0 for figure in figures)


def _gaps(table: PublishedTable) -> list[str]:
    notices = []
    if unlisted := sorted({dataset for dataset, _ in table.results} - set(table.datasets)):
        notices.append(f"Ignored the results on {some(list(map(quoted, unlisted)))}, which dataset_info.json lacks.")
    if flat := [
        f"{quoted(metric.metric_id)} on {quoted(dataset)}"
        for dataset in table.datasets
        for metric in table.metrics
        if not bounds_of(table, dataset, metric)
    ]:
        notices.append(f"The controls give no range for {some(flat)}, which counts as 0 for every method.")
    return notices


def _disagreements(table: PublishedTable, standings: list[Standing]) -> list[str]:
    differing = {row.method: row.published for row in standings if row.published is not None and not row.agrees()}
    if not differing:
        return []
    unclipped = _scores(table, clip=False)
    if all(abs(unclipped[method] - published) <= TOLERANCE for method, published in differing.items()):
        cause = "This older table was published unclipped. Here each rescaled metric is clipped to between 0 and 1."
    else:
        cause = "Older tables were published unclipped, but that alone does not explain it."
    return [f"The recomputed score differs from the published one for {counted(len(differing), 'method')}. {cause}"]
