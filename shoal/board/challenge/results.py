"""The final ranking: one row for each entrant, by the sealed part if there is one."""

from dataclasses import dataclass

from django.db.models import Q

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import SealedResult, Verdict, units_of
from shoal.apps.jobs.models import Fault
from shoal.board import standings
from shoal.board.challenge.entries import Entrant, entrants
from shoal.core.errors import Conflict
from shoal.recovery.leases import State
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
    # The routes whose head has no verdict, by the server's fault or the benchmark's.
    lost: list[int]


def results(benchmark: Benchmark) -> Results:
    if not benchmark.is_closed:
        raise Conflict("The final results come when the benchmark has closed.", code="not_closed")
    found, is_sealed = entrants(benchmark), benchmark.verifier.is_sealed
    entered = {place: each.result for place, each in enumerate(found, 1) if each.result}
    sealed = SealedResult.objects.defer("document").in_bulk([each.check for each in entered.values()])
    entries, repeats = [], {place: result.same_as for place, result in entered.items()}
    for place, result in entered.items():
        score = (sealed[result.check].score if result.check in sealed else None) if is_sealed else result.score
        if score is not None:
            same_as = result.same_as if result.is_copy and result.same_as else 0
            entries.append(Entry(place, result.check, score, True, result.since, str(place), same_as))
    ranking, ties = (
        rank(entries, benchmark.spec.verifier.better),
        _Ties(benchmark, sealed if is_sealed else None, entries),
    )
    lines, above = [], list[Entry]()
    for entry in ranking.entries:
        tied = (ties.between(entry, above[0]), ties.between(entry, above[-1])) if above else (None, None)
        lines.append(
            Line(found[entry.route - 1], entry.score, ranking.place_of(entry.route), *tied, repeats.get(entry.route))
        )
        above += [] if entry.same_as else [entry]
    scored = {entry.route for entry in entries}
    rest = [
        Line(each, same_outputs_as=repeats.get(place)) for place, each in enumerate(found, 1) if place not in scored
    ]
    rest.sort(
        key=lambda line: (not line.entrant.result, not line.entrant.result or line.entrant.result.verdict != "passed")
    )
    is_final = not standings.awaiting_verdicts(benchmark)
    return Results(is_final, "sealed" if is_sealed else "open", lines + rest, _lost(benchmark))


def _lost(benchmark: Benchmark) -> list[int]:
    heads = benchmark.standings.filter(is_main=False, is_closed=False, is_hidden=False, route__disqualified="")
    lost = heads.filter(Q(job__state=State.FAILED, job__fault=Fault.SERVER) | Q(head_check__verdict=Verdict.ERROR))
    return list(lost.order_by("route").values_list("route__number", flat=True))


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
