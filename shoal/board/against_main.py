"""A check as seen from today's main. Nothing here is stored, since main moves and checks do not."""

from collections.abc import Sequence
from functools import cached_property

from django.core.cache import cache

import verifiers.check
from shoal.benchmarks.models import Benchmark
from shoal.board import standings
from shoal.checks.models import Check, HiddenDetail
from verifiers.check import Units
from verifiers.compare import Comparison, versus
from verifiers.criteria import against_main
from verifiers.ranking import sort_key


class Yardstick:
    """Main's check, looked up once for a whole page."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark

    @cached_property
    def main(self) -> Check | None:
        return standings.of_main(self.benchmark).head_check

    def result(self, check: Check) -> verifiers.check.Check:
        """The check's result, with its criteria that are bounded by main decided."""
        if check.verifier_id != self.benchmark.current_id:
            return check.result
        return against_main(self.benchmark.spec, check.result, self.main.result if self.main else None)

    def is_worse(self, check: Check) -> bool:
        better = self.benchmark.spec.verifier.better
        own, mains = sort_key(check.score, better), sort_key(self.main.score if self.main else None, better)
        return own is not None and mains is not None and own > mains

    def versus(self, check: Check) -> Comparison | None:
        return self.versus_each([check])[check.id]

    def versus_each(self, checks: Sequence[Check]) -> dict[int, Comparison | None]:
        """Comparisons by check id, in at most one query."""
        main = self.main
        if main is None or main.score is None:
            return {check.id: None for check in checks}
        keys = {
            check.id: f"versus:{self.benchmark.verifier.digest}:{check.id}:{main.id}"
            for check in checks
            if check.verifier_id == main.verifier_id and check.score is not None
        }
        known = cache.get_many(keys.values())
        if unknown := [number for number, key in keys.items() if key not in known]:
            units = _units([main.id, *unknown])
            for number in unknown:
                has_units = number in units and main.id in units
                known[keys[number]] = versus(self.benchmark.spec, units[number], units[main.id]) if has_units else None
                cache.set(keys[number], known[keys[number]], timeout=None)
        return {check.id: known[keys[check.id]] if check.id in keys else None for check in checks}


def _units(check_ids: list[int]) -> dict[int, Units]:
    rows = HiddenDetail.objects.filter(of__in=check_ids).values_list("of", "units")
    return {number: Units.model_validate(units) for number, units in rows if units}
