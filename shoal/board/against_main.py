"""A check as seen from today's main. Nothing here is stored, since main moves and checks do not."""

from collections.abc import Sequence
from functools import cached_property

import verifiers.results.check
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check
from shoal.board import comparisons, standings
from shoal.board.models import Standing
from verifiers.ranking import sort_key
from verifiers.results.compare import Comparison
from verifiers.results.criteria import against_main
from verifiers.results.rounding import slack


class Yardstick:
    """Main's check, looked up once for a whole page."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark

    @cached_property
    def standing(self) -> Standing:
        return standings.of_main(self.benchmark)

    @property
    def main(self) -> Check | None:
        return self.standing.head_check

    def result(self, check: Check) -> verifiers.results.check.Check:
        """The check's result, with its criteria that are bounded by main decided."""
        if check.verifier_id != self.benchmark.current_id:
            return check.result
        return against_main(self.benchmark.spec, check.result, self.main.result if self.main else None)

    def is_worse(self, check: Check) -> bool:
        table, score = self.benchmark.spec.verifier, self.main.score if self.main else None
        own, mains = sort_key(check.score, table.better), sort_key(score, table.better)
        return own is not None and mains is not None and own - mains > slack(table, table.score or "", score)

    def versus(self, check: Check) -> Comparison | None:
        return self.versus_each([check])[check.id]

    def versus_each(self, checks: Sequence[Check]) -> dict[int, Comparison | None]:
        return comparisons.versus_each(self.benchmark, checks, self.main)
