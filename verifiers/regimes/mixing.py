"""Checks' quantities at every mix of a regime's two arms. Nothing here speaks of less than a whole arm."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from verifiers import compare
from verifiers.analyses.composition import curves, resampling
from verifiers.check import Split, Units
from verifiers.fields import Frozen
from verifiers.metrics import overall
from verifiers.readers.matrix import Floats
from verifiers.spec import Spec

SHARES = np.linspace(0, 1, 101)
_FINE = np.linspace(0, 1, 1001)
_LEVELS = (0.025, 0.975)
# One method, saved in single and in double precision, differs by about this share of its score.
_TIE = 1e-7

Means = dict[str, Floats]


class Band(Frozen):
    """At each whole per cent of the first arm: the value, and the ends of 95 % of its resamplings."""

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


class Loss(Frozen):
    """An arm in which a route is behind. `delta` is its gain, so it is negative."""

    regime: str
    arm: str
    delta: float
    low: float
    high: float


def mixes(spec: Spec, split: Split, checks: Sequence[Units]) -> list[Mix]:
    """One for each quantity, the score first."""
    names = list(checks[0].values)
    columns = np.array([check.values[name] for name in names for check in checks]).T
    sums = [_by_unit(columns, checks[0].perturbations, np.array(split.labels) == arm) for arm in split.arms]
    drawn = resampling.arm_means(sums[0], sums[1], compare.DRAWS, compare.SEED)
    # The first row is what was observed.
    totals = [np.vstack([own.mean(axis=0), draws]) for own, draws in zip(sums, drawn, strict=True)]
    a, b = (dict(zip(names, np.hsplit(each[:, :-1] / each[:, -1:], len(names)), strict=True)) for each in totals)
    quantities = sorted(spec.verifier.quantity_names(), key=lambda name: name != spec.verifier.score)
    return [_mix(name, spec.verifier.good(name) or "higher", a, b, checks[0]) for name in quantities]


def _by_unit(columns: Floats, perturbations: list[str], members: curves.Flags) -> Floats:
    """Each perturbation's sums, and last its number of conditions, since it is drawn with all of them."""
    _, unit = np.unique(np.array(perturbations)[members], return_inverse=True)
    return np.column_stack([*(np.bincount(unit, weights=each) for each in columns[members].T), np.bincount(unit)])


def _mix(quantity: str, better: Literal["higher", "lower"], a: Means, b: Means, units: Units) -> Mix:
    sign = 1 if better == "lower" else -1

    def risks(shares: Floats, rows: int | slice) -> Floats:
        if quantity != "overall":
            return sign * curves.mixed(a[quantity][rows], b[quantity][rows], shares)
        # It is clipped, so it is the five means that are mixed, and its curve may bend.
        means = {name: curves.mixed(a[name][rows], b[name][rows], shares) for name in units.bounds}
        return np.asarray(sign * overall(means, units.bounds))

    draws, observed, fine = slice(1, None), risks(SHARES, 0), risks(_FINE, 0)
    at_b, at_a = risks(np.array([0.0, 1.0]), draws)
    if quantity == "overall":
        drawn = np.concatenate([risks(part, draws) for part in np.array_split(SHARES, 25)])
        bands = list(np.quantile(drawn, _LEVELS, axis=1).transpose(2, 0, 1))
        regret = np.quantile(curves.regrets(drawn)[..., 0], _LEVELS, axis=1)
    else:
        bands = [resampling.risk_band(*arms, SHARES, _LEVELS) for arms in zip(at_a.T, at_b.T, strict=True)]
        regret = resampling.regret_band(at_a, at_b, 0, SHARES, _LEVELS)
    crossings = _crossings(fine, at_a, at_b, sign)
    edges = np.unique([0, 1, *(each.share for each in crossings)])
    between = risks((edges[:-1] + edges[1:]) / 2, 0)
    best = curves.winners(between, _TIE * abs(fine.min(axis=1)).max()).argmax(axis=1).tolist()
    return Mix(
        quantity=quantity,
        better=better,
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
    """The arms in which `route` has a worse score than `main`, among the regimes that may be shown."""
    score, found = spec.verifier.score or "overall", []
    for split in splits:
        ours, theirs = (each.model_copy(update={"groups": {"arm": split.labels}}) for each in (route, main))
        for arm in () if split.withheld else split.arms:
            gain = compare.differences(spec, ours, theirs, [score], ("arm", arm))[score]
            if gain.delta < 0:
                found.append(Loss(regime=split.name, arm=arm, delta=gain.delta, low=gain.low, high=gain.high))
    return found
