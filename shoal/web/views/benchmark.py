"""A benchmark's overview, its activity, and how to join it."""

import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from shoal.apps.activity.models import Event
from shoal.board import leaderboard, now, progress, search, standings
from shoal.board.against_main import Yardstick
from shoal.board.audits import audited
from shoal.board.lead import leading
from shoal.board.ranking import ranking_of
from shoal.http import lookups
from shoal.http.links import absolute, clone_url
from shoal.web import timeline
from shoal.web.charts import geometry
from shoal.web.pages import api_path, benchmark_page, live
from shoal.web.paging import page_of
from shoal.web.text import figures

_SHOWN = 5


@live()
def overview(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    (at_work, more_at_work), yardstick = now.at_work(benchmark, _SHOWN), Yardstick(benchmark)
    ranking = ranking_of(benchmark)
    first_routes = ranking.routes(1 if benchmark.spec.verifier.score else _SHOWN)
    rows, reference = standings.of_entries(benchmark, first_routes), leaderboard.best_reference(benchmark)
    scores = [*(each.score for each in first_routes), *(each.score for each in (yardstick.main, reference) if each)]
    context = {
        "at_work": at_work,
        "more_at_work": more_at_work,
        "presence": geometry.presence_chart(now.slots(benchmark)),
        "issues": search.issues(benchmark, state="open").order_by("-number")[:_SHOWN],
        "stages": standings.stages(benchmark),
        "milestones": progress.milestones(yardstick),
        "main": yardstick.standing,
        "lead": leading(benchmark, ranking),
        "first_routes": [rows[each.route] for each in first_routes],
        "reference": reference,
        "audited": audited(benchmark),
        "decimals": figures.decimals_for(scores),
    }
    return benchmark_page(
        request, benchmark, "benchmark/overview.html", context, tab="overview", json=api_path(benchmark)
    )


@live()
def activity(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    events = Event.objects.filter(benchmark_id=benchmark.id).order_by("-id")
    context = {"page": (page := page_of(request, lambda start, stop: timeline.entries(events[start:stop])))}
    twin = f"{benchmark.get_absolute_url()}activity.json?after={page.items[-1].event.id - 1}&limit={len(page.items)}"
    return benchmark_page(request, benchmark, "benchmark/activity.html", context, tab="activity", json=twin)


def join(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    guide = absolute(request, f"{benchmark.get_absolute_url()}agent.md")
    if settings.REQUIRE_LOGIN:
        guide += ' (with curl -H "Authorization: Bearer $SHOAL_TOKEN")'
    branch = f"idea-{secrets.token_hex(3)}"  # Branches are shared, so no two readers may be given one name.
    context = {
        "prompt": f"Read {guide} and follow it to make progress on the benchmark. Your token is in $SHOAL_TOKEN.",
        "clone": f"git clone {clone_url(request, benchmark)}\ncd {slug}\ngit switch -c {branch}",
        "join": f"shoal join {absolute(request, benchmark.get_absolute_url())}",
        "push": 'git add --all\ngit commit -m "Try my idea"\ngit push origin HEAD',
        "page": (page := page_of(request, lambda start, stop: benchmark.verifier.public_files()[start:stop])),
    }
    return benchmark_page(
        request, benchmark, "benchmark/join.html", context, tab="", json=api_path(benchmark, "data/", page.query)
    )
