"""Whose curves are drawn: main, the leading routes, and every route that is the best at some mix."""

from typing import Literal

import numpy as np

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import units_of
from shoal.board import standings
from shoal.board.ranking import board_of, ranking_of
from verifiers.benchmark.fields import Frozen
from verifiers.ranking import MAIN, Entry
from verifiers.readers.matrix import Floats
from verifiers.regimes import mixing

LEADERS = 4
_AT_ONCE = 256

# By benchmark: the mark of its board, and the sides' means of the checks on it.
_means: dict[int, tuple[str, dict[int, Floats]]] = {}


class Entrant(Frozen):
    kind: Literal["main", "route", "baseline"]
    name: str
    route: int | None = None
    check: int | None = None
    uploaded: bool = False
    failed: bool = False

    @property
    def title(self) -> str:
        """A route may have a baseline's name."""
        if self.kind == "baseline":
            return f"the {self.name} baseline"
        return f"{self.name} (failed)" if self.failed else self.name


def digest_of(benchmark: Benchmark) -> str:
    """It changes with any result on the board, since each may be the best somewhere."""
    results = tuple((each.route, each.check, each.may_lead) for each in ranking_of(benchmark).entries)
    return f"{benchmark.current_id}:{hash(results)}"


def lineup(benchmark: Benchmark) -> list[Entrant]:
    """Main, if its score counts, and then routes in their order. Equal outputs share the first one's curve."""
    ranking, different = ranking_of(benchmark), dict[str, Entry]()
    main = [each for each in ranking.entries if each.route == MAIN and not each.disqualified]
    for each in (*main, *ranking.routes()):
        different.setdefault(each.outputs, each)
    entries = list(different.values())
    best = _contenders(benchmark, [each.check for each in entries])
    chosen = [each for place, each in enumerate(entries) if place < len(main) + LEADERS or place in best]
    rows = standings.of_entries(benchmark, chosen)
    return [
        Entrant(
            kind="main" if each.route == MAIN else "route",
            name=(row := rows[each.route]).route.branch,
            route=each.route,
            check=each.check,
            uploaded=bool(row.head_check and row.head_check.uploaded),
            failed=not each.passed,
        )
        for each in chosen
    ]


def _contenders(benchmark: Benchmark, checks: list[int]) -> set[int]:
    splits = [split for split in benchmark.verifier.all_controls.regimes if not split.withheld]
    if not (splits and checks):
        return set()
    mark = board_of(benchmark).mark
    kept = _means[benchmark.id][1] if benchmark.id in _means and _means[benchmark.id][0] == mark else {}
    known = {check: kept[check] for check in checks if check in kept}
    unread = [check for check in checks if check not in known]
    for start in range(0, len(unread), _AT_ONCE):
        known |= {
            n: mixing.side_means(splits, units) for n, units in units_of(unread[start : start + _AT_ONCE]).items()
        }
    _means[benchmark.id] = mark, known
    return mixing.contenders(
        benchmark.spec, np.array([known[check] for check in checks]), units_of(checks[:1])[checks[0]]
    )
