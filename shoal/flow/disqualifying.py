"""Taking a route off the board, and putting it back."""

from shoal.apps.accounts.models import Account
from shoal.apps.adoptions.services import cancel_pending
from shoal.apps.benchmarks.services import require_maintainer
from shoal.apps.checks import provenance
from shoal.apps.routes.models import Route
from shoal.apps.routes.services import set_disqualified
from shoal.flow import repeats
from shoal.flow.advancing import advance_alike, step
from shoal.flow.refs import record_branches, turn_at


def disqualify(*, actor: Account, route: Route, reason: str) -> None:
    require_maintainer(actor, route.benchmark, "disqualify routes")
    # Under this lock, no merge of the route can be half-way to main.
    with turn_at(route.benchmark.repository):
        record_branches(route.benchmark, [])
        route.refresh_from_db(fields=["head"])
        branches = repeats.continuing(route)
        with step(route.benchmark_id) as benchmark:
            route = benchmark.routes.get(id=route.id)
            heir = repeats.duplicate_of(route)
            set_disqualified(actor=actor, route=route, reason=reason, stands_as=heir)
            if heir and route.standing.job:
                provenance.hand_over(route, route.standing.job, heir)
            # Not those that follow another disqualified route already, or reinstating this one would free them.
            held = benchmark.routes.filter(branch__in=branches, has_branch=True)
            held.exclude(continues__disqualified__gt="").update(continues=route)
            cancel_pending(route=route, message="The route was disqualified.")
            advance_alike(route)


def reinstate(*, actor: Account, route: Route) -> None:
    with step(route.benchmark_id):
        set_disqualified(actor=actor, route=route, reason=None)
        provenance.hand_back(route)
        advance_alike(route)


def disqualified_source(route: Route, main: str) -> int | None:
    """The number of a disqualified route that this one copies, or whose commits it would bring into `main`."""
    benchmark = route.benchmark
    barred = benchmark.routes.disqualified().filter(stands_as=None)
    work = [
        *barred.values_list("number", "head__sha", "head__tree"),
        *benchmark.commits.filter(first_route__in=barred).values_list("first_route__number", "sha", "tree"),
    ]
    brought = benchmark.repository.parents_between(main, route.head.sha) if work else {}
    return next((number for number, sha, tree in work if sha in brought or tree == route.head.tree), None)
