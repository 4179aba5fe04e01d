"""When the sealed part is asked: for a pass, for the lead, and for an adoption. Callers hold the benchmark's lock."""

from collections.abc import Callable

from django.core.cache import cache
from django.db.models import Q, QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check, Scoring
from shoal.apps.checks.provenance import fingerprint_of, settled_at
from shoal.apps.confirmations import answers
from shoal.apps.confirmations import services as confirmations
from shoal.apps.confirmations.fresh_runs import first_evidence
from shoal.apps.confirmations.models import Answer, Claim, Confirmation
from shoal.apps.jobs.models import ASIDE
from shoal.board.models import Stage, Standing
from shoal.database.prepared import Prepared
from shoal.flow.advancing import advance_with_outputs, step
from verifiers.confirmation import gains, passes
from verifiers.results.check import Scored

# Of the results above the best confirmed one. The rest have their turn as these are answered.
_CONSIDERED = 200


def finish_with_answer(scoring: Scoring, scored: Scored, finish: Callable[[Scored], Check | None]) -> Check | None:
    """Have `finish` write the check, with a verdict that includes the sealed part's answer if it passes."""
    verifier, job = scoring.verifier, scoring.job
    if scored.evidence is None or not passes.is_asked(verifier.spec, scored):
        return finish(scored)

    def answered(confirmed: bool) -> Scored:
        return scored.model_copy(update={"check": passes.answered(scored.check, confirmed=confirmed)})

    fingerprint, account = fingerprint_of(job, scored), job.route.author
    if known := [each for each in answers.about(verifier, fingerprint) if each.claim == Claim.PASS]:
        return finish(answered(known[0].answer == Answer.CONFIRMED))
    if job.origin in ASIDE or (verifier.confirms_gains and answers.has_confirmed_a_pass(verifier)):
        # From then on anyone could copy that pass, and edge it along the bar to read the sealed part bit by bit.
        return finish(scored)
    ruling = confirmations.rule_on_pass(verifier, scored.evidence, fingerprint, account)
    if ruling.confirmed and job.benchmark.is_after_reveal(settled_at(job)):
        return finish(scored)
    if check := finish(answered(ruling.confirmed)):
        confirmations.keep_pass(check, ruling, account)
    return check


def tend_all() -> None:
    """For upkeep: main may have moved, a leader have left, or a run with fresh seeds have failed."""
    for benchmark in _open():
        # Mostly in vain, so the lock is taken only if there is something to do.
        verifier = benchmark.verifier
        if verifier.confirms_gains and (answers.pending(verifier).exists() or _next_for_the_lead(benchmark)):
            with step(benchmark.id) as locked:
                tend(locked)


@Prepared
def _open() -> QuerySet[Benchmark]:
    return Benchmark.objects.filter(is_closed=False).select_related("current")


def tend(benchmark: Benchmark) -> None:
    """Answer the questions that can be answered, and ask those that are due."""
    if not benchmark.verifier.confirms_gains:
        return
    for question in answers.pending(benchmark.verifier):
        _try_to_answer(question, benchmark)
    while due := _next_for_the_lead(benchmark):
        standing, rival = due
        assert standing.head_check is not None
        _ask(standing.head_check, rival, standing.route.author, benchmark)


def gain_over_main(benchmark: Benchmark, check: Check, main: Check, account: Account | None) -> Answer:
    """For an adoption. The question is put now, at the account's cost, unless its answer is known or on its way."""
    if (known := answers.gain_over(check, main)) is not None:
        return known
    if not _may_be_confirmed(benchmark, check, main):
        return Answer.NOT_CONFIRMED
    return Answer(_ask(check, main, account, benchmark).answer)


def is_worth_asking(benchmark: Benchmark, check: int, rival: int) -> bool:
    """By the checks' ids. Every check asks this of all the results within the noise of the lead, so it is kept."""

    def work_out() -> bool:
        ours, theirs = first_evidence(check), first_evidence(rival)
        return bool(ours and theirs and gains.is_worth_asking(benchmark.spec, ours, theirs))

    return bool(cache.get_or_set(f"worth-asking:{benchmark.verifier.digest}:{check}:{rival}", work_out, timeout=None))


def _may_be_confirmed(benchmark: Benchmark, check: Check, rival: Check) -> bool:
    is_blind = not benchmark.is_after_reveal(check.job.provenance.since)
    return is_blind and all(first_evidence(each.id) for each in (check, rival))


def _next_for_the_lead(benchmark: Benchmark) -> tuple[Standing, Check] | None:
    """A result that is clearly above main and all confirmed ones, with the best of those. An account asks singly."""
    ranked = benchmark.standings.filter(sort_key__isnull=False, is_hidden=False).order_by("sort_key", "since")
    held = ranked.filter(Q(is_main=True) | Q(confirmation=Answer.CONFIRMED), holds_disqualified=False)
    holder = held.only("sort_key", "head_check").first()
    if holder is None or holder.head_check_id is None:
        return None
    waiting = answers.accounts_waiting(benchmark.verifier)
    above = ranked.filter(sort_key__lt=holder.sort_key, stage=Stage.VERIFIED, is_main=False, after_reveal=False)
    unasked = above.filter(confirmation="", same_as=0).exclude(route__author__in=waiting)
    for route, check in unasked.values_list("route", "head_check")[:_CONSIDERED]:
        if is_worth_asking(benchmark, check, holder.head_check_id):
            return benchmark.standings.get(route=route), Check.objects.get(id=holder.head_check_id)
    return None


def _ask(check: Check, rival: Check, account: Account | None, benchmark: Benchmark) -> Confirmation:
    question = confirmations.ask_about_gain(check=check, rival=rival, account=account)
    if not _try_to_answer(question, benchmark):
        advance_with_outputs(question.fingerprint, benchmark)
    return question


def _try_to_answer(question: Confirmation, benchmark: Benchmark) -> bool:
    if answered := confirmations.try_to_answer(question):
        advance_with_outputs(question.fingerprint, benchmark)
    return answered
