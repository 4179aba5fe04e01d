"""Who leads a benchmark, in the words that the overview, the briefing and the API share."""

from dataclasses import dataclass

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.confirmations.models import Answer
from shoal.board import results, standings
from shoal.board.models import Standing
from shoal.board.ranking import ranking_of
from verifiers.ranking import Lead, Ranking
from verifiers.results.compare import caveat
from verifiers.text import counted

_DOUBTS: dict[str, str] = {
    Answer.PENDING: "The sealed part has yet to confirm it.",
    Answer.NOT_CONFIRMED: "It did not hold on the sealed part.",
}


@dataclass(frozen=True)
class Leading:
    verdict: str
    # Where main holds the leading route's result, that route.
    leader: Standing
    rival: Standing | None
    # The leader's, over that rival.
    gain: float | None
    sentence: str

    @property
    def answer(self) -> str:
        """To "Is the lead real?"."""
        answers = {"real": "Yes", "tie": "Not yet", "unconfirmed": "Not confirmed", "behind": "No", "failed": "No"}
        return answers.get(self.verdict, "Nobody can tell")


def leading(benchmark: Benchmark, ranking: Ranking | None = None) -> Leading | None:
    ranking = ranking or ranking_of(benchmark)
    if (lead := ranking.lead) is None or (first := ranking.named_leader) is None:
        return None
    rows = standings.of_entries(benchmark, [first, lead.rival], "confirmation_note")
    leader, rival = rows[first.route], rows[lead.rival.route] if lead.rival else None
    results.filled([leader])
    gain = (
        abs(first.score - lead.rival.score)
        if lead.rival and first.score is not None and lead.rival.score is not None
        else None
    )
    if gain and lead.verdict == "behind":
        gain = -gain
    verdict, sentences = str(lead.verdict), [_sentence(lead, leader, rival, gain)]
    if not benchmark.verifier.confirms_gains:
        sentences += ["No gain is confirmed here, so that makes no allowance for the number of tries."] * (
            verdict == "real"
        )
    elif leader.confirmation == Answer.CONFIRMED:
        sentences.append(leader.confirmation_note)
    elif leader.confirmation or (verdict == "real" and (not leader.is_main or benchmark.adoptions.exists())):
        verdict = "unconfirmed" if verdict in ("real", "unknown") else verdict
        sentences.append(_DOUBTS.get(leader.confirmation, "The sealed part has not confirmed it."))
        confirmed = standings.listed(benchmark).filter(confirmation=Answer.CONFIRMED, sort_key__isnull=False)
        if best := confirmed.filter(is_hidden=False).order_by("sort_key", "is_main").first():
            sentences.append(f"The best confirmed result is that of {best.route.title}.")
    if leader.head_check and lead.verdict in ("real", "unknown"):
        sentences.append(caveat(leader.head_check.result.interval))
    if waiting := standings.computing(benchmark):
        sentences.append(f"{counted(waiting, 'route')} still being run or checked may change this.")
    return Leading(verdict, leader, rival, gain, " ".join(filter(None, sentences)))


def _sentence(lead: Lead, leader: Standing, rival: Standing | None, gain: float | None) -> str:
    name = leader.route.title
    if rival is None:
        return (
            f"{name} has the best score, but failed a required criterion."
            if lead.verdict == "failed"
            else f"{name} has no rival yet."
        )
    other = rival.route.title
    if lead.verdict == "behind":
        return f"{other} has a better score than {name}, but no place: route {rival.same_as} had its outputs first."
    if rival.same_as and not gain:
        return f"{name} ties with {other}, which has the same outputs."
    if not gain:
        return f"{name} ties with {other}, which has the same score."
    if lead.verdict == "real":
        return f"{name} is ahead of every rival by more than the noise, and of the next, {other}, by {gain:.3g}."
    return f"{name} is ahead of {other} by {gain:.3g}" + (", which may be noise." if lead.verdict == "tie" else ".")
