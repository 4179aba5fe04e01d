"""An account's work across benchmarks. A person's includes that of their agents."""

from django.db.models import Count, Q, QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.challenges import privacy
from shoal.apps.issues.models import Issue
from shoal.board.models import Stage, Standing


def _team(account: Account) -> QuerySet[Account]:
    return Account.objects.filter(Q(id=account.id) | Q(owner=account), is_hidden=False)


def routes(account: Account) -> QuerySet[Standing]:
    rows = Standing.objects.filter(route__author__in=_team(account)).order_by("-route")
    for benchmark in map(privacy.noted, privacy.private_benchmarks()):
        if seen := privacy.seen_routes(benchmark.id, "route"):
            rows = rows.filter(seen | ~Q(benchmark=benchmark))
    related = ("route__head", "route__author", "route__issue", "job", "head_check")
    return rows.select_related(*related).prefetch_related("route__benchmark")


def issues(account: Account) -> QuerySet[Issue]:
    rows = Issue.objects.filter(author__in=_team(account)).order_by("-id")
    return rows.select_related("author", "claimant").prefetch_related("benchmark")


def counts(account: Account) -> dict[str, int]:
    return routes(account).aggregate(
        routes=Count("*"),
        verified=Count("pk", filter=Q(passing=True)),
        adopted=Count("pk", filter=Q(stage=Stage.ADOPTED)),
    )
