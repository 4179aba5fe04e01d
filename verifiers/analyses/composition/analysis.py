"""One metric's curves, bands and crossovers, and what they come to."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from verifiers.analyses.composition import curves, resampling
from verifiers.analyses.composition.study import Study
from verifiers.benchmark.fields import Frozen
from verifiers.readers.matrix import Floats


@dataclass(frozen=True)
class Crossover:
    """`at_a` and `at_b` are the first model's risk minus the second's. `low` and `high` are of the draws that cross."""

    first: int
    second: int
    at_a: float
    at_b: float
    share: float
    status: str
    crossing_draws: float
    low: float
    high: float


@dataclass(frozen=True)
class Analysis:
    """Models are columns. `by_condition`, `aggregate` and `risks` (a row for each share) are all in risk's sign."""

    metric: str
    sign: int
    shares: Floats
    by_condition: Floats
    aggregate: Floats
    selected: int
    risks: Floats
    bands: list[Floats]
    regret_band: Floats
    crossovers: list[Crossover]

    @property
    def direction(self) -> str:
        return "lower_is_better" if self.sign > 0 else "higher_is_better"

    @property
    def regret(self) -> Floats:
        return curves.regrets(self.risks)[:, self.selected]


class Lead(Frozen):
    """`model` is the best from this share of side A on."""

    model: str
    share: float


class Headline(Frozen):
    metric: str
    direction: str
    aggregate_winner: str
    aggregate_value: float
    leads: list[Lead]
    greatest_regret: float
    crossing_pairs: int
    pairs: int


def analyse(study: Study) -> list[Analysis]:
    return [_analyse(study, metric) for metric in sorted(study.signs)]


def _analyse(study: Study, metric: str) -> Analysis:
    policy, risks = study.policy, study.signs[metric] * study.values(metric)
    tolerance, levels = policy.tie_absolute_tolerance, policy.resampling.quantiles
    shares, aggregate = policy.composition_grid.shares(), risks.mean(axis=0)
    in_a, in_b = (risks[members] for members in study.regimes.members())
    a, b = in_a.mean(axis=0), in_b.mean(axis=0)
    drawn_a, drawn_b = resampling.side_means(in_a, in_b, policy.resampling.draws, policy.resampling.seed)
    selected = int(curves.winners(aggregate, tolerance).argmax())

    def crossover(first: int, second: int) -> Crossover:
        at_a, at_b, drawn_at_a, drawn_at_b = (side[..., first] - side[..., second] for side in (a, b, drawn_a, drawn_b))
        drawn = curves.crossing(drawn_at_a, drawn_at_b, tolerance)
        crossed = drawn[np.isfinite(drawn)]
        low, high = np.quantile(crossed, levels).tolist() if len(crossed) else (np.nan, np.nan)
        share, ends = float(curves.crossing(at_a, at_b, tolerance)), (float(at_a), float(at_b))
        status = curves.crossing_status(*ends, tolerance)
        return Crossover(first, second, *ends, share, status, len(crossed) / len(drawn), low, high)

    return Analysis(
        metric=metric,
        sign=study.signs[metric],
        shares=shares,
        by_condition=risks,
        aggregate=aggregate,
        selected=selected,
        risks=curves.mixed(a, b, shares),
        bands=[resampling.risk_band(*sides, shares, levels) for sides in zip(drawn_a.T, drawn_b.T, strict=True)],
        regret_band=resampling.regret_band(drawn_a, drawn_b, selected, shares, levels),
        crossovers=[crossover(*pair) for pair in combinations(range(len(a)), 2)],
    )


def headline(study: Study, analysis: Analysis) -> Headline:
    models, (start, stop) = study.models, analysis.shares[[0, -1]].tolist()
    # Between two crossings the order is fixed, so the middle of each stretch shows its leader, whatever the grid.
    edges = np.unique([start, stop, *(each.share for each in analysis.crossovers if start < each.share < stop)])
    middles = ((edges[:-1] + edges[1:]) / 2 - start) / (stop - start)
    risks = curves.mixed(analysis.risks[-1], analysis.risks[0], middles)
    leads: list[Lead] = []
    for share, best in zip(edges.tolist(), curves.winners(risks, study.policy.tie_absolute_tolerance), strict=False):
        name = ";".join(models[model] for model in np.flatnonzero(best))
        if not leads or leads[-1].model != name:
            leads.append(Lead(model=name, share=share))
    return Headline(
        metric=analysis.metric,
        direction=analysis.direction,
        aggregate_winner=models[analysis.selected],
        aggregate_value=analysis.sign * float(analysis.aggregate[analysis.selected]),
        leads=leads,
        greatest_regret=float(analysis.regret.max()),
        crossing_pairs=sum(bool(np.isfinite(each.share)) for each in analysis.crossovers),
        pairs=len(analysis.crossovers),
    )
