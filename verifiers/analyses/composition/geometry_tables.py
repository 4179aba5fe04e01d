"""The two tables on the conditions' geometry. What the regimes have no column for is left out."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations

import numpy as np

from verifiers.analyses.composition import curves, geometry
from verifiers.analyses.composition.analysis import Analysis
from verifiers.analyses.composition.study import Study
from verifiers.readers.matrix import Positions

Row = dict[str, object]

_WHERE = "analysis_type partition_id metric_name metric_direction"
_SUMMARY = (
    f"{_WHERE} model_a model_b continuous_specification n_conditions n_strata unique_winner_count "
    "minimum_kendall_tau_b_vs_aggregate maximum_aggregate_winner_regret interaction_dispersion loo_mae loo_mse "
    "delta_loo_mae_vs_intercept delta_loo_mae_vs_av_only permutation_draws permutation_interval_low "
    "permutation_interval_high permutation_exceedance_fraction status"
)


def geometry_ablation_model_strata(study: Study, analyses: list[Analysis]) -> Iterator[Sequence[object]]:
    yield f"{_WHERE} stratum model_id n_conditions mean_metric oriented_risk is_winner aggregate_winner_regret".split()
    for each in analyses:
        for partition, names, strata in _partitions(study):
            means = geometry.stratum_means(each.by_condition, strata)
            for name, size, risks in zip(names, np.bincount(strata).tolist(), means, strict=True):
                where = "hard_partition", partition, each.metric, each.direction, name
                best = curves.winners(risks, study.policy.tie_absolute_tolerance).tolist()
                for model, risk, wins in zip(study.models, risks.tolist(), best, strict=True):
                    yield *where, model, size, each.sign * risk, risk, wins, curves.regrets(risks)[each.selected]


def geometry_ablation_summary(study: Study, analyses: list[Analysis]) -> Iterator[Sequence[object]]:
    yield (columns := _SUMMARY.split())
    for each in analyses:
        shared: Row = {"metric_name": each.metric, "metric_direction": each.direction, "status": "estimated"}
        shared |= {"n_conditions": len(study.conditions), "n_strata": 0, "permutation_draws": 0}
        for row in chain(_continuous(study, each), _partitioned(study, each), [_permuted(study, each)]):
            cells = map((shared | row).get, columns)
            yield [round(float(cell), 12) if isinstance(cell, float) else cell for cell in cells]


def _partitions(study: Study) -> Iterator[tuple[str, list[str], Positions]]:
    regimes = study.regimes
    binary = (
        ("magnitude_only_binary", "high_effect", regimes.high_effect),
        ("additivity_violation_only_binary", "high_av", regimes.high_violation),
    )
    labelled = [(name, np.where(high, word, f"not_{word}")) for name, word, high in binary if high is not None]
    for name, labels in [*labelled, ("frozen_two_axis_joint" if labelled else "arms", np.array(regimes.labels))]:
        names, strata = np.unique(labels, return_inverse=True)
        yield name, names.tolist(), strata


def _continuous(study: Study, analysis: Analysis) -> Iterator[Row]:
    if study.regimes.effect is None or study.regimes.violation is None:
        return
    models, risks = study.models, analysis.by_condition
    pairs = list(combinations(range(len(models)), 2))
    differences = np.column_stack([risks[:, first] - risks[:, second] for first, second in pairs])
    mae, mse = {}, {}
    for name, design in geometry.designs(study.regimes.effect, study.regimes.violation).items():
        errors = geometry.left_out_errors(design, differences)
        mae[name], mse[name] = abs(errors).mean(axis=0), (errors**2).mean(axis=0)
    for pair, (first, second) in enumerate(pairs):
        for name in mae:
            yield {
                "analysis_type": "continuous_pairwise",
                "model_a": models[first],
                "model_b": models[second],
                "continuous_specification": name,
                "loo_mae": mae[name][pair],
                "loo_mse": mse[name][pair],
                "delta_loo_mae_vs_intercept": mae[name][pair] - mae[geometry.INTERCEPT][pair],
                "delta_loo_mae_vs_av_only": mae[name][pair] - mae[geometry.VIOLATION][pair],
            }


def _partitioned(study: Study, analysis: Analysis) -> Iterator[Row]:
    tolerance = study.policy.tie_absolute_tolerance
    for partition, names, strata in _partitions(study):
        means = geometry.stratum_means(analysis.by_condition, strata)
        taus = curves.tau_b(curves.ranks(analysis.aggregate, tolerance), curves.ranks(means, tolerance))
        yield {
            "analysis_type": "hard_partition",
            "partition_id": partition,
            "n_strata": len(names),
            "unique_winner_count": int(curves.winners(means, tolerance).any(axis=0).sum()),
            "minimum_kendall_tau_b_vs_aggregate": np.fmin.reduce(taus),
            "maximum_aggregate_winner_regret": curves.regrets(means)[:, analysis.selected].max(),
            "interaction_dispersion": float(geometry.dispersion(means)),
        }


def _permuted(study: Study, analysis: Analysis) -> Row:
    policy, (names, strata) = study.policy, np.unique(study.regimes.labels, return_inverse=True)
    observed = geometry.dispersion(geometry.stratum_means(analysis.by_condition, strata))
    drawn = geometry.permuted_dispersions(
        analysis.by_condition, strata, policy.permutation.draws, policy.permutation.seed
    )
    low, high = np.quantile(drawn, policy.resampling.quantiles)
    return {
        "analysis_type": "permutation_reference",
        "partition_id": "permuted_joint_labels",
        "n_strata": len(names),
        "interaction_dispersion": drawn.mean(),
        "permutation_draws": len(drawn),
        "permutation_interval_low": low,
        "permutation_interval_high": high,
        # A draw that only swaps whole strata has the observed dispersion, but for rounding.
        "permutation_exceedance_fraction": (drawn >= observed * (1 - 1e-12)).mean(),
        "status": "estimated_descriptive_reference",
    }
