"""A benchmark's error budgets, read from the refusals that are charged to them."""

from django.db.models import Count, Min

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Verifier
from shoal.apps.confirmations.models import Claim, Confirmation
from verifiers.confirmation.budget import Budget, Stake


def budget_of(verifier: Verifier, claim: Claim) -> Budget:
    """Persons and accounts are named by their ids."""
    refusals = Confirmation.objects.filter(
        benchmark=verifier.benchmark_id, key=verifier.key_digest, claim=claim, is_charged=True
    )
    rows = refusals.values_list("account__owner", "account").annotate(count=Count("id"), first=Min("answered_at"))
    return Budget.after((owner or account, account, count) for owner, account, count, _ in rows.order_by("first"))


def stake_of(budget: Budget, account: Account | None) -> Stake:
    return budget.stake(account.person_id, account.id) if account else budget.stake(None, None)
