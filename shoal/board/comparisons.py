"""Two checks side by side. Nothing here is stored: checks never change, so a comparison can always be made again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from django.core.cache import cache

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check, units_of
from shoal.board.models import Standing
from shoal.core.errors import Conflict
from verifiers.results import compare
from verifiers.results.check import Group, within
from verifiers.results.compare import Comparison


def versus_each(benchmark: Benchmark, checks: Sequence[Check], other: Check | None) -> dict[int, Comparison | None]:
    """Each check's score against `other`'s, by check id, in at most one query."""
    if other is None or other.score is None or not benchmark.spec.has_units:
        return {check.id: None for check in checks}
    keys = {
        check.id: f"versus:{benchmark.verifier.digest}:{check.id}:{other.id}"
        for check in checks
        if check.verifier_id == other.verifier_id and check.score is not None
    }
    known = cache.get_many(keys.values())
    if unknown := [number for number, key in keys.items() if key not in known]:
        units = units_of([other.id, *unknown])
        made = {keys[number]: compare.versus(benchmark.spec, units[number], units[other.id]) for number in unknown}
        cache.set_many(made, timeout=None)
        known |= made
    return {check.id: known[keys[check.id]] if check.id in keys else None for check in checks}


@dataclass(frozen=True)
class Difference:
    """`delta` is a's gain over b where it is known what is good, and otherwise a − b. An interval needs units."""

    quantity: str
    group: Group | None
    a: float
    b: float
    delta: float
    low: float | None = None
    high: float | None = None
    verdict: Literal["better", "tie", "worse"] | None = None


@dataclass(frozen=True)
class SideBySide:
    a: Standing
    b: Standing
    # The score over all conditions comes first.
    differences: list[Difference]
    caveat: str


def side_by_side(benchmark: Benchmark, a: Standing, b: Standing) -> SideBySide:
    ours, theirs = _measured(a), _measured(b)
    key = f"differences:{benchmark.verifier.digest}:{ours.id}:{theirs.id}"
    differences = cache.get_or_set(key, lambda: _differences(benchmark, ours, theirs), timeout=None)
    return SideBySide(a, b, differences or [], compare.caveat(ours.result.interval))


def _measured(standing: Standing) -> Check:
    if standing.head_check is None or not standing.head_check.result.quantities:
        raise Conflict(f"{standing.route.branch} has no figures from the current verifier.", code="no_result")
    return standing.head_check


def _differences(benchmark: Benchmark, ours: Check, theirs: Check) -> list[Difference]:
    spec, units = benchmark.spec, units_of([ours.id, theirs.id])
    groups: list[Group] = [(column, name) for column, names in ours.result.groups.items() for name in names]
    found = []
    for group in [None, *groups]:
        a, b = (within(check.result.quantities, check.result.groups, group) for check in (ours, theirs))
        names = sorted((name for name in a if name in b), key=lambda name: name != spec.verifier.score)
        resampled = compare.differences(spec, units[ours.id], units[theirs.id], names, group) if units else {}
        for name in names:
            gain = b[name] - a[name] if spec.verifier.good(name) == "lower" else a[name] - b[name]
            figures = dict(resampled[name]) if name in resampled else {"delta": max(-1e308, min(1e308, gain))}
            found.append(Difference(name, group, a[name], b[name], **figures))
    return found
