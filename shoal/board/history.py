"""Scores over time, under the current verifier. A result stands at the time of the push that first made it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.core.cache import cache
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from shoal.apps.adoptions.models import Adoption
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy
from shoal.apps.challenges.privacy import Circle
from shoal.apps.checks.models import Check, Provenance, Verdict
from shoal.apps.confirmations.models import Answer, Claim, Confirmation
from shoal.apps.jobs.models import name_of_work
from shoal.apps.routes.models import Commit, Route
from shoal.board import standings
from shoal.board.leaderboard import Row, best_reference
from shoal.board.ranking import ranking_of
from shoal.database.prepared import Prepared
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


def counting(verifier: int) -> QuerySet[Check]:
    """Its verdicts on all results that were ever made, but for the disqualified."""
    return scored(verifier).filter(job__provenance__route__disqualified="")


def scored(verifier: int) -> QuerySet[Check]:
    return Check.objects.filter(verifier=verifier, verdict__in=(Verdict.PASSED, Verdict.FAILED))


def best_checks(verifier: int, order: str, circle: Circle = None) -> QuerySet[Check]:
    """The same, best first. It has no join, or the database might start from the routes and sort every check."""
    made = Provenance.objects.filter(privacy.routes_in(circle, "route"), job=OuterRef("job"), route__disqualified="")
    return scored(verifier).filter(Exists(made)).order_by(order)


def best_first(benchmark: Benchmark) -> str:
    """The order of its checks. Without a score, the newest count as the best."""
    table = benchmark.spec.verifier
    return {"higher": "-score", "lower": "score"}[table.better] if table.score else "-job"


def attempted(verifier: int) -> QuerySet[Check]:
    """Of those that count, all but the named methods that main came with, such as its baselines."""
    return counting(verifier).filter(Q(method=TOP) | Q(job__provenance__route__number__gt=MAIN))


def cache_key(name: str, benchmark: Benchmark) -> str:
    """For what is made from `counting`, which under one such key only ever gains checks."""
    return f"{name}:{benchmark.verifier.id}:{benchmark.verifier.digest}:{hash(standings.barred(benchmark))}"


def newest_check(benchmark: Benchmark) -> int:
    return _newest.first(benchmark.verifier.id) or 0


@Prepared
def _newest(verifier: int) -> QuerySet[Check, int]:
    return Check.objects.filter(verifier=verifier).order_by("-id").values_list("id", flat=True)[:1]


def history(benchmark: Benchmark) -> History:
    dots, ranking, leader = _latest(benchmark), ranking_of(benchmark), None
    if privacy.circle_in(benchmark.id) is not None:
        dots = [dot._replace(name="A route") for dot in dots]
    if (best := ranking.named_leader) and best.score is not None:
        name = standings.of_numbers(benchmark, [best.route])[best.route].route.title
        leader = Point(best.since, best.score, name, best.passed, best.outputs)
    standing = frozenset(dot.outputs for dot in dots if dot.outputs in ranking.by_outputs)
    reference = best_reference(benchmark)
    confirmed = frozenset(_confirmed_gains(benchmark.verifier.id)) if benchmark.verifier.confirms_gains else None
    is_cut = len(dots) > MAX_DOTS
    return History(dots[:MAX_DOTS][::-1], is_cut, _of_main(benchmark), reference, standing, leader, confirmed)


@Prepared
def _confirmed_gains(verifier: int) -> QuerySet[Confirmation, str]:
    gains = Confirmation.objects.filter(verifier=verifier, claim=Claim.GAIN, answer=Answer.CONFIRMED)
    return gains.values_list("fingerprint", flat=True)


@Prepared
def _moves(benchmark: int) -> QuerySet[Adoption, tuple[datetime, str]]:
    return Adoption.objects.filter(benchmark=benchmark).order_by("id").values_list("created_at", "commit__sha")


@Prepared
def _first_commit(benchmark: int) -> QuerySet[Commit, str]:
    return Commit.objects.filter(benchmark=benchmark).order_by("id").values_list("sha", flat=True)[:1]


@Prepared
def _mains_scores(benchmark: int, verifier: int) -> QuerySet[Check, Any]:
    main = Subquery(Route.objects.filter(benchmark=benchmark, number=MAIN).values("id")[:1])
    own = Check.objects.filter(verifier=verifier, score__isnull=False, job__links__route=main).order_by("job")
    return own.values_list("job__links__commit__sha", "method", "score", "job__provenance__fingerprint")


def _of_main(benchmark: Benchmark) -> list[Point]:
    """By the method at its top, or without that by its best."""
    moves = [(benchmark.created_at, _first_commit.get(benchmark.id)), *_moves(benchmark.id)]
    rows = _mains_scores(benchmark.id, benchmark.verifier.id)
    latest = {(sha, method): (score, outputs) for sha, method, score, outputs in rows if score is not None}
    better, found = benchmark.spec.verifier.better, dict[str, tuple[float, str]]()
    for key in sorted(latest, key=lambda key: (bool(key[1]), sort_key(latest[key][0], better))):
        found.setdefault(key[0], latest[key])
    return [Point(at, found[sha][0], outputs=found[sha][1]) for at, sha in moves if sha in found]


def _latest(benchmark: Benchmark) -> list[Point]:
    """Newest first, and one more than is drawn. Each check is read once."""
    seen, points = cache.get(key := cache_key("history", benchmark), (0, []))
    if (newest := newest_check(benchmark)) > seen:
        rows = _made_between(benchmark.verifier.id, seen, newest)
        fresh = [
            (at, score, name_of_work(*work), verdict == Verdict.PASSED, outputs)
            for at, score, verdict, outputs, *work in rows
        ]
        points = sorted([*fresh, *points], reverse=True)[: MAX_DOTS + 1]
        cache.set(key, (newest, points), timeout=3600)
    return [Point(*point) for point in points]


@Prepared
def _made_between(verifier: int, after: int, last: int) -> QuerySet[Check, Any]:
    new = attempted(verifier).filter(id__gt=after, id__lte=last, score__isnull=False).order_by(*IN_ORDER).reverse()
    return new.values_list(IN_ORDER[0], "score", "verdict", "job__provenance__fingerprint", *NAMING)[: MAX_DOTS + 1]
