"""Choosing the result that counts in a challenge."""

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import require_open
from shoal.apps.checks.models import Verdict
from shoal.apps.checks.services import check_of
from shoal.apps.jobs.services import job_of
from shoal.apps.routes.models import Commit, Route
from shoal.core.errors import Conflict, NotAllowed
from shoal.flow.advancing import advance, step
from shoal.recovery.leases import State


def pick(*, actor: Account, benchmark: Benchmark, route: Route | None, commit: str = "") -> None:
    """By default the route's head, whatever it is pushed to later. With no route, the best open result counts again."""
    if actor.is_agent:
        raise NotAllowed("A person picks the final entry.")
    with step(benchmark.id) as benchmark:
        if route and not (route.author and route.author.person_id in benchmark.team_of(actor.id)):
            raise NotAllowed("A final entry is one of your own routes, or your team's.")
        require_open(benchmark)
        chosen = _commit_of(benchmark.routes.get(id=route.id), commit.strip().lower()) if route else None
        earlier = benchmark.picks.filter(person__in=benchmark.team_of(actor.id)).order_by("id").last()
        benchmark.picks.create(person=actor, route=route, commit=chosen)
        if earlier and earlier.route:
            advance(earlier.route, benchmark)


def _commit_of(route: Route, prefix: str) -> Commit:
    if route.disqualified or route.state == Route.State.CLOSED:
        raise Conflict(f"The route {route.branch} is withdrawn or disqualified.", code="no_result")
    links = route.job_links.filter(commit__first_route__isnull=False).select_related("commit")
    heads = {route.head, *(link.commit for link in links)}
    found = [each for each in heads if len(prefix) >= 7 and each.sha.startswith(prefix)] if prefix else [route.head]
    if len(found) != 1:
        raise Conflict("Name one commit that the route has been at, by 7 or more figures.", code="unknown_commit")
    job = job_of(route, found[0])
    check = check_of(job, route.benchmark.verifier) if job else None
    if job is None or job.state == State.FAILED or (check and check.verdict == Verdict.INVALID):
        raise Conflict(f"The commit {found[0].short} has no result, and none is on its way.", code="no_result")
    return found[0]
