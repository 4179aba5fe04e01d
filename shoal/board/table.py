"""One view of the leaderboard: all conditions or one group's, in the order of the score or of another quantity."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter

from django.core.cache import cache

from shoal.apps.benchmarks.models import Benchmark, Verifier
from shoal.apps.checks.models import units_of
from shoal.apps.jobs.quotas import attempts_by_owner
from shoal.board import leaderboard, methods, results, standings
from shoal.board.ceiling import CEILING, Way, way_of
from shoal.board.leaderboard import Row
from shoal.board.models import Standing
from shoal.board.ranking import Board, board_of, key_of
from shoal.board.turning_back import turn_back
from shoal.core.errors import Refusal
from shoal.methods.layout import label_of
from verifiers.ranking import Entry, Ranking
from verifiers.results import compare
from verifiers.results.check import Bounds, Check, ControlResult, Group, Interval, within
from verifiers.results.rescaling import rescale
from verifiers.text import quoted, suggestion

_WAYS = ("higher", "lower")
_ROWS = ("route", "method", "main")
_BATCH = 50


@dataclass(frozen=True)
class Cell:
    raw: float | None
    rescaled: float | None


def bounds_of(verifier: Verifier) -> dict[str, Bounds]:
    """Those that benchmark.toml pins are known even before there is data."""
    return verifier.controls.bounds or verifier.spec.verifier.pinned_bounds()


def rescaled_of(
    verifier: Verifier, result: Row | Check | ControlResult, quantity: str, group: Group | None = None
) -> float | None:
    """Where strata have bounds of their own, only a stratum's figure can be worked out from the raw one."""
    by_stratum = verifier.controls.bounds_by_stratum
    if not group and (by_stratum or quantity in result.rescaled):
        return result.rescaled.get(quantity)
    bounds = (by_stratum.get(group[1], {}) if group and by_stratum else bounds_of(verifier)).get(quantity)
    raw = within(result.quantities, result.groups, group).get(quantity)
    return float(rescale(raw, bounds)) if raw is not None and bounds else None


@dataclass(frozen=True)
class Table:
    benchmark: Benchmark
    group: Group | None = None
    sort: str = ""
    # Which values come first: "higher" or "lower". By default, the good ones.
    first: str = ""
    # "method" gives one row for each method, and "main" for each as main holds it.
    by: str = ""

    @classmethod
    def asked(cls, benchmark: Benchmark, *, group: str = "", sort: str = "", first: str = "", by: str = "") -> "Table":
        """From an address, which writes a group as COLUMN=NAME."""
        whole = cls(benchmark)
        groups = {"=".join(each): each for each in whole.groups}
        words = ("group", group, groups), ("sort", sort, whole.quantities), ("first", first, _WAYS), ("by", by, _ROWS)
        for name, word, known in words:
            if word and word not in known:
                raise Refusal(f"This leaderboard has no {name} {quoted(word)}. {suggestion(word, known)}")
        return cls(benchmark, groups.get(group), sort, first, by)

    @cached_property
    def quantities(self) -> list[str]:
        """The score first."""
        verifier = self.benchmark.spec.verifier
        return sorted(verifier.quantity_names(), key=lambda name: name != verifier.score)

    @cached_property
    def groups(self) -> list[Group]:
        controls = self.benchmark.verifier.controls.results.values()
        return sorted({(column, name) for each in controls for column, names in each.groups.items() for name in names})

    @cached_property
    def bounds(self) -> dict[str, Bounds]:
        return bounds_of(self.benchmark.verifier)

    @cached_property
    def way(self) -> Way | None:
        return way_of(self.benchmark.verifier, self.group)

    def better(self, quantity: str) -> str | None:
        """None for a quantity of which Shoal does not know what is good."""
        return self.benchmark.spec.verifier.good(quantity)

    @property
    def sorted_by(self) -> str:
        return self.sort or self.benchmark.spec.verifier.score or ""

    @property
    def direction(self) -> str:
        return self.first or self.better(self.sorted_by) or self.benchmark.spec.verifier.better

    @cached_property
    def ranking(self) -> Ranking:
        return self._board.ranking(self.group)

    def cell(self, row: Row, quantity: str, group: Group | None) -> Cell:
        raw = within(row.quantities, row.groups, group).get(quantity)
        return Cell(raw, rescaled_of(self.benchmark.verifier, row, quantity, group))

    def rows(self, start: int = 0, stop: int | None = None) -> list[Row]:
        return self.rows_of(list(islice(self._in_order(), start, stop)))

    def batches(self) -> Iterator[list[Row]]:
        """All rows, as they stood when the first batch was asked for."""
        items = iter(self._in_order())
        while batch := list(islice(items, _BATCH)):
            yield self.rows_of(batch, as_they_were=True)

    def rows_of(self, items: Sequence[Row | Entry], *, as_they_were: bool = False) -> list[Row]:
        """References as they are, and entries with their standings. Scores, places and ties are the group's."""
        entries = [each for each in items if isinstance(each, Entry)]
        loaded = standings.of_entries(self.benchmark, entries) | self._shown[1]
        for each in entries if as_they_were else ():
            turn_back(loaded[each.route], each)
        # A route that has moved on in this very moment is left out.
        entries = [each for each in entries if loaded[each.route].head_check_id == each.check]
        results.filled(loaded[each.route] for each in entries)
        rows = {each.route: leaderboard.row_of(loaded[each.route]) for each in entries}
        attempts = attempts_by_owner(self.benchmark.id, {row.owner.id for row in rows.values() if row.owner})
        ties, intervals = self.ranking.ties(entries), self._intervals(entries)

        def filled(entry: Entry, row: Row) -> Row:
            return replace(
                row,
                name=label_of(entry.method) if self.is_by_method else row.name,
                score=entry.score,
                interval=intervals.get(entry.check, row.interval),
                rank=self.ranking.place_of(entry.route),
                leads=self.ranking.leads(entry),
                tied=ties.get(entry.route),
                attempts=attempts.get(row.owner.id, 0) if row.owner else None,
                to_ceiling=self.way.share(entry.score) if self.way else None,
            )

        kept = (each for each in items if isinstance(each, Row) or each.route in rows)
        return [self._in_group(each) if isinstance(each, Row) else filled(each, rows[each.route]) for each in kept]

    @property
    def is_by_method(self) -> bool:
        return self.by in ("method", "main")

    @property
    def has_methods(self) -> bool:
        return methods.are_used(self.benchmark, self._board)

    @cached_property
    def _shown(self) -> tuple[Board, dict[int, Standing]]:
        board = board_of(self.benchmark)
        return methods.best_of_each(board, only_mains=self.by == "main") if self.is_by_method else (board, {})

    @property
    def _board(self) -> Board:
        return self._shown[0]

    def _in_order(self) -> Iterable[Row | Entry]:
        """On a tie references come first, and the ranking decides among routes. Those without the figure come last."""
        # A baseline that main holds as a method has its row already.
        shown = {each.method for each in self.ranking if each.route < 0} if self.is_by_method else set()
        references = [row for row in leaderboard.references(self.benchmark) if not (row.control and row.name in shown)]
        verifier = self.benchmark.spec.verifier
        if not self.sorted_by:
            return chain(self.ranking, references)
        keyed: list[tuple[float, Row | Entry]] = [
            (key_of(self.cell(row, self.sorted_by, self.group).raw, self.direction), row) for row in references
        ]
        routes: Iterable[tuple[float, Entry]] = ((each.key, each.entry) for each in self.ranking.rows)
        if (self.sorted_by, self.direction) != (verifier.score, verifier.better):
            routes = self._board.sorted_by(self.sorted_by, self.direction, self.group)
        return (item for _, item in heapq.merge(sorted(keyed, key=itemgetter(0)), routes, key=itemgetter(0)))

    def _in_group(self, reference: Row) -> Row:
        if self.way and reference.recomputed:
            reference = replace(reference, to_ceiling={self.way.baseline: 0.0, CEILING: 1.0}.get(reference.name))
        if not self.group:
            return reference
        score = self.cell(reference, self.benchmark.spec.verifier.score or "", self.group).raw
        return replace(reference, score=score, interval=None)

    def _intervals(self, entries: Sequence[Entry]) -> dict[int, Interval | None]:
        """Within the group, by check. A check holds only that of all its conditions."""
        if not self.group:
            return {}
        keys = {
            each.check: f"interval:{self._board.mark}:{each.check}:{self.groups.index(self.group)}" for each in entries
        }
        known = cache.get_many(keys.values())
        units = units_of([check for check, key in keys.items() if key not in known])
        made = {keys[check]: compare.interval(self.benchmark.spec, own, self.group) for check, own in units.items()}
        cache.set_many(made, timeout=None)
        return {check: known.get(key) or made.get(key) for check, key in keys.items()}
