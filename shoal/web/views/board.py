"""Issues and routes as cards, and the plain lists behind each column."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.http import urlencode

from shoal.board import search
from shoal.board.models import Stage
from shoal.http import lookups
from shoal.web.pages import api_path, benchmark_page, filters, live
from shoal.web.paging import page_of

_CARDS = 20

_NEXT_STEPS = {
    Stage.EXPLORING: "Routes that have not passed yet land here. Push a branch to start one.",
    Stage.COMPUTING: "Nothing is running. Each push starts a job.",
    Stage.VERIFIED: "Meet the required criteria, and a route waits here for a maintainer.",
    Stage.ADOPTED: "A maintainer merges a verified route from its page.",
}


@dataclass(frozen=True)
class Column:
    title: str
    cards: list[Any]
    count: int
    everything: str
    next_step: str


@live()
def board(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark, asked = lookups.benchmark(slug), filters(request, "q", "author")
    issues = search.issues(benchmark, state="open", **asked).order_by("-number")
    routes = search.routes(benchmark, **asked)
    routes = routes.filter(is_closed=False).order_by("-pushed_at")
    context = {
        "issues": _column("Open issues", issues, f"issues/?{urlencode(asked)}", "Open an issue for the next step."),
        "columns": [
            _column(stage.label, routes.filter(stage=stage), f"routes/?{urlencode(asked | {'stage': stage})}", step)
            for stage, step in _NEXT_STEPS.items()
        ],
        "asked": asked,
    }
    twin = api_path(benchmark, "routes/", asked | {"closed": "0"})
    return benchmark_page(request, benchmark, "benchmark/board.html", context, tab="board", json=twin)


def _column(title: str, rows: QuerySet[Any], everything: str, next_step: str) -> Column:
    cards = list(rows[:_CARDS])
    return Column(title, cards, rows.count() if len(cards) == _CARDS else len(cards), everything, next_step)


@live()
def routes(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark, asked = lookups.benchmark(slug), filters(request, "q", "author")
    if request.GET.get("stage") in Stage.values:
        asked["stage"] = request.GET["stage"]
    rows = search.routes(benchmark, **asked).order_by("-route")
    if request.GET.get("passing") in ("1", "true"):
        rows, asked["passing"] = rows.filter(passing=True), "1"
    if request.GET.get("proposed") in ("1", "true"):
        rows, asked["proposed"] = search.proposed(rows), "1"
    page = page_of(request, lambda start, stop: rows[start:stop])
    shown = benchmark.standings.filter(route__in=[standing.route_id for standing in page.items])
    proposed = set(search.proposed(shown).values_list("route", flat=True))
    twin = api_path(benchmark, "routes/", asked | page.query)
    context = {"page": page, "asked": asked, "stages": Stage, "proposed": proposed}
    return benchmark_page(request, benchmark, "routes/list.html", context, tab="routes", json=twin)
