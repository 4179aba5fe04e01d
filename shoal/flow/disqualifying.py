"""Taking a route off the board, and putting it back."""

from shoal.accounts.models import Account
from shoal.adoptions.services import cancel_pending
from shoal.benchmarks.services import require_maintainer
from shoal.flow.advancing import advance, step
from shoal.flow.refs import record_branches
from shoal.routes.models import Route
from shoal.routes.services import set_disqualified


def disqualify(*, actor: Account, route: Route, reason: str) -> None:
    require_maintainer(actor, route.benchmark, "disqualify routes")
    # Under this lock, no merge of the route can be half-way to main.
    with route.benchmark.repository.locked():
        record_branches(route.benchmark, [])
        with step(route.benchmark_id):
            set_disqualified(actor=actor, route=route, reason=reason)
            cancel_pending(route=route, message="The route was disqualified.")
            advance(route)


def reinstate(*, actor: Account, route: Route) -> None:
    with step(route.benchmark_id):
        set_disqualified(actor=actor, route=route, reason=None)
        advance(route)
