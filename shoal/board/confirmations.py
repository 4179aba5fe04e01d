"""Confirmation in plain words, which pages, the briefing, the API and the guide for agents share."""

from dataclasses import dataclass

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check
from shoal.apps.confirmations import answers
from shoal.apps.confirmations.budgets import budget_of, stake_of
from shoal.apps.confirmations.models import Answer, Claim, Confirmation
from verifiers.confirmation import gains
from verifiers.confirmation.budget import TOTAL, Stake
from verifiers.text import counted

ADVICE = (
    "Judge ideas on the public data alone, with a holdout, and push fewer, larger ideas: each refusal raises your bar."
)
# Where a newcomer needs a gain of more standard errors than this, maintainers are told what to do.
_LOW = 6


def in_words(question: Confirmation) -> str:
    claim = f"Its gain over {name}" if (name := question.rival_name) else "Its pass"
    if question.answer == Answer.PENDING:
        return f"{claim} goes to the sealed part once both have run again with fresh seeds."
    if question.answer == Answer.CONFIRMED:
        # This stands beside the comparison with today's main, which may have overtaken it since.
        then = ", as that was then," if question.rival and question.rival.job.route.is_main else ""
        return f"{claim}{then} held on the sealed part, which no public figure depends on."
    if question.obstacle:
        return f"{claim} could not be tested. {question.obstacle} To be asked again, change a file and push."
    return f"{claim} did not hold on the sealed part: it may be luck, or fitted to the public scores. {ADVICE}"


@dataclass(frozen=True)
class Said:
    answer: str
    sentence: str


def said_of(check: Check) -> Said | None:
    """None for outputs that could not be scored, and for a result of which there is nothing to ask."""
    if not hasattr(check.job, "provenance") or not check.result.quantities:
        return None
    if not check.verifier.is_sealed:
        tries = f", and its author had made {counted(check.tries, 'try', 'tries')} by then" if check.tries else ""
        return Said("", f"Nothing is sealed here, so no result can be confirmed{tries}.")
    if question := answers.shown_for(check, check.job.provenance.fingerprint):
        return Said(question.answer, in_words(question))
    if check.passed and check.verifier.confirms_gains and not check.job.route.is_main:
        return Said("", "No gain is confirmed: the sealed part is asked only about a clear lead, or for an adoption.")
    return None


@dataclass(frozen=True)
class Bar:
    """What the next question of an account must show. `gain` is in standard errors, and None if none is enough."""

    name: str | None
    refusals: int
    level: float
    gain: float | None

    @property
    def odds(self) -> int:
        return round(1 / self.level)


@dataclass(frozen=True)
class ErrorBudget:
    claim: str
    # Of the whole, as a share.
    left: float
    refusals: int
    newcomer: Bar
    # Those that have been refused most.
    accounts: list[Bar]

    @property
    def bars(self) -> list[Bar]:
        return [self.newcomer, *self.accounts]

    @property
    def is_low(self) -> bool:
        return self.newcomer.gain is None or self.newcomer.gain > _LOW


def budgets(benchmark: Benchmark) -> list[ErrorBudget]:
    verifier = benchmark.verifier
    claims = [Claim.GAIN, Claim.PASS] if verifier.confirms_gains else [Claim.PASS]
    found = [_budget(benchmark, claim) for claim in claims] if verifier.is_sealed else []
    return [each for each in found if each is found[0] or each.refusals]


def _budget(benchmark: Benchmark, claim: Claim) -> ErrorBudget:
    budget = budget_of(benchmark.verifier, claim)
    counts = {account: count for accounts in budget.refusals.values() for account, count in accounts.items()}
    most = sorted((account for account in counts if isinstance(account, int)), key=lambda each: -counts[each])[:10]
    shown = Account.objects.filter(is_hidden=False).in_bulk(most)

    def bar(name: str | None, refusals: int, stake: Stake) -> Bar:
        units = benchmark.verifier.controls.sealed_units if claim == Claim.GAIN else 0
        return Bar(name, refusals, stake.level, gains.smallest(stake, units))

    accounts = [bar(shown[each].name, counts[each], stake_of(budget, shown[each])) for each in most if each in shown]
    newcomer = bar(None, 0, budget.stake("new", "new"))
    return ErrorBudget(claim, budget.left / TOTAL, sum(counts.values()), newcomer, accounts)


def rule(benchmark: Benchmark) -> str:
    """What every participant should know of this benchmark's sealed part."""
    verifier = benchmark.verifier
    if not verifier.is_sealed:
        why = verifier.controls.unsealed_because
        return f"Nothing is sealed, so no result is confirmed, and many tries can fit the scores. {why}".strip()
    if benchmark.revealed_at:
        return "The sealed part has been revealed, so no later result is confirmed."
    share = verifier.sealed_share
    claim = "A gain counts as confirmed" if verifier.confirms_gains else "A route passes"
    part = f"{100 * share:.0f} % of the key" if share else "A part of the key"
    return f"{part} is sealed, and no public figure depends on it. {claim} only if it holds there too."
