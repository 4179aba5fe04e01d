"""A check as seen from today's main. Nothing here is stored, since main moves and checks do not."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import verifiers.results.check
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check
from shoal.board import comparisons, standings
from shoal.board.models import HeldMethod, Standing
from shoal.methods.layout import TOP
from verifiers.ranking import sort_key
from verifiers.results.compare import Comparison
from verifiers.results.criteria import against_main
from verifiers.results.rounding import slack


class Yardstick:
    """Main's checks, looked up once for a whole page."""

    def __init__(self, benchmark: Benchmark, standing: Standing | None = None) -> None:
        self.benchmark = benchmark
        if standing:
            self.standing = standing

    @cached_property
    def standing(self) -> Standing:
        return standings.of_main(self.benchmark)

    @property
    def main(self) -> Check | None:
        return self.standing.head_check

    @cached_property
    def held(self) -> dict[str, HeldMethod | Standing]:
        """By method."""
        if not self.standing.route.head.methods:
            return {TOP: self.standing}
        return {row.method: row for row in self.benchmark.held_methods.select_related("head_check").order_by("id")}

    @property
    def best(self) -> HeldMethod | Standing:
        return min(self.held.values(), key=standings.order_of)

    def rival(self, check: Check) -> Check | None:
        """Main's result of the same method. A new method is shown beside main's best, and need not beat it."""
        return self.held.get(check.method, self.best).head_check

    def result(self, check: Check) -> verifiers.results.check.Check:
        """The check's result, with its criteria that are bounded by main decided."""
        if check.verifier_id != self.benchmark.current_id:
            return check.result
        return against_main(self.benchmark.spec, check.result, rival.result if (rival := self.rival(check)) else None)

    def is_new(self, check: Check) -> bool:
        return check.method not in self.held

    def is_worse(self, check: Check) -> bool:
        """Than the same method on main."""
        table, rival = self.benchmark.spec.verifier, None if self.is_new(check) else self.rival(check)
        score = rival.score if rival else None
        own, mains = sort_key(check.score, table.better), sort_key(score, table.better)
        return own is not None and mains is not None and own - mains > slack(table, table.score or "", score)

    def versus(self, check: Check) -> Comparison | None:
        return self.versus_each([check])[check.id]

    def versus_each(self, checks: Sequence[Check]) -> dict[int, Comparison | None]:
        by_rival, found = defaultdict(list), dict[int, Comparison | None]()
        for check in checks:
            by_rival[self.rival(check)].append(check)
        for rival, some in by_rival.items():
            found |= comparisons.versus_each(self.benchmark, some, rival)
        return found
