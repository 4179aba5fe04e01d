"""One route, or main."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import Event, EventType
from shoal.apps.adoptions import services as adoptions
from shoal.apps.adoptions.models import Adoption, PullRequest, PullRequestComment
from shoal.apps.benchmarks.services import may_change
from shoal.apps.checks.models import Check
from shoal.apps.jobs import queue
from shoal.apps.jobs.models import Job, Origin
from shoal.apps.routes.models import Route, main_of
from shoal.board import methods
from shoal.board.against_main import Yardstick
from shoal.board.confirmations import said_of
from shoal.composition.reading import lost_regimes
from shoal.core.errors import Refusal
from shoal.flow import adoptable, merges
from shoal.flow.disqualifying import disqualify, reinstate
from shoal.flow.running import require_runnable, run_head
from shoal.git import history
from shoal.http import lookups
from shoal.web import timeline
from shoal.web.forms.actions import act, field, fields, whole, would_work
from shoal.web.pages import api_path, benchmark_page, is_update, live, viewer
from shoal.web.text import diffs
from verifiers.results.compare import Comparison

_SHOWN = 10
# They say nothing that the job's own row does not.
_ROUTINE = (EventType.JOB_QUEUED, EventType.JOB_STARTED)


@dataclass(frozen=True)
class AdoptButton:
    why_off: str = ""
    # Whether the result is known already. It may then be "worse", or lack a confirmation.
    at_once: bool = False
    lacks: str = ""
    # The check that main would have, if it is known, and that against main's.
    result: Check | None = None
    versus: Comparison | None = None

    @property
    def needs_reason(self) -> bool:
        return self.lacks not in ("", "question")


@live()
def main(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    route = main_of(benchmark)
    if response := act(request, run=lambda actor: run_head(actor=actor, route=route)):
        return response
    moves = benchmark.adoptions.select_related("route__author", "commit", "evidence__job", "maintainer").order_by("-id")
    context = {**_results(request, route), "adoptions": moves[:50], "methods": methods.on_main(benchmark)}
    return benchmark_page(
        request, benchmark, "routes/main.html", context, tab="routes", json=api_path(benchmark, "main/")
    )


@live()
def route_detail(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    route = lookups.route(slug, number)
    benchmark, account = route.benchmark, viewer(request)
    if response := act(
        request,
        propose=lambda actor: adoptions.open_pull_request(actor=actor, route=route, **_proposal(request)),
        retract=lambda actor: adoptions.withdraw_pull_request(actor=actor, route=route),
        comment=lambda actor: adoptions.comment(actor=actor, route=route, **fields(request, "body")),
        adopt=lambda actor: merges.adopt(
            actor=actor, route=route, check=whole(request, "check") or None, **fields(request, "head", "reason")
        ),
        run=lambda actor: run_head(actor=actor, route=route),
        disqualify=lambda actor: disqualify(actor=actor, route=route, reason=field(request, "why")),
        reinstate=lambda actor: reinstate(actor=actor, route=route),
        withdraw=lambda actor: merges.withdraw(actor=actor, route=route),
    ):
        return response
    route.refresh_from_db()
    route.benchmark = benchmark
    # An open page keeps the diff that it was loaded with, so its button must keep that commit and upload too.
    reviewed = request.headers.get("Shoal-Reviewed", _under_review(route))
    events = Event.objects.filter(benchmark_id=benchmark.id, route=number).exclude(type__in=_ROUTINE)
    adoption = Adoption.objects.filter(route=route).select_related("base", "commit", "maintainer").first()
    proposal = PullRequest.objects.filter(route=route).select_related("author").first()
    is_proposed = proposal and not proposal.withdrawn_at
    is_proposable = route.is_open and not benchmark.is_closed and not is_proposed
    context = {
        **_results(request, route),
        "reviewed": reviewed,
        "reviewed_head": reviewed.partition("/")[0],
        "lost_regimes": lost_regimes(benchmark, route.standing.head_check),
        "adoption": adoption,
        "merge": (merge := route.merges.select_related("maintainer").order_by("id").last()),
        "is_refused": merge and merge.refusal_holds(main_of(benchmark).head_id),
        "button": _adopt_button(route, account, reviewed),
        "pull_request": proposal,
        "may_edit": proposal and would_work(request, adoptions.require_editable, proposal),
        "may_retract": is_proposed and would_work(request, adoptions.require_withdrawable, route),
        "may_propose": is_proposable and may_change(account, route.author, benchmark),
        "page": timeline.latest(
            request, benchmark, events, PullRequestComment.objects.filter(pull_request__route=route)
        ),
    }
    if not is_update(request):
        base = (adoption.base if adoption else main_of(benchmark).head).sha
        context["commits"] = history.commits(benchmark.repository, route.head.sha, exclude=base, limit=20)
        context["diff"] = diffs.between(benchmark, base, route.head.sha)
    twin = api_path(benchmark, f"routes/{number}/")
    return benchmark_page(request, benchmark, "routes/detail.html", context, tab="routes", json=twin)


def _proposal(request: HttpRequest) -> dict[str, str]:
    """Beside a withdrawn one's comment field, which is `body`, the description has another name."""
    return {"title": field(request, "title"), "body": field(request, "about" if "about" in request.POST else "body")}


def _under_review(route: Route) -> str:
    job = route.standing.job
    return f"{route.head.sha}/{job.id}" if job and job.origin == Origin.UPLOADED else route.head.sha


def _results(request: HttpRequest, route: Route) -> dict[str, object]:
    benchmark, check = route.benchmark, route.standing.head_check
    yardstick = Yardstick(benchmark)
    if check:
        check.benchmark = benchmark
    jobs = Job.objects.filter(links__route=route).distinct().select_related("commit")
    checks = Check.objects.filter(job__links__route=route).distinct().select_related("verifier", "job__commit")
    return {
        "route": route,
        "standing": route.standing,
        "waiting": route.standing.job and queue.waiting(route.standing.job),
        "may_run": would_work(request, require_runnable, route),
        "check": check,
        "result": check and yardstick.result(check),
        "first_route": route.standing.same_as and benchmark.routes.get(number=route.standing.same_as),
        "main_check": check and yardstick.rival(check),
        "is_new_method": check and yardstick.is_new(check),
        "versus": check and yardstick.versus(check),
        "said": check and said_of(check),
        "jobs": jobs.order_by("-id")[:_SHOWN],
        "checks": checks.defer("document", "verifier__document", "verifier__measured_controls").order_by("-id")[
            :_SHOWN
        ],
    }


def _adopt_button(route: Route, account: Account | None, reviewed: str) -> AdoptButton:
    try:
        adoptable.require_adoptable(route)
    except Refusal as refusal:
        return AdoptButton(refusal.detail)
    if account is None or not route.benchmark.is_maintained_by(account):
        advice = "Log in as one to adopt it." if account is None else "Ask for a review in its pull request."
        return AdoptButton(f"The route is ready, but only a maintainer can adopt it. {advice}")
    if reviewed != _under_review(route):
        return AdoptButton("The route has moved since you opened this page. Load it again to review what is new.")
    if (check := adoptable.known_result(route)) is None:
        return AdoptButton()
    yardstick = Yardstick(route.benchmark)
    rival = adoptable.to_beat(route.benchmark, check)
    lacks = "worse" if yardstick.is_worse(check) else adoptable.confirmation_lacking(route.benchmark, check, rival)
    return AdoptButton("", True, lacks, check, yardstick.versus(check) if rival else None)
