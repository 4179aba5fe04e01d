"""Keeping standings true, and counting them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from django.db.models import Exists, Min, OuterRef, QuerySet, Subquery

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges.privacy import seen_routes
from shoal.apps.checks import provenance
from shoal.apps.checks.models import Check, Provenance, Scoring, Verdict
from shoal.apps.confirmations import answers
from shoal.apps.jobs.models import ASIDE, Job, Priority
from shoal.apps.routes.models import Commit, Route
from shoal.board.confirmations import in_words
from shoal.board.counts import count_of
from shoal.board.models import HeldMethod, Stage, Standing
from shoal.database.prepared import Prepared
from shoal.recovery.leases import LIVE, State
from verifiers.ranking import MAIN, Entry, Ranking, sort_key

# What every list shows. Whole rows have three times the columns, which would take most of a page's time to load.
_SHOWN = (
    *("benchmark", "stage", "is_main", "passing", "sort_key", "same_as", "since", "after_reveal"),
    *("holds_disqualified", "confirmation", "method"),
    *(
        f"route__{name}"
        for name in ("benchmark", "number", "branch", "state", "conflicts", "disqualified", "pushed_at")
    ),
    *("route__head__sha", "route__head__subject", "route__author__name", "route__author__owner", "job__state"),
    *(f"head_check__{name}" for name in ("benchmark", "verifier", "verdict", "score", "uploaded", "tries", "method")),
)
# What a ranking adds. `results.filled` gives the checks their figures.
RESULT = (
    "route__author__owner__name",
    *(f"head_check__{name}" for name in ("sandboxed", "flags", "created_at")),
)


@dataclass(frozen=True)
class Stages:
    """A funnel: an adopted route still counts among `routes`, and among `passing` while its check passes."""

    routes: int
    jobs: int
    passing: int
    adopted: int


def write(route: Route, method: str, job: Job | None, check: Check | None, first: Provenance | None) -> None:
    """`first` has the earliest outputs that equal the job's."""
    benchmark = route.benchmark
    ranks = check is not None and route.state != Route.State.CLOSED and not route.disqualified
    credited = provenance.credited(route, first) if check else None
    since = _since(route, check, first) if check and check.verdict in (Verdict.PASSED, Verdict.FAILED) else None
    asked = None
    if check and since and benchmark.verifier.is_sealed:
        # Outputs that only a hidden account made have no `first`.
        asked = answers.shown_for(check, (first or check.job.provenance).fingerprint)
    is_new = not hasattr(route, "standing")
    Standing(
        route=route,
        benchmark=benchmark,
        verifier=benchmark.verifier,
        stage=_stage(route, job, check),
        job=job,
        head_check=check,
        method=method,
        is_main=route.is_main,
        is_closed=route.state == Route.State.CLOSED,
        is_hidden=route.is_hidden,
        pushed_at=route.pushed_at,
        passing=bool(ranks and check and check.passed),
        sort_key=sort_key(check.score, benchmark.spec.verifier.better) if ranks and check else None,
        same_as=credited.number if credited else 0,
        holds_disqualified=bool(route.is_main and check and first and first.route.disqualified),
        since=since,
        confirmation_note=in_words(asked) if asked else "",
        confirmation=asked.answer if asked else "",
        after_reveal=benchmark.is_after_reveal(since),
        revision=(_latest_revision.first(benchmark.id) or 0) + 1,
    ).save(force_insert=is_new)


@Prepared
def _latest_revision(benchmark: int) -> QuerySet[Standing, int]:
    return Standing.objects.filter(benchmark=benchmark).order_by("-revision").values_list("revision", flat=True)[:1]


def write_held(main: Route, results: Iterable[tuple[Commit, Job | None, Check | None]]) -> HeldMethod | None:
    """Return the one that main stands on."""
    benchmark, rows = main.benchmark, []
    for commit, job, check in results:
        key = sort_key(check.score, benchmark.spec.verifier.better) if check else None
        facts = {"commit": commit, "stage": _stage(main, job, check), "job": job, "head_check": check, "sort_key": key}
        rows.append(HeldMethod(benchmark=benchmark, method=commit.method, **facts))
    benchmark.held_methods.all().delete()
    HeldMethod.objects.bulk_create(rows)
    return min(rows, key=lambda row: (bool(row.method), *order_of(row)), default=None)


def order_of(row: HeldMethod | Standing) -> tuple[bool, float, bool]:
    """The best first. In a gate, those that pass."""
    return row.sort_key is None, row.sort_key or 0, row.stage != Stage.VERIFIED


def _since(route: Route, check: Check, first: Provenance | None) -> datetime:
    made = Provenance.objects.filter(job=check.job_id)
    if check.passed and not route.benchmark.spec.verifier.score and not route.is_main:
        passes = Check.objects.filter(verifier=check.verifier_id, verdict=Verdict.PASSED, job__links__route=route)
        made = Provenance.objects.filter(job__in=passes.values("job"))
    elif first and first.job_id == check.job_id:
        return first.since
    times = [made.aggregate(at=Min("since", default=check.created_at))["at"]]
    if first and (route.is_main or not (first.route.is_main or provenance.credited(route, first))):
        times.append(first.since)
    return min(times)  # type: ignore[no-any-return]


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
    benchmark.held_methods.update(stage=Stage.COMPUTING, head_check=None, sort_key=None)
    benchmark.standings.filter(stage=Stage.VERIFIED).update(stage=Stage.COMPUTING)
    benchmark.standings.update(
        verifier=None,
        head_check=None,
        passing=False,
        sort_key=None,
        same_as=0,
        since=None,
        confirmation="",
        confirmation_note="",
    )


def listed(benchmark: Benchmark, *also: str) -> QuerySet[Standing]:
    """Standings, main's among them, with what every list shows and the fields in `also`."""
    return _with(benchmark.standings.all(), (*_SHOWN, *also))


def _with(rows: QuerySet[Standing], fields: Collection[str]) -> QuerySet[Standing]:
    return rows.select_related(*{name.rpartition("__")[0] for name in fields} - {""}).only(*fields)


def of_numbers(benchmark: Benchmark, numbers: Collection[int], *also: str) -> dict[int, Standing]:
    """Those of `listed` whose routes have these numbers."""
    rows = _numbered(also)(benchmark.id, numbers) if numbers else []
    for row in rows:
        row.benchmark = benchmark
    return {row.route.number: row for row in rows}


def in_order(benchmark: Benchmark, rows: QuerySet[Standing]) -> list[Standing]:
    """Those rows, as `listed` gives them. Two queries, since a wide one is slow to build."""
    found = of_numbers(benchmark, numbers := list(rows.values_list("route__number", flat=True)))
    return [found[number] for number in numbers]


@cache
def _numbered(also: tuple[str, ...]) -> Callable[[int, Collection[int]], list[Standing]]:
    def rows(benchmark: int, numbers: Collection[int]) -> QuerySet[Standing]:
        wanted = Standing.objects.filter(route__benchmark=benchmark, route__number__in=numbers)
        return _with(wanted, (*_SHOWN, *also))

    return Prepared(rows)


def whole(rows: QuerySet[Standing]) -> QuerySet[Standing]:
    return rows.defer(None).select_related(
        "route__author__owner", "route__issue", "route__started_from", "route__stands_as"
    )


def of_routes(benchmark: Benchmark, *also: str) -> QuerySet[Standing]:
    """Those that the present viewer may see."""
    return listed(benchmark, *also).filter(seen_routes(benchmark.id, "route"), is_main=False, is_hidden=False)


def seen_among(benchmark: Benchmark, ranking: Ranking) -> Iterable[Entry]:
    if not (seen := seen_routes(benchmark.id)):
        return ranking
    return ranking.among(benchmark.routes.filter(seen).values_list("number", flat=True))


def of_entries(benchmark: Benchmark, entries: Iterable[Entry | None], *also: str) -> dict[int, Standing]:
    """By route number, the rows that the ranking's entries stand for, with what a ranking shows."""
    return of_numbers(benchmark, [entry.route for entry in entries if entry], *RESULT, *also)


def of_main(benchmark: Benchmark) -> Standing:
    return of_numbers(benchmark, [MAIN], *RESULT, "head_check__document", "route__head__methods")[MAIN]


def barred(benchmark: Benchmark) -> tuple[tuple[int, int], ...]:
    """The disqualified routes' ids, each with that of the route that stands for it, or 0."""
    return tuple((route, heir or 0) for route, heir in sorted(_barred(benchmark.id)))


@Prepared
def _barred(benchmark: int) -> QuerySet[Route, tuple[int, int | None]]:
    return Route.objects.disqualified().filter(benchmark=benchmark).values_list("id", "stands_as")


def awaiting_verdicts(benchmark: Benchmark) -> bool:
    """Whether any result is still to come under the current verifier, be it a past one's."""
    return any(_awaited(benchmark.id, benchmark.verifier.id)[0])


@Prepared
def _awaited(benchmark: int, verifier: int) -> QuerySet[Benchmark, tuple[bool, ...]]:
    jobs = _live(Job).filter(benchmark=benchmark).exclude(origin__in=ASIDE)
    scorings = _live(Scoring).filter(verifier=verifier).exclude(job__origin__in=ASIDE)
    return _whether(benchmark, jobs, scorings)


def awaiting_rechecks(benchmark: Benchmark) -> bool:
    """Whether anything from before the current verifier is still to be run or checked."""
    return any(_rechecks(benchmark.id, benchmark.verifier.id, benchmark.verifier.created_at)[0])


@Prepared
def _rechecks(benchmark: int, verifier: int, since: datetime) -> QuerySet[Benchmark, tuple[bool, ...]]:
    earlier = Standing.objects.filter(job=OuterRef("id"), pushed_at__lt=since)
    jobs = _live(Job).filter(Exists(earlier), benchmark=benchmark)
    return _whether(benchmark, jobs, _live(Scoring).filter(verifier=verifier, priority__gt=Priority.FRESH))


def _live(model: type[Job | Scoring]) -> QuerySet[Any]:
    """Asked for the state together with anything else, SQLite expects to meet one at once, and reads every row."""
    return model.objects.filter(id__in=model.objects.filter(state__in=LIVE).values("id"))


def _whether(benchmark: int, *others: QuerySet[Any]) -> QuerySet[Benchmark, tuple[bool, ...]]:
    """Whether any route has yet to be advanced to the current verifier, and whether there are any of each other."""
    behind = Standing.objects.filter(benchmark=benchmark, verifier=None)
    return Benchmark.objects.filter(id=benchmark).values_list(*map(Exists, (behind, *others)))


def stages(benchmark: Benchmark) -> Stages:
    return Stages(*_stages.get(benchmark.id))


@Prepared
def _stages(benchmark: int) -> QuerySet[Benchmark, tuple[int, int, int, int]]:
    routes = Standing.objects.filter(benchmark=benchmark, is_main=False)
    counted = Job.objects.filter(benchmark=benchmark), routes.filter(passing=True), routes.filter(stage=Stage.ADOPTED)
    return Benchmark.objects.filter(id=benchmark).values_list(
        route_count(benchmark), *(Subquery(count_of(each)) for each in counted)
    )


def computing(benchmark: Benchmark) -> int:
    """How many routes are being run or checked."""
    return _computing.get(benchmark.id)


@Prepared
def _computing(benchmark: int) -> QuerySet[Any, int]:
    return count_of(Standing.objects.filter(benchmark=benchmark, stage=Stage.COMPUTING, is_main=False))


def route_count(benchmark: int) -> Subquery:
    """Routes are numbered from 1, and never deleted."""
    return Subquery(Route.objects.filter(benchmark=benchmark).order_by("-number").values("number")[:1])
