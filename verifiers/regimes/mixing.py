"""Checks' quantities at every mix of a regime's two sides. Nothing here speaks of less than a whole side."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from typing import Literal

import numpy as np

from verifiers.analyses.composition import curves
from verifiers.benchmark.fields import Frozen
from verifiers.benchmark.spec import Spec
from verifiers.readers.matrix import Floats, Positions
from verifiers.results import compare, figures
from verifiers.results.check import Split, Units
from verifiers.results.rounding import to_three_digits

SHARES = np.linspace(0, 1, 101)
_FINE = np.linspace(0, 1, 1001)
_LEVELS = (0.025, 0.975)
# One method, saved in single and in double precision, differs by about this share of its score.
_TIE = 1e-7

Means = dict[figures.Term, Floats]

_coarse = np.vectorize(lambda value, like=0: to_three_digits(float(value), float(like)), otypes=[float])


class Band(Frozen):
    """At each whole per cent of the first side: the value, and the ends of 95 % of its resamplings.

    The per cent that is nearest to the benchmark's own mix stands for exactly that mix.
    """

    values: list[float]
    low: list[float]
    high: list[float]


class Crossing(Frozen):
    """`behind` is the better curve below `share`, and `ahead` above. They swap in `stability` of the resamplings."""

    share: float
    value: float
    ahead: int
    behind: int
    stability: float


class Lead(Frozen):
    share: float
    curve: int


class Mix(Frozen):
    """Curves are in the order of the checks. `regret` is the first one's, which also wins ties."""

    quantity: str
    better: Literal["higher", "lower"]
    curves: list[Band]
    regret: Band
    crossings: list[Crossing]
    leads: list[Lead]

    def best_at(self, per_cent: int) -> int:
        risks = np.array([each.values[per_cent] for each in self.curves]) * (1 if self.better == "lower" else -1)
        return int(curves.winners(risks, _TIE * abs(risks.min())).argmax())


class Loss(Frozen):
    """A side on which a route is behind. `delta` is its gain, so it is negative."""

    regime: str
    # The side, under the API's name for it.
    arm: str
    delta: float
    low: float
    high: float


def own_share(split: Split) -> float:
    """Of the first side, among the benchmark's own conditions."""
    first, second = map(split.labels.count, split.arms)
    return first / (first + second)


def side_means(splits: Sequence[Split], check: Units) -> Floats:
    """By regime, side and term."""
    values = np.array(list(_terms(check).values()))
    means = np.array([[values[:, np.array(each.labels) == side].mean(axis=1) for side in each.arms] for each in splits])
    return _coarse(means) if check.coarse else means


def contenders(spec: Spec, means: Floats, like: Units) -> set[int]:
    """The places of the checks that are the best at some mix of some regime, in some quantity. The earlier wins a tie.

    `means` has each one's `side_means`, and `like` is any of them.
    """
    found: set[int] = set()
    for regime in means.transpose(1, 2, 3, 0):
        a, b = (dict(zip(_terms(like), side, strict=True)) for side in regime)
        for quantity, shares in product(spec.verifier.quantity_names(), np.array_split(_FINE, 20)):
            risks = _sign(spec, quantity) * figures.figure(like, quantity, partial(_mixed, a, b, shares))
            if len(risks := risks[~np.isnan(risks).any(axis=1)]):
                found.update(curves.winners(risks, _TIE * abs(risks.min(axis=1)).max()).argmax(axis=1).tolist())
    return found


def _mixed(a: Means, b: Means, shares: Floats, term: figures.Term) -> Floats:
    return curves.mixed(a[term], b[term], shares)


def _terms(check: Units) -> Means:
    return figures.terms(check, figures.quantities_of(check))


def mixes(spec: Spec, split: Split, checks: Sequence[Units]) -> list[Mix]:
    """One for each quantity, the score first, if both sides have it. The draws are those of a score's interval."""
    terms, own = [*map(_terms, checks)], own_share(split)
    names = list(terms[0])
    columns = np.array([*(check[name] for name in names for check in terms), np.ones(len(split.labels))]).T
    _, unit = np.unique(checks[0].perturbations, return_inverse=True)
    sides = [_drawn(columns, unit, np.array(split.labels) == side, names) for side in split.arms]
    if is_coarse := any(check.coarse for check in checks):
        # Rounding only each point of a curve would not do: a line through a hundred of them is far more exact.
        for means in (means for side in sides for means in side.means.values()):
            means += _coarse(means[0]) - means[0]
    shares = np.where(np.arange(101) == round(100 * own), own, SHARES) if 0.005 < own < 0.995 else SHARES
    quantities = sorted(spec.verifier.quantity_names(), key=lambda name: name != spec.verifier.score)
    found = [
        _mix(spec, name, sides[0], sides[1], shares, checks[0])
        for name in quantities
        if not any(np.isnan(figures.figure(checks[0], name, side.means.__getitem__)[0]).any() for side in sides)
    ]
    return [_coarsened(mix) for mix in found] if is_coarse else found


def _coarsened(mix: Mix) -> Mix:
    def band(exact: Band, like: Band) -> Band:
        return Band(**{name: _coarse(values, like.values).tolist() for name, values in exact})

    crossings = [
        each.model_copy(update={"value": to_three_digits(each.value), "stability": round(each.stability, 2)})
        for each in mix.crossings
    ]
    bands = [band(each, each) for each in mix.curves]
    return mix.model_copy(update={"curves": bands, "regret": band(mix.regret, mix.curves[0]), "crossings": crossings})


@dataclass(frozen=True)
class _Side:
    """The first row is what was observed, and each later one a draw."""

    means: Means
    # How many of its conditions were drawn, as a share of those that it has.
    size: Floats


def _drawn(columns: Floats, unit: Positions, members: curves.Flags, names: list[figures.Term]) -> _Side:
    """A perturbation is drawn with all its conditions, on both sides at once. The last column counts them."""
    totals = compare.drawn_sums(np.column_stack([np.bincount(unit, weights=each * members) for each in columns.T]))
    size = totals[:, -1] / totals[0, -1]
    # A draw with none of the side has the observed means there, which weigh nothing unless the mix is all of that side.
    totals[size == 0], size[size == 0] = totals[0], 1e-15
    return _Side(dict(zip(names, np.hsplit(totals[:, :-1] / totals[:, -1:], len(names)), strict=True)), size)


def _sign(spec: Spec, quantity: str) -> int:
    return 1 if spec.verifier.good(quantity) == "lower" else -1


def _mix(spec: Spec, quantity: str, a: _Side, b: _Side, grid: Floats, like: Units) -> Mix:
    sign = _sign(spec, quantity)

    def risks(shares: Floats, rows: int | slice) -> Floats:
        """By share, draw and check. A draw with more of one side leans towards it, as the score's own draw does."""
        in_a, in_b = np.multiply.outer(shares, a.size[rows]), np.multiply.outer(1 - shares, b.size[rows])
        weight = (in_a / (in_a + in_b))[..., None]
        # `overall` is clipped, so it is the terms that are mixed, and its curve may bend.
        values = figures.figure(
            like, quantity, lambda term: weight * a.means[term][rows] + (1 - weight) * b.means[term][rows]
        )
        return (
            figures.filled(sign * values, risks(shares, 0)[:, None])
            if rows and np.isnan(values).any()
            else sign * values
        )

    draws, observed, fine = slice(1, None), risks(grid, 0), risks(_FINE, 0)
    at_b, at_a = risks(np.array([0.0, 1.0]), draws)
    drawn = np.concatenate([risks(part, draws) for part in np.array_split(grid, 25)])
    bands = list(np.quantile(drawn, _LEVELS, axis=1).transpose(2, 0, 1))
    regret = np.quantile(curves.regrets(drawn)[..., 0], _LEVELS, axis=1)
    crossings = _crossings(fine, at_a, at_b, sign)
    edges = np.unique([0, 1, *(each.share for each in crossings)])
    between = risks((edges[:-1] + edges[1:]) / 2, 0)
    best = curves.winners(between, _TIE * abs(fine.min(axis=1)).max()).argmax(axis=1).tolist()
    return Mix(
        quantity=quantity,
        better="lower" if sign == 1 else "higher",
        curves=[_band(sign * values, sign * band) for values, band in zip(observed.T, bands, strict=True)],
        regret=_band(curves.regrets(observed)[:, 0], regret),
        crossings=crossings,
        leads=[Lead(share=edges[at], curve=curve) for at, curve in enumerate(best) if not at or curve != best[at - 1]],
    )


def _band(values: Floats, ends: Floats) -> Band:
    low, high = np.sort(ends, axis=0) + 0.0
    return Band(values=(values + 0.0).tolist(), low=low.tolist(), high=high.tolist())


def _crossings(risks: Floats, at_a: Floats, at_b: Floats, sign: int) -> list[Crossing]:
    found = []
    for first, second in combinations(range(risks.shape[1]), 2):
        gaps = risks[:, first] - risks[:, second]
        apart = np.flatnonzero(abs(gaps) > _TIE * abs(risks[:, first]).max())
        swaps = np.mean((at_a[:, first] - at_a[:, second]) * (at_b[:, first] - at_b[:, second]) < 0)
        for place in np.flatnonzero(np.diff(np.sign(gaps[apart]))):
            left, right = apart[place : place + 2]
            share = _FINE[left] + (_FINE[right] - _FINE[left]) * gaps[left] / (gaps[left] - gaps[right])
            ahead, behind = (first, second) if gaps[right] < 0 else (second, first)
            value = sign * np.interp(share, _FINE, risks[:, first])
            found.append(Crossing(share=share, value=value, ahead=ahead, behind=behind, stability=float(swaps)))
    return sorted(found, key=lambda each: each.share)


def losses(spec: Spec, splits: Sequence[Split], route: Units, main: Units) -> list[Loss]:
    """The sides on which `route` has a worse score than `main`, among the regimes that may be shown."""
    score, found = spec.verifier.score or "overall", []
    for split in splits:
        ours, theirs = (each.model_copy(update={"groups": {"side": split.labels}}) for each in (route, main))
        for side in () if split.withheld else split.arms:
            gain = compare.differences(spec, ours, theirs, [score], ("side", side)).get(score)
            if gain and gain.delta < 0:
                found.append(Loss(regime=split.name, arm=side, delta=gain.delta, low=gain.low, high=gain.high))
    return found
