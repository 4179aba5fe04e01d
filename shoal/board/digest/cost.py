"""What was spent, in money and in computing. Money is what the agents' commands reported."""

from dataclasses import dataclass

from django.db.models import Count, F, Q, Sum

from shoal.apps.rounds import services as rounds
from shoal.board.digest.window import Window
from shoal.core.durations import in_words
from verifiers.text import counted


@dataclass(frozen=True)
class Cost:
    """A sum is over the rounds that gave the figure, and null if none did."""

    rounds: int
    agents: int
    round_seconds: float | None
    usd: float | None
    rounds_of_unknown_cost: int
    rounds_of_calculated_cost: int
    input_tokens: int | None
    output_tokens: int | None
    rounds_of_unknown_tokens: int
    jobs: int
    job_seconds: float
    gpu_seconds: float

    @property
    def sentences(self) -> list[str]:
        gpus = f", and {in_words(self.gpu_seconds)} of GPU time" if self.gpu_seconds else ""
        computing = f"{counted(self.jobs, 'job')} took {in_words(self.job_seconds)}{gpus}."
        if not self.rounds:
            return ["No round was recorded, so what any model cost is unknown.", computing]
        time = f", for {in_words(self.round_seconds)} in all" if self.round_seconds is not None else ""
        found = [f"{counted(self.agents, 'agent')} had {counted(self.rounds, 'round')}{time}.", self._money]
        if self.input_tokens is not None and self.output_tokens is not None:
            tokens = f"{self.input_tokens:,} tokens went in, and {self.output_tokens:,} came out"
            unknown = self.rounds_of_unknown_tokens
            found.append(tokens + (f", not counting {counted(unknown, 'round')} that did not say." if unknown else "."))
        return [*found, computing]

    @property
    def _money(self) -> str:
        if self.usd is None:
            return "None reported its cost, so that is unknown."
        unknown, worked_out = self.rounds_of_unknown_cost, self.rounds_of_calculated_cost
        sentence = f"They cost ${self.usd:,.2f}" + (
            f", and an unknown amount in {counted(unknown, 'round')}" * bool(unknown)
        )
        return f"{sentence}." + f" For {worked_out:,}, that is calculated from their owner's prices." * bool(worked_out)


def cost(window: Window) -> Cost:
    had = rounds.listed(window.benchmark).filter(window.by("agent"), started_at__gte=window.since)
    spent = had.aggregate(
        rounds=Count("id"),
        agents=Count("agent", distinct=True),
        round_seconds=Sum("seconds"),
        usd=Sum("cost_usd"),
        rounds_of_unknown_cost=Count("id", filter=Q(cost_usd=None)),
        rounds_of_calculated_cost=Count("id", filter=Q(cost_is_calculated=True)),
        rounds_of_unknown_tokens=Count("id", filter=Q(input_tokens=None) | Q(output_tokens=None)),
        tokens_in=Sum("input_tokens"),
        tokens_out=Sum("output_tokens"),
    )
    jobs = window.benchmark.jobs.filter(
        window.by("route__author"), finished_at__gte=window.since, seconds__isnull=False
    )
    computed = jobs.aggregate(
        jobs=Count("id"),
        job_seconds=Sum("seconds", default=0),
        gpu_seconds=Sum(F("seconds") * F("needs_gpus"), default=0),
    )
    return Cost(input_tokens=spent.pop("tokens_in"), output_tokens=spent.pop("tokens_out"), **spent, **computed)
