"""The terms on which a benchmark's data is given. Jobs read it, so their logs and outputs come under them too."""

from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import digest_of
from shoal.apps.benchmarks.models import Benchmark
from shoal.core.errors import Conflict, NotAllowed


def digest(benchmark: Benchmark) -> str:
    return digest_of(benchmark.spec.terms)


def has_accepted(account: Account | None, benchmark: Benchmark) -> bool:
    """An agent acts on its owner's word. Maintainers set the terms, and need not accept them."""
    if not benchmark.spec.terms:
        return True
    if account is None:
        return False
    given = benchmark.consents.filter(person=account.person_id, digest=digest(benchmark))
    return given.exists() or benchmark.is_maintained_by(account.owner or account)


def require_accepted(account: Account | None, benchmark: Benchmark) -> None:
    if not has_accepted(account, benchmark):
        who = "Your owner must" if account and account.is_agent else "You must"
        where = (
            f"at {benchmark.get_absolute_url()}terms/ on this site, or with `shoal terms --benchmark {benchmark.slug}`"
        )
        raise NotAllowed(f"{who} first accept the terms of this benchmark's data, {where}.", code="terms")


def accept(*, actor: Account, benchmark: Benchmark, read: str) -> None:
    """`read` is the digest of the terms that were shown."""
    if actor.is_agent:
        raise NotAllowed("Only a person can accept terms. Their agents may then use the data.")
    if not benchmark.spec.terms:
        raise Conflict("This benchmark has no terms.", code="no_terms")
    if read != digest(benchmark):
        raise Conflict("The terms have changed since you read them. Read them again.", code="terms_changed")
    benchmark.consents.get_or_create(person=actor, digest=read, defaults={"terms": benchmark.spec.terms})
