"""The leaderboard as a table: its columns, its groups, other orders than the ranking, and each row's rank."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from shoal.benchmarks.models import Benchmark, Verifier
from shoal.board import leaderboard, results, standings
from shoal.board.leaderboard import Row
from verifiers.check import Bounds, Group, Quantities, within
from verifiers.metrics import rescale
from verifiers.ranking import sort_key


@dataclass(frozen=True)
class Cell:
    raw: float | None
    rescaled: float | None


def bounds_of(verifier: Verifier) -> dict[str, Bounds]:
    """Those that benchmark.toml pins are known even before there is data."""
    return verifier.controls.bounds or getattr(verifier.spec.verifier, "bounds", {})


@dataclass(frozen=True)
class Table:
    benchmark: Benchmark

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

    def better(self, quantity: str) -> str | None:
        """None for a quantity of which Shoal does not know what is good."""
        return self.benchmark.spec.verifier.good(quantity)

    def cell(self, row: Row, quantity: str, group: Group | None) -> Cell:
        raw, bounds = within(row.quantities, row.groups, group).get(quantity), self.bounds.get(quantity)
        return Cell(raw, float(rescale(raw, bounds)) if raw is not None and bounds else None)

    def ranks(self, rows: Sequence[Row]) -> Callable[[Row], int | None]:
        """For these rows: a route's place among routes by the one ranking, in any order of the table. Ties share it."""

        def key(row: Row) -> float | None:
            return row.standing.sort_key if row.kind == "route" and row.standing and not row.standing.same_as else None

        shown = [each for row in rows if (each := key(row)) is not None] or [0.0]
        routes = self.benchmark.standings.filter(is_main=False, same_as=0)
        before = routes.filter(sort_key__lt=min(shown)).count()
        between = routes.filter(sort_key__gte=min(shown), sort_key__lt=max(shown)).values_list("sort_key", flat=True)
        keys = sorted(each for each in between if each is not None)
        return lambda row: None if (own := key(row)) is None else before + bisect.bisect_left(keys, own) + 1

    def rows(self, *, by: str, group: Group | None, first: str, start: int = 0, stop: int | None = None) -> list[Row]:
        """Rows with the `first` ("higher" or "lower") values of a quantity first, and those without one last."""
        verifier = self.benchmark.spec.verifier
        if (by, group, first) == (verifier.score or "", None, verifier.better):
            return leaderboard.rows(self.benchmark, start=start, stop=stop)
        shown = {"sort_key__isnull": False} if verifier.score else {"passing": True}
        documents = (
            self.benchmark.standings.filter(**shown)
            .order_by("same_as", "route")
            .values_list("route", "head_check__document")
        )
        entries: list[tuple[Row | int, Quantities]] = [
            *((row, within(row.quantities, row.groups, group)) for row in leaderboard.references(self.benchmark)),
            *((route, within(check["quantities"], check["groups"], group)) for route, check in documents),
        ]
        entries.sort(key=lambda entry: ((key := sort_key(entry[1].get(by), first)) is None, key or 0.0))
        chosen = [entry for entry, _ in entries[start:stop]]
        with_results = standings.listed(self.benchmark, *standings.RESULT).filter(**shown)
        loaded = with_results.in_bulk([n for n in chosen if isinstance(n, int)])
        results.filled(loaded.values())
        return [
            each if isinstance(each, Row) else leaderboard.row_of(loaded[each])
            for each in chosen
            if isinstance(each, Row) or each in loaded
        ]
