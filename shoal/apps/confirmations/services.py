"""Asking the sealed part. Each function is called with the benchmark locked, so no two questions share a level."""

from dataclasses import dataclass

from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import record
from shoal.apps.benchmarks.models import Verifier
from shoal.apps.checks.models import Check
from shoal.apps.confirmations import fresh_runs
from shoal.apps.confirmations.budgets import budget_of, stake_of
from shoal.apps.confirmations.models import Answer, Claim, Confirmation
from verifiers.confirmation import gains, passes
from verifiers.confirmation.budget import FRESH, Stake
from verifiers.results.check import Controls
from verifiers.results.evidence import Evidence


@dataclass(frozen=True)
class Ruling:
    confirmed: bool
    level: float
    # Whether these outputs had been refused under the same key before, which is paid for.
    is_paid: bool


def rule_on_pass(verifier: Verifier, evidence: Evidence, fingerprint: str, account: Account | None) -> Ruling:
    """It comes before the check, whose verdict rests on it. `keep_pass` records it afterwards."""
    stake, is_paid = _stake(verifier, Claim.PASS, fingerprint, account)
    controls = verifier.all_controls.sealed or Controls()
    return Ruling(passes.holds(verifier.spec, evidence, controls, stake), stake.level, is_paid)


def keep_pass(check: Check, ruling: Ruling, account: Account | None) -> None:
    question = _question(Claim.PASS, check, account)
    _rule(question, ruling)
    if not (ruling.confirmed and check.verifier.confirms_gains):
        _announce(question)


def ask_about_gain(*, check: Check, rival: Check, account: Account | None) -> Confirmation:
    question = _question(Claim.GAIN, check, account)
    question.rival, question.rival_fingerprint = rival, rival.job.provenance.fingerprint
    question.save()
    _announce(question)
    return question


def try_to_answer(question: Confirmation) -> bool:
    """Return False while it waits for runs with fresh seeds."""
    assert question.rival is not None
    verifier, theirs = question.verifier, _rivals_evidence(question.rival)
    try:
        ours = fresh_runs.fresh_evidence(question.of)
    except fresh_runs.CannotRepeat as error:
        question.answer, question.obstacle, question.answered_at = Answer.NOT_CONFIRMED, str(error), timezone.now()
        question.save()
    else:
        if ours is None or theirs is None:
            return False
        stake, is_paid = _stake(verifier, Claim.GAIN, question.fingerprint, question.account)
        _rule(question, Ruling(_holds(question.of, ours, theirs, stake), stake.level, is_paid))
    _announce(question)
    return True


def _holds(check: Check, ours: Evidence, theirs: Evidence, stake: Stake) -> bool:
    """The gain and the required criteria together, as one bit. The gain's test alone keeps it within the level."""
    spec, controls = check.verifier.spec, check.verifier.all_controls.sealed or Controls()
    is_gain = gains.holds(spec, ours, theirs, stake, claimed=fresh_runs.first_evidence(check.id))
    return is_gain and (bool(check.result.pass_confirmed) or passes.holds(spec, ours, controls, FRESH))


def _rivals_evidence(rival: Check) -> Evidence | None:
    """Its seed may have been unlucky. But a rival that cannot be run again must not hold up those who beat it."""
    try:
        return fresh_runs.fresh_evidence(rival)
    except fresh_runs.CannotRepeat:
        return fresh_runs.first_evidence(rival.id)


def _stake(verifier: Verifier, claim: Claim, fingerprint: str, account: Account | None) -> tuple[Stake, bool]:
    """And whether it is paid for. Outputs that a new verifier version asks about again keep the level that they had."""
    stake = stake_of(budget_of(verifier, claim), account)
    same = verifier.benchmark.confirmations.filter(fingerprint=fingerprint, claim=claim, key=verifier.key_digest)
    # Under one version, the same outputs are asked about again only against a new rival, which is a new question.
    if not (earlier := list(same.filter(level__isnull=False).exclude(verifier=verifier).order_by("id"))):
        return stake, False
    is_paid = any(each.is_charged for each in earlier)
    return Stake(earlier[0].level or 0, stake.refusals if is_paid else 0), is_paid


def _question(claim: Claim, check: Check, account: Account | None) -> Confirmation:
    about = {"benchmark": check.benchmark, "verifier": check.verifier, "fingerprint": check.job.provenance.fingerprint}
    return Confirmation(claim=claim, of=check, account=account, key=check.verifier.key_digest, **about)


def _rule(question: Confirmation, ruling: Ruling) -> None:
    question.answer = Answer.CONFIRMED if ruling.confirmed else Answer.NOT_CONFIRMED
    question.level, question.answered_at = ruling.level, timezone.now()
    question.is_charged = not (ruling.confirmed or ruling.is_paid)
    question.save()


def _announce(question: Confirmation) -> None:
    job, rival, is_pending = question.of.job, question.rival_name, question.answer == Answer.PENDING
    claim = f"The gain of {job.subject} over {rival}" if rival else f"The pass of {job.subject}"
    outcome = "waits to be confirmed" if is_pending else f"is {question.answer.replace('_', ' ')}"
    record(
        EventType.CONFIRMATION_ASKED if is_pending else EventType.CONFIRMATION_FINISHED,
        question,
        f"{claim} {outcome}" + (f". {question.obstacle}" if question.obstacle else " by the sealed part"),
        route=job.route.number,
        branch=job.route.branch,
        check=question.of_id,
        claim=question.claim,
        rival=question.rival_id,
        confirmation=question.answer,
    )
