from django.http import HttpRequest, HttpResponse

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.services import may_change
from shoal.apps.notes import services
from shoal.apps.notes.models import Outcome
from shoal.apps.search.models import Kind
from shoal.board import finding
from shoal.http import lookups
from shoal.web.forms.actions import Question, act, ask, field, whole
from shoal.web.pages import api_path, benchmark_page, filters, live, viewer
from shoal.web.paging import page_of


@live()
def note_list(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark, asked = lookups.benchmark(slug), filters(request, "q", "author")
    if request.GET.get("outcome") in Outcome.values:
        asked["outcome"] = request.GET["outcome"]

    def add(actor: Account) -> None:
        services.add_note(
            actor=actor, benchmark=benchmark, body=field(request, "body"), outcome=field(request, "outcome")
        )

    if response := act(request, add=add):
        return response
    rows = finding.notes_of(benchmark, **asked).order_by("-id")
    page = page_of(request, lambda start, stop: rows[start:stop], size=25)
    twin = api_path(benchmark, "notes/", asked | page.query)
    return benchmark_page(request, benchmark, "notes/list.html", {"page": page, "asked": asked}, tab="notes", json=twin)


def note_detail(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    note = lookups.note(slug, number)
    benchmark = note.benchmark
    question = Question(f"Withdraw note {note.id}", "Its text is erased for good.", {}, quoted=note.body)
    if response := ask(request, withdraw=lambda: question) or act(
        request, withdraw=lambda actor: services.withdraw(actor=actor, note=note)
    ):
        return response
    context = {
        "note": note,
        "may_withdraw": not note.withdrawn_at and may_change(viewer(request), note.author, benchmark),
    }
    twin = api_path(benchmark, f"notes/{number}/")
    return benchmark_page(request, benchmark, "notes/detail.html", context, tab="notes", json=twin)


def search(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark, asked = lookups.benchmark(slug), filters(request, "q")
    if request.GET.get("kind") in Kind.values:
        asked["kind"] = request.GET["kind"]
    before = whole(request, "before")
    found = finding.find(benchmark, asked.get("q", ""), kind=asked.get("kind", ""), before=before or finding.NEWEST)
    twin = api_path(benchmark, "search/", asked | ({"before": str(before)} if before else {}))
    context = {"found": found, "asked": asked, "kinds": Kind.values}
    return benchmark_page(request, benchmark, "notes/search.html", context, tab="", json=twin)
