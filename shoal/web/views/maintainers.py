from django.http import HttpRequest, HttpResponse

from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import find_account
from shoal.apps.benchmarks import services
from shoal.apps.releases import services as releases
from shoal.board import confirmations
from shoal.flow import sealing
from shoal.http import lookups
from shoal.http.links import absolute
from shoal.web.charts.calibration import arm_chart
from shoal.web.forms.actions import Question, act, ask, field, whole, would_work
from shoal.web.pages import api_path, benchmark_page, viewer


def maintainers(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark, account = lookups.benchmark(slug), viewer(request)

    def named() -> Account:
        return find_account(field(request, "name"))

    def before_removing() -> Question:
        name = find_account(request.GET.get("name", "")).name
        consequence = f"Only maintainers and admins can publish {slug}, adopt its routes and read what it hides."
        return Question(f"Remove {name} as a maintainer", consequence, {"name": name})

    def before_releasing() -> Question:
        consequence = (
            "Anyone who can read this site can then download all of evaluator/, the scorer included, and read the "
            "verifier's settings. That cannot be taken back, and the benchmark cannot be opened again with this key."
        )
        return Question(f"Release the answer key of {slug}", consequence, {"version": benchmark.verifier.version})

    if response := act(
        request,
        add=lambda actor: services.add_maintainer(actor=actor, benchmark=benchmark, account=named()),
        remove=lambda actor: services.remove_maintainer(actor=actor, benchmark=benchmark, account=named()),
        close=lambda actor: services.set_closed(actor=actor, benchmark=benchmark, closed=True),
        reopen=lambda actor: services.set_closed(actor=actor, benchmark=benchmark, closed=False),
        release=lambda actor: releases.release_key(actor=actor, benchmark=benchmark, version=whole(request, "version")),
        seal=lambda actor: sealing.seal(actor=actor, benchmark=benchmark),
    ):
        return response
    url = absolute(request, benchmark.get_absolute_url())
    context: dict[str, object] = {
        "members": benchmark.maintainers.filter(is_hidden=False).order_by("name"),
        "versions": benchmark.verifiers.select_related("published_by").order_by("-version"),
        "budgets": confirmations.budgets(benchmark),
        "key_release": releases.release_of(benchmark),
        "snapshot_command": f"shoal snapshot {url} --to {slug}-snapshot",
        "badge_markdown": f"[![{slug}]({url}badge.svg)]({url}leaderboard/)",
    }
    if account and benchmark.is_maintained_by(account):
        if question := ask(request, remove=before_removing, release=before_releasing):
            return question
        context["may_release"] = would_work(request, releases.require_releasable, benchmark)
        context["may_reopen"] = would_work(request, lambda actor: services.require_unreleased_key(benchmark))
        context["may_seal"] = sealing.may_be_sealed(benchmark)
        context["card"] = services.read_card(actor=account, benchmark=benchmark)
        if calibration := services.read_calibration(actor=account, benchmark=benchmark):
            context["calibration"] = calibration
            context["arm_charts"] = [arm_chart(calibration, finding) for finding in calibration.findings]
    twin = api_path(benchmark, "verifiers/")
    return benchmark_page(request, benchmark, "benchmark/maintainers.html", context, tab="maintainers", json=twin)
