"""Scores over time, under the current verifier. A result stands at the time of the push that first made it."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import Exists, OuterRef, Q, QuerySet

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy
from shoal.apps.checks.models import Check, Provenance, Verdict
from shoal.apps.confirmations.models import Answer, Claim
from shoal.apps.jobs.models import name_of_work
from shoal.board import standings
from shoal.board.leaderboard import Row, best_reference
from shoal.board.ranking import ranking_of
from shoal.methods.layout import TOP
from verifiers.ranking import MAIN, sort_key

MAX_DOTS = 500
IN_ORDER = ("job__provenance__since", "job")
NAMING = ("job__provenance__route__branch", "job__of_merge", "job__origin")


class Point(NamedTuple):
    at: datetime
    score: float
    name: str = "main"
    passed: bool = True
    outputs: str = ""


@dataclass(frozen=True)
class History:
    checks: list[Point]
    is_cut: bool
    main: list[Point]
    reference: Row | None
    # The outputs that are on the leaderboard, and its leader.
    standing: frozenset[str] = frozenset()
    leader: Point | None = None
    # The outputs whose gain the sealed part confirmed. None where none can be.
    confirmed: frozenset[str] | None = None


def counting(benchmark: Benchmark) -> QuerySet[Check]:
    """The current verifier's verdicts on all results that were ever made, but for the disqualified."""
    scored = benchmark.verifier.checks.filter(verdict__in=(Verdict.PASSED, Verdict.FAILED))
    return scored.filter(job__provenance__route__disqualified="")


def best_checks(benchmark: Benchmark, routes: Q | None = None) -> QuerySet[Check]:
    """The same, best first. `routes` asks more of the `route` that made each.

    It has no join, or the database might start from the routes and sort every check.
    """
    table = benchmark.spec.verifier
    made = Provenance.objects.filter(routes or Q(), job=OuterRef("job"), route__disqualified="")
    scored = benchmark.verifier.checks.filter(Exists(made), verdict__in=(Verdict.PASSED, Verdict.FAILED))
    order = {"higher": "-score", "lower": "score"}[table.better] if table.score else "-job"
    return scored.order_by(order)


def attempted(benchmark: Benchmark) -> QuerySet[Check]:
    """Of those, all but the named methods that main came with, such as its baselines."""
    return counting(benchmark).filter(Q(method=TOP) | Q(job__provenance__route__number__gt=MAIN))


def cache_key(name: str, benchmark: Benchmark) -> str:
    """For what is made from `counting`, which under one such key only ever gains checks."""
    return f"{name}:{benchmark.verifier.id}:{benchmark.verifier.digest}:{hash(standings.barred(benchmark))}"


def newest_check(benchmark: Benchmark) -> int:
    return benchmark.verifier.checks.order_by("-id").values_list("id", flat=True).first() or 0


def history(benchmark: Benchmark) -> History:
    dots, ranking, leader = _latest(benchmark), ranking_of(benchmark), None
    if privacy.circle_in(benchmark.id) is not None:
        dots = [dot._replace(name="A route") for dot in dots]
    if (best := ranking.named_leader) and best.score is not None:
        leader = Point(best.since, best.score, benchmark.routes.get(number=best.route).title, best.passed, best.outputs)
    standing = frozenset(dot.outputs for dot in dots if dot.outputs in ranking.by_outputs)
    reference = best_reference(benchmark)
    gains = benchmark.verifier.confirmations.filter(claim=Claim.GAIN, answer=Answer.CONFIRMED)
    confirmed = frozenset(gains.values_list("fingerprint", flat=True)) if benchmark.verifier.confirms_gains else None
    is_cut = len(dots) > MAX_DOTS
    return History(dots[:MAX_DOTS][::-1], is_cut, _of_main(benchmark), reference, standing, leader, confirmed)


def _of_main(benchmark: Benchmark) -> list[Point]:
    """By the method at its top, or without that by its best."""
    moves = list(benchmark.adoptions.order_by("id").values_list("created_at", "commit__sha"))
    moves.insert(0, (benchmark.created_at, benchmark.commits.values_list("sha", flat=True).earliest("id")))
    own = benchmark.verifier.checks.filter(score__isnull=False, job__links__route__in=benchmark.routes.filter(number=0))
    rows = own.order_by("job").values_list("job__links__commit__sha", "method", "score", "job__provenance__fingerprint")
    latest = {(sha, method): (score, outputs) for sha, method, score, outputs in rows if score is not None}
    better, found = benchmark.spec.verifier.better, dict[str, tuple[float, str]]()
    for key in sorted(latest, key=lambda key: (bool(key[1]), sort_key(latest[key][0], better))):
        found.setdefault(key[0], latest[key])
    return [Point(at, found[sha][0], outputs=found[sha][1]) for at, sha in moves if sha in found]


def _latest(benchmark: Benchmark) -> list[Point]:
    """Newest first, and one more than is drawn. Each check is read once."""
    seen, points = cache.get(key := cache_key("history", benchmark), (0, []))
    if (newest := newest_check(benchmark)) > seen:
        new = attempted(benchmark).filter(id__gt=seen, id__lte=newest, score__isnull=False)
        new = new.order_by(*IN_ORDER).reverse()
        rows = new.values_list(IN_ORDER[0], "score", "verdict", "job__provenance__fingerprint", *NAMING)[: MAX_DOTS + 1]
        fresh = [
            (at, score, name_of_work(*work), verdict == Verdict.PASSED, outputs)
            for at, score, verdict, outputs, *work in rows
        ]
        points = sorted([*fresh, *points], reverse=True)[: MAX_DOTS + 1]
        cache.set(key, (newest, points), timeout=3600)
    return [Point(*point) for point in points]
