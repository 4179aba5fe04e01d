"""Is a win real? Two routes side by side, and what the sealed part says in the end."""

from dataclasses import dataclass
from itertools import islice

from django.http import HttpRequest, HttpResponse

from shoal.apps.checks.models import Verdict
from shoal.board import standings
from shoal.board.comparisons import Difference, side_by_side
from shoal.board.final import Final, final
from shoal.board.ranking import ranking_of
from shoal.core.errors import Conflict
from shoal.http import lookups
from shoal.web.charts.geometry import Mark, percent, round_levels
from shoal.web.pages import api_path, benchmark_page, live
from shoal.web.paging import page_of
from shoal.web.text import figures

_OFFERED = 100


@dataclass(frozen=True)
class Steps:
    dots: list[Mark]
    lines: list[Mark]
    levels: list[Mark]


@live()
def compare(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    best = list(islice(standings.seen_among(benchmark, ranking_of(benchmark)), _OFFERED))
    rows = standings.of_entries(benchmark, best)
    offered = [rows[each.route] for each in best]
    if not benchmark.spec.verifier.score:  # Those that failed a gate are not on its board, but have figures.
        failed = standings.of_routes(benchmark).filter(head_check__verdict=Verdict.FAILED, is_closed=False)
        offered += failed.order_by("-pushed_at")[:_OFFERED]
    a, b = lookups.pair(benchmark, request.GET.get("a", ""), request.GET.get("b", ""))
    sides = {"a": str(a.route.number), "b": str(b.route.number)}
    context: dict[str, object] = {
        "a": a,
        "b": b,
        "sides": [("a", a), ("b", b)],
        "offered": list(dict.fromkeys([standings.of_main(benchmark), *offered, a, b])),
    }
    try:
        if a == b:
            raise Conflict("Pick two different routes." if offered[1:] else "There is nothing to compare yet.")
        found = side_by_side(benchmark, a, b)
        context |= {"found": found, "lines": [(each, _span(each)) for each in found.differences]}
    except Conflict as conflict:
        context["problem"] = conflict.detail
    twin = api_path(benchmark, "compare/", sides)
    return benchmark_page(request, benchmark, "benchmark/compare.html", context, tab="leaderboard", json=twin)


def _span(difference: Difference) -> tuple[str, ...]:
    """Where the interval starts, its estimate lies, and it ends, with zero in the middle."""
    if difference.low is None or difference.high is None:
        return ()
    ends = (difference.low, difference.delta, difference.high)
    return tuple(percent(0.5 + end / (max(map(abs, ends)) or 1) / 2.1) for end in ends)


@live()
def sealed(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.sealed_benchmark(slug)
    context: dict[str, object] = {}
    if benchmark.is_closed:
        found = final(benchmark)
        page = page_of(request, lambda start, stop: found.results[start:stop])
        decimals = max(3, figures.decimals_for(each.sealed_score for each in page.items))
        context = {"final": found, "page": page, "chart": _steps(found), "decimals": decimals}
    twin = api_path(benchmark, "sealed/")
    return benchmark_page(request, benchmark, "benchmark/sealed.html", context, tab="leaderboard", json=twin)


def _steps(found: Final) -> Steps | None:
    """Each record's two scores, which stand until the next record."""
    if len(found.records) < 2:
        return None
    series = {
        "open": [each.open_score for each in found.records],
        "sealed": [each.sealed_score for each in found.records],
    }
    levels = round_levels(min(map(min, series.values())), max(map(max, series.values())))
    places = [*(percent((each.attempt - 1) / found.attempts) for each in found.records), "100%"]

    def y(score: float) -> str:
        return percent((levels[-1] - score) / (levels[-1] - levels[0]))

    dots, lines = [], []
    for kind, scores in series.items():
        for record, x, end, score, following in zip(
            found.records, places, places[1:], scores, [*scores[1:], scores[-1]], strict=False
        ):
            dots.append(Mark(x, y(score), f"{record.name}, {kind} part: {score:.6g}", kind))
            lines += [Mark(x, y(score), "", kind, end, y(score)), Mark(end, y(score), "", kind, end, y(following))]
    return Steps(dots, lines, [Mark(y=y(level), label=f"{level:.9g}".replace("-", "−")) for level in levels])
