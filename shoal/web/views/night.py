"""What agents did while nobody watched: the digest, and their rounds."""

from django.http import HttpRequest, HttpResponse

from shoal.apps.rounds import services
from shoal.board import search
from shoal.board.digest.whole import digest
from shoal.core.errors import Refusal
from shoal.http import lookups
from shoal.web.forms.actions import Question, act, ask, refuse
from shoal.web.pages import api_path, benchmark_page, filters, viewer
from shoal.web.paging import page_of

_SHOWN_CHARACTERS = 200_000


def digest_page(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark, asked = lookups.benchmark(slug), {"since": "12h", **filters(request, "since", "owner")}
    context: dict[str, object] = {"asked": asked}
    try:
        context["digest"] = digest(benchmark, **asked)
    except Refusal as refusal:
        refuse(request, refusal)
    twin = api_path(benchmark, "digest/", asked)
    return benchmark_page(request, benchmark, "night/digest.html", context, tab="activity", json=twin)


def round_list(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark, asked = lookups.benchmark(slug), filters(request, "author")
    rows = services.listed(benchmark).order_by("-id")
    rows = rows.filter(search.by("agent", asked["author"])) if asked else rows
    page = page_of(request, lambda start, stop: rows[start:stop])
    twin = api_path(benchmark, "rounds/", asked | page.query)
    return benchmark_page(request, benchmark, "night/rounds.html", {"page": page}, tab="activity", json=twin)


def round_detail(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    round, reader = lookups.round(slug, number), viewer(request)
    warning = "Anyone can then read its prompt and output. Secrets that Shoal knew of are removed, but read it first."
    if response := ask(request, publish=lambda: Question("Publish this transcript", warning, {})) or act(
        request,
        publish=lambda actor: services.set_published(actor=actor, round=round, published=True),
        unpublish=lambda actor: services.set_published(actor=actor, round=round, published=False),
    ):
        return response
    context: dict[str, object] = {"round": round, "is_owner": bool(reader and reader.id == round.agent.owner_id)}
    if services.may_read(reader, round):
        read = services.read(reader, round)
        context |= {"read": read, "output": read.transcript[-_SHOWN_CHARACTERS:]}
    twin = api_path(round.benchmark, f"rounds/{number}/")
    return benchmark_page(request, round.benchmark, "night/round.html", context, tab="activity", json=twin)
