"""Stopping an account, with its agents, and letting it go on."""

from django.db.models import Q, QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import require_admin
from shoal.apps.issues import services as issues
from shoal.apps.issues.models import Issue
from shoal.apps.jobs import services as jobs
from shoal.apps.jobs.models import ASIDE, Job
from shoal.apps.routes.models import Route
from shoal.core.errors import Conflict
from shoal.flow.advancing import advance, advance_users_of, step
from shoal.recovery.leases import LIVE


def team_of(account: Account) -> QuerySet[Account]:
    return Account.objects.filter(Q(id=account.id) | Q(owner=account))


def suspend(*, actor: Account | None, account: Account) -> None:
    """With no actor, it is the operator's doing. If it is cut short, doing it again finishes it."""
    require_admin(actor, "suspend accounts")
    if actor == account:
        raise Conflict("You cannot suspend yourself.")
    team = team_of(account)
    team.update(is_suspended=True)
    for issue in Issue.objects.filter(claimant__in=team):
        issues.end_claim(issue=issue, of=team)
    live = Job.objects.filter(state__in=LIVE)
    for route in Route.objects.filter(author__in=team, job_links__job__in=live).distinct():
        advance(route)
    # A job records the person who asked for it and not the agent, so an agent's are found by its routes.
    aside = Q(owner=account) | Q(owner=account.person_id, route__author__in=team)
    for job in live.filter(Q(aside, origin__in=ASIDE) | Q(~Q(origin__in=ASIDE), route__author__in=team)):
        with step(job.benchmark_id):
            if not job.links.filter(wanted=True).exists():
                jobs.cancel(job, message="Its account was suspended.")
                advance_users_of(job)


def unsuspend(*, actor: Account | None, account: Account) -> None:
    """Heads that were left without a job get one. An agent whose work is hidden stays suspended."""
    require_admin(actor, "lift a suspension")
    account.refresh_from_db()
    if account.is_hidden:
        raise Conflict(f"What {account.name} wrote is hidden. Unhide it first.", code="hidden")
    if account.owner and account.owner.is_suspended:
        raise Conflict(f"{account.name} belongs to {account.owner.name}, who is suspended.", code="suspended")
    team = team_of(account).filter(is_hidden=False)
    team.update(is_suspended=False)
    for route in Route.objects.filter(author__in=team, wants_job=True).exclude(state=Route.State.CLOSED):
        advance(route)
