"""Scores over time, under the current verifier."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.core.cache import cache

from shoal.benchmarks.models import Benchmark
from shoal.board import standings
from shoal.board.leaderboard import Row, best_reference
from shoal.checks.models import Verdict
from shoal.jobs.models import name_of_work

MAX_DOTS = 500


class Point(NamedTuple):
    at: datetime
    score: float
    name: str = "main"
    passed: bool = True


@dataclass(frozen=True)
class History:
    checks: list[Point]
    is_cut: bool
    main: list[Point]
    reference: Row | None


def history(benchmark: Benchmark) -> History:
    scored = benchmark.verifier.checks.filter(score__isnull=False)
    dots = _latest(benchmark)
    moves = list(benchmark.adoptions.order_by("id").values_list("created_at", "commit__tree"))
    first = benchmark.commits.values_list("tree", flat=True).earliest("id")
    moves.insert(0, (benchmark.created_at, first))
    known = scored.filter(tree__in={tree for _, tree in moves}).values_list("tree", "created_at", "score")
    results = {tree: (at, score) for tree, at, score in known}
    steps = []
    for (began, tree), (ended, _) in zip(moves, [*moves[1:], (None, "")], strict=True):
        # A tree that this verifier checked only after main had left it was never main's score.
        if (result := results.get(tree)) and result[1] is not None and (ended is None or result[0] < ended):
            steps.append(Point(max(began, result[0]), result[1]))
    return History(dots[:MAX_DOTS][::-1], len(dots) > MAX_DOTS, steps, best_reference(benchmark))


def _latest(benchmark: Benchmark) -> list[Point]:
    """Newest first, and one more than is drawn. Checks are only ever added, and in order, so each is read once."""
    barred = standings.barred(benchmark)
    key = f"history:{benchmark.verifier.id}:{benchmark.verifier.digest}:{hash(barred)}"
    seen, points = cache.get(key, (0, []))
    new = benchmark.verifier.checks.filter(id__gt=seen, score__isnull=False, job__route__disqualified="")
    fields = ("id", "created_at", "score", "job__route__branch", "job__of_merge", "job__origin", "verdict")
    if rows := list(new.order_by("-id").values_list(*fields)[: MAX_DOTS + 1]):
        fresh = [(at, score, name_of_work(*work), verdict == Verdict.PASSED) for _, at, score, *work, verdict in rows]
        points = [*fresh, *points][: MAX_DOTS + 1]
        cache.set(key, (rows[0][0], points), timeout=3600)
    return [Point(*point) for point in points]
