from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import Event, EventType
from shoal.apps.benchmarks.services import may_change
from shoal.apps.issues import services
from shoal.apps.issues.models import Issue
from shoal.board import search, standings
from shoal.http import lookups
from shoal.web import timeline
from shoal.web.forms.actions import act, field, fields
from shoal.web.pages import api_path, benchmark_page, filters, live, viewer
from shoal.web.paging import page_of


@live()
def issue_list(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    asked = filters(request, "q", "author") | {"state": "closed" if request.GET.get("state") == "closed" else "open"}
    rows = search.issues(benchmark, **asked).order_by("-number")
    context = {"page": (page := page_of(request, lambda start, stop: rows[start:stop])), "asked": asked}
    twin = api_path(benchmark, "issues/", asked | page.query)
    return benchmark_page(request, benchmark, "issues/list.html", context, tab="issues", json=twin)


@login_required
def new_issue(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)

    def save(actor: Account) -> Issue:
        return services.open_issue(actor=actor, benchmark=benchmark, **fields(request, "title", "body"))

    return act(request, save=save) or benchmark_page(request, benchmark, "issues/form.html", {}, tab="issues", json="")


@live()
def issue_detail(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    issue = lookups.issue(slug, number)
    benchmark = issue.benchmark
    if response := act(
        request,
        comment=lambda actor: services.comment(actor=actor, issue=issue, body=field(request, "body")),
        claim=lambda actor: services.claim(actor=actor, issue=issue),
        release=lambda actor: services.release(actor=actor, issue=issue),
        close=lambda actor: services.close(actor=actor, issue=issue, remark=field(request, "body")),
        reopen=lambda actor: services.reopen(actor=actor, issue=issue, remark=field(request, "body")),
    ):
        return response
    events = Event.objects.filter(benchmark_id=benchmark.id, issue=number).exclude(type=EventType.ISSUE_OPENED)
    context = {
        "issue": issue,
        "page": timeline.latest(request, benchmark, events, issue.comments.all()),
        "routes": standings.of_routes(benchmark).filter(route__issue=issue).order_by("-route")[:20],
        "may_change": may_change(viewer(request), issue.author, benchmark),
        "may_release": issue.holder and may_change(viewer(request), issue.holder, benchmark),
    }
    twin = api_path(benchmark, f"issues/{number}/")
    return benchmark_page(request, benchmark, "issues/detail.html", context, tab="issues", json=twin)
