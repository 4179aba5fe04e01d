"""What the sealed part has said so far."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from shoal.apps.benchmarks.models import Verifier
from shoal.apps.checks.models import Check
from shoal.apps.confirmations.models import Answer, Claim, Confirmation


def about(verifier: Verifier, fingerprint: str) -> list[Confirmation]:
    rows = Confirmation.objects.filter(benchmark=verifier.benchmark_id, fingerprint=fingerprint, verifier=verifier)
    return list(rows.order_by("id"))


def shown_for(check: Check, fingerprint: str) -> Confirmation | None:
    """The one that a route shows. In a race a confirmed pass is nothing to show: there, the word is kept for gains."""
    rows = _bearing_on(check, about(check.verifier, fingerprint))
    is_race = check.verifier.confirms_gains
    telling = (each for each in rows if not (is_race and each.claim == Claim.PASS and each.answer == Answer.CONFIRMED))
    return next(telling, None)


def pending(verifier: Verifier) -> QuerySet[Confirmation]:
    return verifier.confirmations.filter(answer=Answer.PENDING).order_by("id")


def accounts_waiting(verifier: Verifier) -> QuerySet[Confirmation, Any]:
    """The ids of those whose question is pending, for use in another query."""
    return pending(verifier).filter(account__isnull=False).values("account")


def has_confirmed_a_pass(verifier: Verifier) -> bool:
    return verifier.confirmations.filter(claim=Claim.PASS, answer=Answer.CONFIRMED).exists()


def gain_over(check: Check, rival: Check) -> Answer | None:
    """None if that may still be asked. Outputs that were refused once are refused against any rival."""
    own, other = check.job.provenance.fingerprint, rival.job.provenance.fingerprint
    if other in _beaten_by(check.verifier, own):
        return Answer.CONFIRMED
    found = {each.answer for each in _bearing_on(check, about(check.verifier, own))}
    return next((answer for answer in (Answer.NOT_CONFIRMED, Answer.PENDING) if answer in found), None)


def _bearing_on(check: Check, rows: Sequence[Confirmation]) -> list[Confirmation]:
    """A tree that could not be run again says nothing of another tree with the same outputs."""
    return [each for each in rows if not each.obstacle or each.of_id == check.id]


def _beaten_by(verifier: Verifier, fingerprint: str) -> set[str]:
    """Directly, or along a chain of confirmed gains."""
    gains = verifier.confirmations.filter(claim=Claim.GAIN, answer=Answer.CONFIRMED)
    links, beaten, latest = set(gains.values_list("fingerprint", "rival_fingerprint")), set[str](), {fingerprint}
    while latest := {rival for winner, rival in links if winner in latest} - beaten:
        beaten |= latest
    return beaten - {fingerprint}
