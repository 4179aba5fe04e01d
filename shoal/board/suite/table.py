"""A row is one version of one method, so all its cells come from the very same files."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import Any, Literal, NamedTuple

import numpy as np
from django.core.cache import cache
from django.db.models import OuterRef, QuerySet, Subquery

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check, Provenance
from shoal.apps.routes.models import Route, main_of
from shoal.apps.suites.models import Suite
from shoal.apps.suites.services import obstacle_to
from shoal.board import comparisons, standings
from shoal.board.history import scored
from shoal.board.suite.draws import draws_of
from shoal.board.suite.scales import Scale, scale_of
from shoal.core.errors import Conflict
from shoal.database.prepared import Prepared
from shoal.methods.layout import TOP, label_of
from verifiers.ranking import sort_key
from verifiers.results import compare
from verifiers.results.mean_ranks import Column, MeanRank, mean_ranks
from verifiers.text import joined

# The latest so many routes are considered, and the best so many rows are shown.
CONSIDERED, SHOWN = 1000, 100
_OF_A_ROUTE = ("benchmark", "number", "branch", "state", "author__name", "author__owner")


@dataclass(frozen=True)
class Cell:
    check: Check | None
    rank: float
    rescaled: float | None = None
    # The check's own 95 % interval, rescaled.
    low: float | None = None
    high: float | None = None
    is_best: bool = False
    # With the best on this data set.
    tied: bool | None = None


@dataclass(frozen=True)
class Row:
    name: str
    # At the suite's home: main, or the attempt.
    route: Route
    tree: str
    cells: list[Cell]
    mean_rank: MeanRank
    rank: int

    @property
    def is_complete(self) -> bool:
        return all(cell.check for cell in self.cells)

    @property
    def mean_rescaled(self) -> float | None:
        """None if a result is missing, as leaving out a bad one would raise it."""
        values = [cell.rescaled for cell in self.cells if cell.rescaled is not None]
        return fmean(values) if len(values) == len(self.cells) else None


@dataclass(frozen=True)
class DataSet:
    benchmark: Benchmark
    scale: Scale | None
    # Why nothing more is run there.
    obstacle: str


@dataclass(frozen=True)
class Table:
    suite: Suite
    data_sets: list[DataSet]
    rows: list[Row]
    # Whether the winner depends on the data set.
    depends: Literal["yes", "no", "unclear"]
    sentence: str

    @property
    def is_under_way(self) -> bool:
        return any(standings.awaiting_verdicts(each.benchmark) for each in self.data_sets)


class _Version(NamedTuple):
    name: str
    route: int
    tree: str


class _Run(NamedTuple):
    check: int
    score: float


def table_of(suite: Suite) -> Table:
    benchmarks = suite.benchmarks
    if private := next((each for each in benchmarks if each.routes_are_private), None):
        raise Conflict(
            f"The routes of {private.slug} are private until it closes, and so is this table.", code="private"
        )
    versions = _versions(suite, benchmarks[0])
    found = [_runs(each, {version.tree for version in versions}) for each in benchmarks]
    scales = [scale_of(each, [run.score for run in own.values()]) for each, own in zip(benchmarks, found, strict=True)]

    def merit(version: _Version) -> tuple[int, float]:
        own = [(runs[version.tree], scale) for runs, scale in zip(found, scales, strict=True) if version.tree in runs]
        return -len(own), -sum(scale.of(run.score) for run, scale in own if scale)

    best: dict[str, _Version] = {}
    for version in sorted(versions, key=merit):
        best.setdefault(version.name, version)
    chosen = list(islice((each for each in best.values() if merit(each)[0]), SHOWN))
    grid = _grid([[runs.get(version.tree) for version in chosen] for runs in found])
    shown = Route.objects.select_related("author").only(*_OF_A_ROUTE)
    routes = shown.in_bulk({each.route for each in chosen})
    # A scale that spans the methods must span those that are shown.
    scales = [scale_of(each, [c.score or 0.0 for c in own if c]) for each, own in zip(benchmarks, grid, strict=True)]
    facts = [
        (each.verifier.digest, [check and check.id for check in own])
        for each, own in zip(benchmarks, grid, strict=True)
    ]
    ranks = cache.get_or_set(f"suite:{hash(repr(facts))}", lambda: mean_ranks([*map(_column, benchmarks, grid)]), 3600)
    assert ranks is not None
    columns = [
        _cells(*each, [row.ranks[place] for row in ranks])
        for place, each in enumerate(zip(benchmarks, grid, scales, strict=True))
    ]
    means = sorted(each.mean for each in ranks)
    rows = [
        Row(each.name, routes[each.route], each.tree, list(cells), own, 1 + bisect_left(means, own.mean))
        for each, own, *cells in zip(chosen, ranks, *columns, strict=True)
    ]
    rows.sort(key=lambda row: row.rank)
    data_sets = [
        DataSet(each, scale, obstacle_to(each, benchmarks[0])) for each, scale in zip(benchmarks, scales, strict=True)
    ]
    return Table(suite, data_sets, rows, *_winner(rows, [each.slug for each in benchmarks]))


def _versions(suite: Suite, home: Benchmark) -> list[_Version]:
    """Main's first. A route at the top of the tree is a method of its own, named by its branch."""
    main = main_of(home)
    attempts = home.standings.filter(pushed_at__gte=suite.created_at, is_main=False, is_hidden=False, is_closed=False)
    latest = attempts.filter(same_as=0, route__copy_of=None, route__disqualified="").order_by("-pushed_at")
    top = label_of(TOP) if main.branch in main.head.trees else main.branch
    found = {tree: _Version(name or top, main.id, tree) for name, tree in main.head.trees.items()}
    fields = ("route", "route__number", "route__branch", "route__head__method", "route__head__tree")
    for route, number, branch, method, tree in reversed(latest.values_list(*fields)[:CONSIDERED]):
        found.setdefault(tree, _Version(method or f"{branch} (route {number})", route, tree))
    return list(found.values())


def _runs(benchmark: Benchmark, trees: set[str]) -> dict[str, _Run]:
    """By tree: the first run that the current verifier scored. Running it again for luck would then gain nothing."""
    # Sorted here, or the database might walk through all checks in their order.
    rows = sorted(_scores(benchmark.verifier.id, trees), reverse=True)
    return {tree: _Run(check, score) for check, score, tree in rows}


@Prepared
def _scores(verifier: int, trees: Collection[str]) -> QuerySet[Check, Any]:
    # Not a join, for which PostgreSQL would read every job's row.
    made = Provenance.objects.filter(job=OuterRef("job"), job__discredited=False).values("route__disqualified")
    checks = scored(verifier).filter(tree__in=trees, score__isnull=False, uploaded=False)
    return checks.alias(barred=Subquery(made)).filter(barred="").values_list("id", "score", "tree")


def _grid(runs: list[list[_Run | None]]) -> list[list[Check | None]]:
    wanted = [run.check for column in runs for run in column if run]
    checks = Check.objects.only("benchmark", "verifier", "score", "verdict", "created_at").in_bulk(wanted)
    return [[checks[run.check] if run else None for run in column] for column in runs]


def _column(benchmark: Benchmark, checks: list[Check | None]) -> Column:
    spec = benchmark.spec
    keys = np.array([check and sort_key(check.score, spec.verifier.better) for check in checks], dtype=np.float64)
    draws = np.full((compare.DRAWS, len(checks)), np.nan)
    drawn = draws_of(spec, [check for check in checks if check])
    for place, check in enumerate(checks):
        if check:
            if (scores := drawn[check.id]) is None:
                return Column(keys)
            draws[:, place] = scores if spec.verifier.better == "lower" else -scores
    return Column(keys, draws)


def _cells(benchmark: Benchmark, checks: list[Check | None], scale: Scale | None, ranks: list[float]) -> list[Cell]:
    best = checks[ranks.index(min(ranks))] if checks else None
    versus = comparisons.versus_each(benchmark, present := [each for each in checks if each], best)
    intervals = _intervals(benchmark, present)

    def cell(check: Check, rank: float) -> Cell:
        is_best, interval, gain = bool(best and check.score == best.score), intervals[check.id], versus[check.id]
        low, high = sorted(scale.of(interval[end]) for end in ("low", "high")) if scale and interval else (None, None)
        tied = None if is_best or gain is None else gain.verdict == "tie"
        return Cell(check, rank, scale.of(check.score or 0.0) if scale else None, low, high, is_best, tied)

    return [cell(check, rank) if check else Cell(None, rank) for check, rank in zip(checks, ranks, strict=True)]


def _intervals(benchmark: Benchmark, checks: list[Check]) -> dict[int, Any]:
    keys = {check.id: f"own-interval:{benchmark.verifier.digest}:{check.id}" for check in checks}
    known = cache.get_many(keys.values())
    unread = Check.objects.filter(id__in=[check for check, key in keys.items() if key not in known])
    read = {keys[check]: interval for check, interval in unread.values_list("id", "document__interval")}
    cache.set_many(read, timeout=None)
    return {check: known.get(key) or read.get(key) for check, key in keys.items()}


def _winner(rows: list[Row], slugs: list[str]) -> tuple[Literal["yes", "no", "unclear"], str]:
    if sum(row.is_complete for row in rows) < 2:
        return "unclear", "Fewer than two methods have a result on every data set."
    if everywhere := [row.name for row in rows if all(cell.is_best for cell in row.cells)]:
        rivals = [row.name for row in rows if row.is_complete and any(cell.tied for cell in row.cells)]
        close = f" On some, that may be noise: {joined(rivals[:5])} cannot be told from it." if rivals else ""
        return "no", f"No. {everywhere[0]} is the best on every data set.{close}"
    bests = [next(row for row in rows if row.cells[place].is_best) for place in range(len(slugs))]
    leaders = joined([f"{row.name} on {slug}" for row, slug in zip(bests, slugs, strict=True)])
    # A method's missing result might have been the best there.
    for row in rows:
        if all(cell.tied is not False for cell in row.cells):
            doubt = (
                "is behind by no more than the noise"
                if all(c.is_best or c.tied for c in row.cells)
                else "may be as good"
            )
            return "unclear", f"Not clearly. The best is {leaders}, but {row.name} {doubt} on each."
    return "yes", f"Yes. The best is {leaders}, and every method is behind by more than the noise on at least one."
