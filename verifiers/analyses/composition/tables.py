"""The eleven tables, in the source's columns and row order. Each function yields its header and then its rows."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from verifiers.analyses.composition import curves, geometry_tables
from verifiers.analyses.composition.analysis import Analysis
from verifiers.analyses.composition.study import Study
from verifiers.readers.matrix import Floats

Rows = Iterator[Sequence[object]]

_METRIC = "metric_name metric_direction"
_POINT = f"{_METRIC} composition_id lambda_a"
_SOURCE_SIDES = ("high_additivity_violation_only", "high_effect_only")
_SOURCE_COLUMNS = {
    "lambda_a": "lambda_high_av",
    "weight_b": "weight_high_effect",
    "oriented_difference_at_a": "oriented_difference_at_high_av",
    "oriented_difference_at_b": "oriented_difference_at_high_effect",
}
_METHOD = "finite_benchmark_condition_resampling_percentile_not_population_ci"


def _header(study: Study, names: str) -> list[str]:
    """Four columns are named after the source's sides, which would mislead for any others."""
    return [_SOURCE_COLUMNS.get(name, name) if study.regimes.arms == _SOURCE_SIDES else name for name in names.split()]


def _points(analysis: Analysis) -> list[tuple[str, str, str, float]]:
    shares = enumerate(analysis.shares.tolist())
    return [(analysis.metric, analysis.direction, f"lambda_{place:04d}", share) for place, share in shares]


def _winners(study: Study, risks: Floats) -> list[tuple[str, ...]]:
    models, best = study.models, curves.winners(np.atleast_2d(risks), study.policy.tie_absolute_tolerance).tolist()
    return [tuple(model for model, wins in zip(models, row, strict=True) if wins) for row in best]


def _ranks(study: Study, risks: Floats) -> Floats:
    return curves.ranks(risks, study.policy.tie_absolute_tolerance)


def _status(tau: float) -> str:
    return "not_estimable" if np.isnan(tau) else "estimated"


def model_condition_metrics_collapsed(study: Study, analyses: list[Analysis]) -> Rows:
    runs = "n_registered_runs_collapsed seed_ids run_ids"
    yield _header(study, f"dataset_id split_id condition_id model_id {_METRIC} family metric_value {runs}")
    models = {model: study.runs_of(model) for model in study.models}
    for row, condition in enumerate(study.conditions):
        for column, (model, own) in enumerate(models.items()):
            seeds = sorted({run.seed for run in own} - {""}, key=lambda seed: (len(seed), seed))
            collapsed = len(own), ",".join(seeds), ",".join(run.name for run in own)
            for each in analyses:
                where = study.dataset, study.split, condition, model, each.metric, each.direction
                yield *where, own[0].family, each.sign * each.by_condition[row, column], *collapsed


def composition_risk_curves(study: Study, analyses: list[Analysis]) -> Rows:
    yield _header(study, f"{_POINT} weight_b model_id metric_value oriented_risk rank is_winner regret")
    models, tolerance = study.models, study.policy.tie_absolute_tolerance
    for each in analyses:
        risks = each.risks
        columns = each.sign * risks, risks, _ranks(study, risks), curves.winners(risks, tolerance)
        for point, *rows in zip(_points(each), *columns, curves.regrets(risks), strict=True):
            for cells in zip(models, *(row.tolist() for row in rows), strict=True):
                yield *point, 1 - point[-1], *cells


def composition_winners(study: Study, analyses: list[Analysis]) -> Rows:
    yield _header(study, f"{_POINT} weight_b winner_model_ids n_tied_winners status")
    for each in analyses:
        for point, best in zip(_points(each), _winners(study, each.risks), strict=True):
            yield *point, 1 - point[-1], ";".join(best), len(best), "estimated"


def pairwise_crossovers(study: Study, analyses: list[Analysis]) -> Rows:
    yield _header(
        study,
        f"{_METRIC} model_a model_b oriented_difference_at_b oriented_difference_at_a slope crossover_lambda "
        "point_status resampling_draws resampling_valid_fraction crossover_stability_low crossover_stability_high "
        "interval_conditioning",
    )
    models = study.models
    for each in analyses:
        for pair in each.crossovers:
            where = each.metric, each.direction, models[pair.first], models[pair.second]
            point = pair.at_b, pair.at_a, pair.at_a - pair.at_b, pair.share, pair.status
            drawn = study.policy.resampling.draws, pair.crossing_draws, pair.low, pair.high
            yield *where, *point, *drawn, "finite_crossover_draws_only_no_redraw"


def ranking_stability(study: Study, analyses: list[Analysis]) -> Rows:
    winners = "aggregate_winner_model_ids conditional_winner_model_ids winner_set_concordant"
    yield _header(study, f"{_POINT} kendall_tau_b_vs_aggregate {winners} status not_estimable_reason")
    for each in analyses:
        (overall,) = _winners(study, each.aggregate)
        taus = curves.tau_b(_ranks(study, each.aggregate), _ranks(study, each.risks)).tolist()
        for point, tau, best in zip(_points(each), taus, _winners(study, each.risks), strict=True):
            reason = "all_models_tied" if np.isnan(tau) else ""
            yield *point, tau, ";".join(overall), ";".join(best), best == overall, _status(tau), reason


def selection_regret(study: Study, analyses: list[Analysis]) -> Rows:
    winners = "aggregate_winner_model_id conditional_winner_model_ids"
    yield _header(study, f"{_POINT} {winners} selection_regret aggregate_winner_is_optimal")
    for each in analyses:
        selected = study.models[each.selected]
        for point, best, regret in zip(_points(each), _winners(study, each.risks), each.regret.tolist(), strict=True):
            yield *point, selected, ";".join(best), regret, selected in best


def composition_resampling_intervals(study: Study, analyses: list[Analysis]) -> Rows:
    yield _header(
        study,
        f"quantity {_METRIC} model_id aggregate_winner_model_id composition_id lambda_a estimate "
        "stability_interval_low stability_interval_high draws interval_method",
    )
    for each in analyses:
        models, points = study.models, _points(each)
        series = [
            ("model_oriented_risk", model, "", risks, band)
            for model, risks, band in zip(models, each.risks.T, each.bands, strict=True)
        ]
        series.append(("aggregate_winner_selection_regret", "", models[each.selected], each.regret, each.regret_band))
        for quantity, model, selected, estimates, band in series:
            for point, *values in zip(points, estimates.tolist(), *band.tolist(), strict=True):
                yield quantity, *point[:2], model, selected, *point[2:], *values, study.policy.resampling.draws, _METHOD


def focal_seed_sensitivity(study: Study, analyses: list[Analysis]) -> Rows:
    yield _header(study, f"run_id model_id family seed {_POINT} metric_value")
    for run in study.focal_runs():
        for each in analyses:
            a, b = (run.values[each.metric][members].mean() for members in study.regimes.members())
            for point, value in zip(_points(each), curves.mixed(a, b, each.shares).tolist(), strict=True):
                yield run.name, run.model, run.family, run.seed, *point, value


def metric_sensitivity(study: Study, analyses: list[Analysis]) -> Rows:
    yield _header(
        study,
        "composition_id lambda_a metric_a metric_b kendall_tau_b_between_metric_orderings "
        "metric_a_winner_model_ids metric_b_winner_model_ids winner_set_concordant status",
    )
    for first, second in combinations(analyses, 2):
        taus = curves.tau_b(_ranks(study, first.risks), _ranks(study, second.risks)).tolist()
        winners = _winners(study, first.risks), _winners(study, second.risks)
        for point, tau, ours, theirs in zip(_points(first), taus, *winners, strict=True):
            best = ";".join(ours), ";".join(theirs), ours == theirs
            yield *point[2:], first.metric, second.metric, tau, *best, _status(tau)


TABLES: tuple[Callable[[Study, list[Analysis]], Rows], ...] = (
    model_condition_metrics_collapsed,
    composition_risk_curves,
    composition_winners,
    pairwise_crossovers,
    ranking_stability,
    selection_regret,
    composition_resampling_intervals,
    focal_seed_sensitivity,
    metric_sensitivity,
    geometry_tables.geometry_ablation_summary,
    geometry_tables.geometry_ablation_model_strata,
)
