"""The Runners page."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.runners import services
from shoal.apps.runners.models import Runner
from shoal.flow import revoking
from shoal.http import lookups
from shoal.http.links import absolute
from shoal.operations.fleet import fleet
from shoal.web.forms.actions import Question, Shown, act, ask, field
from shoal.web.pages import page, viewer


@never_cache
def runners(request: HttpRequest) -> HttpResponse:
    account = viewer(request)

    def named() -> Runner:
        return lookups.runner(field(request, "runner") if request.method == "POST" else request.GET.get("runner", ""))

    def add(actor: Account) -> Shown:
        """`serves` is "own", "site", or "b/" and a slug."""
        serves = field(request, "serves")
        benchmark = lookups.benchmark(serves[2:]) if serves.startswith("b/") else None
        new = services.add(
            actor=actor,
            name=field(request, "name").strip(),
            benchmark=benchmark,
            own=not benchmark and serves != "site",
        )
        command = f"SHOAL_URL={absolute(request, '/').rstrip('/')} SHOAL_TOKEN={new.secret} shoal runner"
        return Shown(runner=new.runner.name, command=command)

    def revoke(actor: Account, *, untrustworthy: bool = False) -> None:
        revoking.revoke(actor=actor, runner=(runner := named()), untrustworthy=untrustworthy)
        messages.success(
            request, f"The runner {runner.name} is revoked{', and its results are withdrawn' * untrustworthy}."
        )

    def before(deed: str, consequence: str) -> Question:
        runner = named()
        return Question(deed.format(runner.name), f"{consequence} This cannot be undone.", {"runner": runner.name})

    done = act(
        request,
        add=add,
        pause=lambda actor: services.set_paused(actor=actor, runner=named(), paused=True),
        resume=lambda actor: services.set_paused(actor=actor, runner=named(), paused=False),
        revoke=revoke,
        distrust=lambda actor: revoke(actor, untrustworthy=True),
    )
    asked = ask(
        request,
        revoke=lambda: before(
            "Revoke {}", "Its token stops working, and its running jobs go back to the queue. Its results stand."
        ),
        distrust=lambda: before(
            "Revoke {} as untrustworthy",
            "Its token stops working, and nothing that it ever ran counts. Those jobs run again, and each benchmark "
            "that it served checks all its results again, under a new verifier version.",
        ),
    )
    maintained = (
        (Benchmark.objects if account.is_admin else account.maintained).order_by("slug").only("slug") if account else []
    )
    return (
        done
        or asked
        or page(request, "runners.html", {"fleet": fleet(account), "maintained": maintained}, json="/api/v1/runners/")
    )
