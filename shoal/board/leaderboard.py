"""Routes, main and references in one order."""

import heapq
import math
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from shoal.accounts.models import Account
from shoal.benchmarks.models import Benchmark
from shoal.board import comparisons, results, standings
from shoal.board.models import Standing
from shoal.jobs.queue import attempts_by_owner
from verifiers.check import Groups, Interval, Quantities
from verifiers.ranking import sort_key


@dataclass(frozen=True)
class Row:
    kind: Literal["route", "main", "reference"]
    name: str
    score: float | None
    quantities: Quantities
    rescaled: Quantities = field(default_factory=dict)
    groups: Groups = field(default_factory=dict)
    standing: Standing | None = None
    interval: Interval | None = None
    # Whether the comparison with the leader is a tie. None for the leader, for references, and with no units.
    tied: bool | None = None
    leads: bool = False
    # Of references only: whether it is a control, and whether this server computed it or it was published elsewhere.
    control: bool = False
    recomputed: bool = True
    # False for one that has seen the key, and that no route is expected to beat.
    rival: bool = True
    url: str = ""
    note: str = ""
    # Of routes only: the jobs that their owner has run on this benchmark, through any agent.
    attempts: int | None = None

    @property
    def uploaded(self) -> bool:
        return bool(self.standing and self.standing.head_check and self.standing.head_check.uploaded)

    @property
    def owner(self) -> Account | None:
        author = self.standing.route.author if self.standing else None
        return author and (author.owner or author)

    @property
    def category(self) -> str:
        """`kind`, with controls told apart from published methods."""
        return self.kind if self.kind != "reference" else "control" if self.control else "published"


def references(benchmark: Benchmark) -> list[Row]:
    """Best first. A control that this server has measured takes the place of its published figure."""
    spec, measured = benchmark.spec, benchmark.verifier.controls.results
    rows = [
        Row(
            "reference",
            name,
            result.score,
            result.quantities,
            result.rescaled,
            result.groups,
            interval=result.interval,
            control=True,
            rival=result.rival,
            note=result.note,
        )
        for name, result in measured.items()
    ]
    rows += [
        Row(
            "reference",
            published.name,
            published.quantities.get(spec.verifier.score or ""),
            published.quantities,
            control=published.control,
            recomputed=False,
            rival=not (published.control and published.name == "ground_truth"),
            url=published.url,
            note=published.note,
        )
        for published in spec.references
        if not (published.control and published.name in measured)
    ]
    return sorted(rows, key=lambda row: _place(benchmark, row))


def best_reference(benchmark: Benchmark) -> Row | None:
    """The one to beat. The answer key, scored against itself, is no rival."""
    return next((row for row in references(benchmark) if row.rival and row.score is not None), None)


def rows(benchmark: Benchmark, *, start: int = 0, stop: int | None = None) -> list[Row]:
    """Best first. On a tie, references come before routes, and older routes before newer."""
    others = references(benchmark)
    if not benchmark.spec.verifier.score:
        return _passed(benchmark, others, start, stop)
    # At most len(others) references come before any route, so earlier routes need not be read.
    skipped = max(0, start - len(others))
    ranked = standings.ranked(benchmark)[skipped:stop]
    routes = [row_of(standing) for standing in results.filled(ranked)]
    if skipped and not routes:
        skipped = benchmark.standings.filter(sort_key__isnull=False).count()
    merged = heapq.merge(others, routes, key=lambda row: _place(benchmark, row))
    return list(islice(merged, start - skipped, None if stop is None else stop - skipped))


def _passed(benchmark: Benchmark, others: list[Row], start: int, stop: int | None) -> list[Row]:
    """With no score to rank by: those that pass, the first to do so first, and then the references."""
    passing = (
        standings.listed(benchmark, *standings.RESULT).filter(passing=True).order_by("same_as", "head_check", "route")
    )
    routes = [row_of(standing) for standing in results.filled(passing[start:stop])]
    count = start + len(routes) if routes else passing.count()
    return routes + others[max(0, start - count) : None if stop is None else max(0, stop - count)]


def with_attempts(benchmark: Benchmark, rows: list[Row]) -> list[Row]:
    counts = attempts_by_owner(benchmark.id, {row.owner.id for row in rows if row.owner})
    return [replace(row, attempts=counts.get(row.owner.id, 0)) if row.owner else row for row in rows]


def with_ties(benchmark: Benchmark, rows: list[Row]) -> list[Row]:
    if (leader := comparisons.leading_check(benchmark)) is None:
        return rows
    checks = [row.standing.head_check for row in rows if row.standing and row.standing.head_check]
    versus = comparisons.versus_each(benchmark, checks, leader)

    def marked(row: Row, standing: Standing) -> Row:
        if standing.head_check_id == leader.id and not standing.same_as:
            return replace(row, leads=True)
        comparison = versus.get(standing.head_check_id or 0)
        return replace(row, tied=comparison.verdict == "tie") if comparison else row

    return [marked(row, row.standing) if row.standing else row for row in rows]


def row_of(standing: Standing) -> Row:
    assert standing.head_check is not None
    result, route = standing.head_check.result, standing.route
    kind: Literal["main", "route"] = "main" if route.is_main else "route"
    return Row(
        kind, route.branch, result.score, result.quantities, result.rescaled, result.groups, standing, result.interval
    )


def _place(benchmark: Benchmark, row: Row) -> float:
    key = sort_key(row.score, benchmark.spec.verifier.better)
    return math.inf if key is None else key
