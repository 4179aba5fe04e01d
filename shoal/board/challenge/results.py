"""The final ranking: one row for each entrant, by the sealed part if there is one."""

from dataclasses import dataclass

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks import provenance
from shoal.apps.checks.models import SealedResult, units_of
from shoal.board import standings
from shoal.board.challenge.entries import Entrant, Result, entrants
from shoal.core.errors import Conflict
from verifiers.confirmation import gains
from verifiers.ranking import Entry, rank
from verifiers.results import compare
from verifiers.results.evidence import Evidence


@dataclass(frozen=True)
class Line:
    entrant: Entrant
    score: float | None = None
    # Equal scores share one. None in a gate, with no result, and for a repeat of another entrant's public outputs.
    rank: int | None = None
    # Whether a paired comparison cannot tell it from the first, or from the one above. None where nothing can tell.
    tied_with_first: bool | None = None
    tied_with_previous: bool | None = None
    same_outputs_as: int | None = None


@dataclass(frozen=True)
class Results:
    is_final: bool
    # "sealed" or "open".
    part: str
    lines: list[Line]


def results(benchmark: Benchmark) -> Results:
    if not benchmark.is_closed:
        raise Conflict("The final results come when the benchmark has closed.", code="not_closed")
    found, is_sealed = entrants(benchmark), benchmark.verifier.is_sealed
    entered = {place: each.result for place, each in enumerate(found, 1) if each.result}
    sealed = SealedResult.objects.defer("document").in_bulk([each.check for each in entered.values()])
    firsts = provenance.firsts([each.job for each in entered.values()])
    entries, repeats = [], {}
    for place, result in entered.items():
        score = (sealed[result.check].score if result.check in sealed else None) if is_sealed else result.score
        first = firsts[result.job].route if result.job in firsts else None
        if first and first.author and first.author.person_id not in {each.id for each in found[place - 1].people}:
            repeats[place] = first.number
        if score is not None:
            same_as = 0 if _could_not_copy(benchmark, result) else repeats.get(place, 0)
            entries.append(Entry(place, result.check, score, True, result.since, str(place), same_as))
    ranking, ties = (
        rank(entries, benchmark.spec.verifier.better),
        _Ties(benchmark, sealed if is_sealed else None, entries),
    )
    lines, above = [], list[Entry]()
    for entry in ranking.entries:
        tied = (ties.between(entry, above[0]), ties.between(entry, above[-1])) if above else (None, None)
        lines.append(
            Line(found[entry.route - 1], entry.score, ranking.places.get(entry.route), *tied, repeats.get(entry.route))
        )
        above += [] if entry.same_as else [entry]
    scored = {entry.route for entry in entries}
    rest = [
        Line(each, same_outputs_as=repeats.get(place)) for place, each in enumerate(found, 1) if place not in scored
    ]
    rest.sort(
        key=lambda line: (not line.entrant.result, not line.entrant.result or line.entrant.result.verdict != "passed")
    )
    return Results(not standings.awaiting_verdicts(benchmark), "sealed" if is_sealed else "open", lines + rest)


def _could_not_copy(benchmark: Benchmark, result: Result) -> bool:
    """Where routes were private, equal outputs are two teams' own work."""
    return benchmark.spec.private_routes and not benchmark.is_after_reveal(result.pushed_at)


class _Ties:
    def __init__(self, benchmark: Benchmark, sealed: dict[int, SealedResult] | None, entries: list[Entry]) -> None:
        self._spec = benchmark.spec
        self._units = units_of([each.check for each in entries]) if sealed is None and self._spec.has_units else {}
        self._evidence = {n: Evidence.model_validate(row.evidence) for n, row in (sealed or {}).items() if row.evidence}

    def between(self, one: Entry, other: Entry) -> bool | None:
        if one.score == other.score:
            return True
        if one.check in self._evidence and other.check in self._evidence:
            return gains.are_tied_on_the_sealed_part(self._spec, self._evidence[one.check], self._evidence[other.check])
        if one.check in self._units and other.check in self._units:
            found = compare.versus(self._spec, self._units[one.check], self._units[other.check])
            return found.verdict == "tie" if found else None
        return None
