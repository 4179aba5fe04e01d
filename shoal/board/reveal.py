"""The board as it stood when the sealed part was revealed. Whatever a route does later may be a choice made with it."""

from collections.abc import Sequence

from shoal.apps.activity.models import Event, EventType
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks import provenance
from shoal.apps.jobs.models import JobLink
from shoal.board.history import counting
from verifiers.ranking import MAIN, Entry

_MOVES = (EventType.ROUTE_PUSHED, EventType.ROUTE_CLOSED)


def entries_at_reveal(benchmark: Benchmark, today: Sequence[Entry]) -> list[Entry]:
    """Under the current verifier, and without what has been disqualified since."""
    later = Event.objects.filter(benchmark_id=benchmark.id, type__in=_MOVES, at__gt=benchmark.revealed_at)
    moved = {route for route in later.values_list("route", flat=True) if route}
    moved |= {each.route for each in today if benchmark.is_after_reveal(each.since)}
    if benchmark.adoptions.filter(created_at__gt=benchmark.revealed_at).exists():
        moved.add(MAIN)
    return [each for each in today if each.route not in moved and not each.disqualified] + _results_of(
        benchmark, _heads(benchmark, moved)
    )


def _heads(benchmark: Benchmark, routes: set[int]) -> dict[int, str | None]:
    """By route, its commit at the reveal. None if its branch had been deleted."""
    earlier = Event.objects.filter(
        benchmark_id=benchmark.id, route__in=routes, type__in=_MOVES, at__lte=benchmark.revealed_at
    )
    heads = {route or 0: data.get("commit") for route, data in earlier.order_by("id").values_list("route", "data")}
    if MAIN in routes:
        last = benchmark.adoptions.filter(created_at__lte=benchmark.revealed_at).order_by("id").last()
        heads[MAIN] = (last.commit if last else benchmark.commits.earliest("id")).sha
    return heads


def _results_of(benchmark: Benchmark, heads: dict[int, str | None]) -> list[Entry]:
    timely = counting(benchmark.verifier.id).filter(
        job__provenance__since__lte=benchmark.revealed_at, score__isnull=False
    )
    links = JobLink.objects.filter(
        route__benchmark=benchmark,
        route__number__in=heads,
        route__disqualified="",
        commit__sha__in=[sha for sha in heads.values() if sha],
        job__in=timely.values("job"),
    )
    last = {
        link.route.number: link
        for link in links.select_related("route__author", "commit", "job__provenance").order_by("job")
        if link.commit.sha == heads[link.route.number]
    }
    checks = {each.job_id: each for each in timely.filter(job__in=[link.job_id for link in last.values()])}
    firsts, found = provenance.firsts(checks), []
    for number, link in last.items():
        check, made = checks[link.job_id], link.job.provenance
        first = firsts.get(link.job_id, made)
        other = provenance.credited(link.route, first)
        since = made.since if other else first.since
        same_as = other.number if other else 0
        found.append(Entry(number, check.id, check.score, check.passed, since, made.fingerprint, same_as))
    return found
