"""Keeping standings true, and counting them."""

from dataclasses import dataclass

from django.db.models import Max, QuerySet

from shoal.benchmarks.models import Benchmark
from shoal.board.models import Stage, Standing
from shoal.checks import fingerprints
from shoal.checks.models import Check, Fingerprint
from shoal.jobs.models import Job
from shoal.leases import State
from shoal.routes.models import MAIN_NUMBER, Route
from verifiers.ranking import sort_key

# What every list shows. Whole rows have three times the columns, which would take most of a page's time to load.
_SHOWN = (
    *("benchmark", "stage", "is_main", "passing", "sort_key", "same_as"),
    *(
        f"route__{name}"
        for name in ("benchmark", "number", "branch", "state", "conflicts", "disqualified", "pushed_at")
    ),
    *("route__head__sha", "route__head__subject", "route__author__name", "route__author__owner", "job__state"),
    *(f"head_check__{name}" for name in ("benchmark", "verifier", "verdict", "score", "uploaded")),
)
# What a ranking adds. `results.filled` gives the checks their figures.
RESULT = (
    "route__author__owner__name",
    *(f"head_check__{name}" for name in ("sandboxed", "flags", "created_at")),
)
ORDER = ("sort_key", "same_as", "route")


@dataclass(frozen=True)
class Stages:
    """A funnel: an adopted route still counts among `routes`, and among `passing` while its check passes."""

    routes: int
    jobs: int
    passing: int
    adopted: int


def write(route: Route, job: Job | None, check: Check | None, first: Fingerprint | None) -> None:
    """`first` has the earliest outputs that equal the job's."""
    benchmark = route.benchmark
    ranks = check is not None and route.state != Route.State.CLOSED and not route.disqualified
    credited = fingerprints.credited(route, first) if check else None
    key = sort_key(check.score, benchmark.spec.verifier.better) if ranks and check else None
    if key is not None and check and first and credited and first.job_id != check.job_id:
        # The same values, saved with other rounding, must not come before their original.
        scores = Check.objects.filter(job=first.job_id, verifier=check.verifier_id).values_list("score", flat=True)
        key = max([key, *(k for score in scores if (k := sort_key(score, benchmark.spec.verifier.better)) is not None)])
    Standing(
        route=route,
        benchmark=benchmark,
        verifier=benchmark.verifier,
        stage=_stage(route, job, check),
        job=job,
        head_check=check,
        is_main=route.is_main,
        is_closed=route.state == Route.State.CLOSED,
        is_hidden=route.is_hidden,
        pushed_at=route.pushed_at,
        passing=bool(ranks and check and check.passed),
        sort_key=key,
        same_as=credited.number if credited else 0,
    ).save()


def _stage(route: Route, job: Job | None, check: Check | None) -> Stage:
    if route.state == Route.State.ADOPTED:
        return Stage.ADOPTED
    if not route.is_open or route.disqualified or job is None or job.state == State.FAILED:
        return Stage.EXPLORING
    if check is None:
        return Stage.COMPUTING
    return Stage.VERIFIED if check.passed else Stage.EXPLORING


def outdate(benchmark: Benchmark) -> None:
    """Forget the previous verifier's verdicts at once, so that two versions never share a ranking."""
    benchmark.standings.filter(stage=Stage.VERIFIED).update(stage=Stage.COMPUTING)
    benchmark.standings.update(verifier=None, head_check=None, passing=False, sort_key=None, same_as=0)


def listed(benchmark: Benchmark, *also: str) -> QuerySet[Standing]:
    """Standings, main's among them, with what every list shows and the fields in `also`."""
    fields = (*_SHOWN, *also)
    return benchmark.standings.select_related(*{name.rpartition("__")[0] for name in fields} - {""}).only(*fields)


def whole(rows: QuerySet[Standing]) -> QuerySet[Standing]:
    return rows.defer(None).select_related("route__author__owner", "route__issue", "route__started_from")


def ranked(benchmark: Benchmark, *also: str) -> QuerySet[Standing]:
    """Best first. On a tie the older route comes first, and main is the oldest; one that repeats outputs comes last."""
    return listed(benchmark, *RESULT, *also).filter(sort_key__isnull=False).order_by(*ORDER)


def of_routes(benchmark: Benchmark, *also: str) -> QuerySet[Standing]:
    return listed(benchmark, *also).filter(is_main=False, is_hidden=False)


def with_results(benchmark: Benchmark) -> QuerySet[Standing]:
    """Routes that have a place, best first; or where there is no score, those that pass."""
    if benchmark.spec.verifier.score:
        return ranked(benchmark).filter(is_main=False, same_as=0)
    return of_routes(benchmark, *RESULT).filter(passing=True, same_as=0).order_by("head_check")


def of_main(benchmark: Benchmark) -> Standing:
    return listed(benchmark, *RESULT, "head_check__document").get(route__benchmark=benchmark, route__number=MAIN_NUMBER)


def barred(benchmark: Benchmark) -> tuple[int, ...]:
    """The disqualified routes' ids."""
    return tuple(benchmark.routes.disqualified().order_by("id").values_list("id", flat=True))


def stages(benchmark: Benchmark) -> Stages:
    routes = benchmark.standings.filter(is_main=False)
    passing, adopted = routes.filter(passing=True), routes.filter(stage=Stage.ADOPTED)
    return Stages(route_count(benchmark), benchmark.jobs.count(), passing.count(), adopted.count())


def route_count(benchmark: Benchmark) -> int:
    """Routes are numbered from 1, and never deleted."""
    return int(benchmark.routes.aggregate(last=Max("number"))["last"])
