"""A challenge's own page, its final results, its terms, and the link that gives a seat."""

from collections.abc import Callable

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from shoal.apps.accounts import invitations
from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import digest_of
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy, roster, teams, terms
from shoal.board import standings
from shoal.board.challenge.entries import entrants, rule_without_a_seat
from shoal.board.challenge.results import Line, results
from shoal.core.errors import NotAllowed
from shoal.flow.picking import pick
from shoal.http import lookups
from shoal.http.links import absolute
from shoal.web import errors
from shoal.web.forms.actions import Shown, act, field, whole
from shoal.web.pages import api_path, benchmark_page, page, viewer
from shoal.web.paging import page_of
from shoal.web.text import figures
from shoal.web.text.spreadsheets import spreadsheet

_OFFERED = 100


def challenge(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark, account = lookups.benchmark(slug), viewer(request)

    def form_team(actor: Account) -> None:
        teams.form(actor=actor, benchmark=benchmark, name=field(request, "name"))

    def choose(actor: Account) -> None:
        number = whole(request, "route")
        pick(actor=actor, benchmark=benchmark, route=lookups.route(slug, number) if number else None)

    if response := act(
        request,
        team=form_team,
        link=lambda actor: Shown(link=absolute(request, teams.invite(actor=actor, benchmark=benchmark))),
        pick=choose,
    ):
        return response
    context: dict[str, object] = {"has_roster": teams.has_roster(benchmark), "teams": teams.listed(benchmark)[:200]}
    if benchmark.is_closed:
        context["results"] = found = results(benchmark)
        context["page"] = page_of(request, lambda start, stop: found.lines[start:stop])
        context["decimals"] = figures.decimals_for(line.score for line in found.lines)
    if account:
        own = standings.of_routes(benchmark).filter(
            route__author__in=privacy.accounts_of(benchmark.team_of(account.id)),
            is_closed=False,
            head_check__isnull=False,
        )
        entrant = entrants(benchmark, account.id)[0]
        context |= {"own": entrant, "offered": own.order_by("-pushed_at")[:_OFFERED]}
        context["is_entrant"] = bool(entrant.seats) or rule_without_a_seat(benchmark)(account)
        if benchmark.is_maintained_by(account):
            context["seats"] = roster.seats(actor=account, benchmark=benchmark).filter(on_roster=True)
    twin = api_path(benchmark, "results/" if benchmark.is_closed else "teams/")
    return benchmark_page(request, benchmark, "challenges/page.html", context, tab="challenge", json=twin)


@require_safe
def results_csv(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark, reader = lookups.benchmark(slug), privacy.reader()
    if not benchmark.is_closed or not (found := results(benchmark)).is_final:
        return errors.plain(409, "The results are final once the benchmark has closed, and all its jobs are checked.")

    def of_result(name: str) -> Callable[[Line], object]:
        return lambda line: getattr(line.entrant.result, name, None)

    columns: dict[str, Callable[[Line], object]] = {
        "rank": lambda line: line.rank,
        "entrant": lambda line: line.entrant.name,
        "accounts": lambda line: " ".join(each.name for each in line.entrant.people),
        "score": lambda line: line.score,
        "part": lambda line: found.part,
        "tied_with_first": lambda line: line.tied_with_first,
        "tied_with_previous": lambda line: line.tied_with_previous,
        "open_score": of_result("score"),
        "basis": lambda line: line.entrant.basis,
        **{name: of_result(name) for name in ("verdict", "route", "branch", "commit", "check", "uploaded")},
        "same_outputs_as": lambda line: line.same_outputs_as,
    }
    if reader and benchmark.is_maintained_by(reader):
        columns["names"] = lambda line: "; ".join(filter(None, (seat.name for seat in line.entrant.seats)))
        columns["emails"] = lambda line: "; ".join(filter(None, (seat.email for seat in line.entrant.seats)))
    rows = ([column(line) for column in columns.values()] for line in found.lines)
    response = spreadsheet(f"{slug}-results.csv", [list(columns), *rows])
    response["Cache-Control"] = "private, no-cache"
    return response


def terms_page(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    if response := act(
        request, accept=lambda actor: terms.accept(actor=actor, benchmark=benchmark, read=field(request, "digest"))
    ):
        return response
    context = {"digest": terms.digest(benchmark), "accepted": terms.has_accepted(viewer(request), benchmark)}
    return benchmark_page(
        request, benchmark, "challenges/terms.html", context, tab="", json=api_path(benchmark, "terms/")
    )


def seat(request: HttpRequest, secret: str) -> HttpResponse:
    def take(actor: Account) -> Benchmark:
        benchmark = teams.take_seat(actor=actor, secret=secret)
        messages.success(request, "You have your place. To push with git, make a token under Settings.")
        return benchmark

    if response := act(request, take=take):
        return response
    try:
        free = teams.free_seat(secret)
    except NotAllowed as refusal:
        raise PermissionDenied(refusal.detail) from None
    is_invited = invitations.pending().filter(digest=digest_of(secret)).exists()
    return page(request, "challenges/seat.html", {"seat": free, "invitation": is_invited and f"/invitation/{secret}/"})
