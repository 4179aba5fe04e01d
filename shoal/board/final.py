"""What closing a benchmark reveals: each result on the sealed part, and how far the ranking moved."""

from dataclasses import dataclass
from operator import itemgetter
from typing import Literal

import numpy as np

from shoal.apps.benchmarks.models import Benchmark
from shoal.board import standings
from shoal.board.history import IN_ORDER, NAMING, attempted
from shoal.board.ranking import ranking_of
from shoal.board.reveal import entries_at_reveal
from shoal.core.errors import Conflict
from verifiers.ranking import MAIN, Entry, rank, sort_key
from verifiers.results.check import Interval
from verifiers.text import counted


@dataclass(frozen=True)
class Result:
    """Only routes have ranks, and not those that repeat another person's outputs or came after the reveal."""

    kind: Literal["route", "main", "reference"]
    name: str
    route: int | None
    open_score: float
    sealed_score: float
    sealed_interval: Interval | None
    open_rank: int | None = None
    sealed_rank: int | None = None
    uploaded: bool = False
    same_outputs_as: int | None = None
    passed: bool | None = None
    after_reveal: bool = False

    @property
    def moved(self) -> int | None:
        """Places gained."""
        return self.open_rank - self.sealed_rank if self.open_rank and self.sealed_rank else None


@dataclass(frozen=True)
class Record:
    """The `attempt`-th result had the best open score so far."""

    attempt: int
    name: str
    open_score: float
    sealed_score: float


@dataclass(frozen=True)
class Final:
    is_final: bool
    # Best on the sealed part first, and last what was made after the reveal.
    results: list[Result]
    records: list[Record]
    attempts: int
    # Kendall's tau-b between the routes' two rankings.
    agreement: float | None
    summary: list[str]

    @property
    def has_late(self) -> bool:
        return any(each.after_reveal for each in self.results)


def final(benchmark: Benchmark) -> Final:
    if not benchmark.is_closed:
        raise Conflict("The sealed part is revealed when the benchmark closes.", code="sealed")
    better, results = benchmark.spec.verifier.better, _results(benchmark)
    if standings.awaiting_verdicts(benchmark):
        return Final(False, results, [], 0, None, ["This is not final yet: jobs or checks are still under way."])
    routes = [each for each in results if each.sealed_rank]
    records, attempts = _records(benchmark)
    agreement = _agreement(routes)
    summary = [*_of_ranks(routes, agreement), *_of_records(records, better)]
    if late := sum(each.after_reveal for each in results):
        summary.append(
            f"Left out of these findings: {counted(late, 'result')} made after the sealed part was revealed."
        )
    return Final(True, results, records, attempts, agreement, summary)


def _key(score: float, better: str) -> float:
    return sort_key(score, better) or 0.0


def _results(benchmark: Benchmark) -> list[Result]:
    """The board as it was at the reveal, and then what has been made since."""
    better, entries = benchmark.spec.verifier.better, ranking_of(benchmark).entries
    late = [each for each in entries if benchmark.is_after_reveal(each.since)]
    timely = entries_at_reveal(benchmark, entries)
    fields = ("id", "sealed__score", "sealed__document__interval", "uploaded")
    checks = benchmark.verifier.checks.filter(
        id__in={each.check for each in (*timely, *late)}, sealed__score__isnull=False
    )
    sealed = {check: rest for check, *rest in checks.values_list(*fields)}
    timely = [each for each in timely if each.check in sealed]
    on_open, on_sealed = (
        rank(timely, better),
        rank([each._replace(score=sealed[each.check][0]) for each in timely], better),
    )
    names = dict(benchmark.routes.values_list("number", "branch"))

    def result(entry: Entry, *, is_late: bool) -> Result:
        score, interval, uploaded = sealed[entry.check]
        return Result(
            kind="main" if entry.route == MAIN else "route",
            name=names[entry.route],
            route=entry.route,
            open_score=entry.score or 0.0,
            sealed_score=score,
            sealed_interval=Interval.model_validate(interval) if interval else None,
            open_rank=None if is_late else on_open.place_of(entry.route),
            sealed_rank=None if is_late else on_sealed.place_of(entry.route),
            uploaded=uploaded,
            same_outputs_as=entry.same_as or None,
            passed=entry.passed,
            after_reveal=is_late,
        )

    by_route = {each.route: each for each in timely}
    placed = [(each.key, result(by_route[each.route], is_late=False)) for each in on_sealed.rows]
    placed += [(_key(each.sealed_score, better), each) for each in _references(benchmark)]
    afterwards = [result(each, is_late=True) for each in late if each.check in sealed]
    return [each for _, each in sorted(placed, key=itemgetter(0))] + afterwards


def _references(benchmark: Benchmark) -> list[Result]:
    controls = benchmark.verifier.all_controls
    return [
        Result("reference", name, None, score, sealed.score, sealed.interval)
        for name, sealed in (controls.sealed.results.items() if controls.sealed else ())
        if name in controls.results and (score := controls.results[name].score) is not None and sealed.score is not None
    ]


def _records(benchmark: Benchmark) -> tuple[list[Record], int]:
    better = benchmark.spec.verifier.better
    checks = attempted(benchmark.verifier.id).filter(
        sealed__score__isnull=False, job__provenance__since__lte=benchmark.revealed_at
    )
    rows = checks.order_by(*IN_ORDER).values_list(NAMING[0], "score", "sealed__score", "job__provenance__fingerprint")
    records: list[Record] = []
    attempt, seen = 0, set()
    for attempt, (name, score, sealed, outputs) in enumerate(rows, 1):
        if outputs not in seen and (not records or _key(score, better) < _key(records[-1].open_score, better)):
            records.append(Record(attempt, name, score, sealed))
        seen.add(outputs)
    return records, attempt


def _agreement(routes: list[Result]) -> float | None:
    from scipy.stats import kendalltau

    pairs = np.array([(each.open_score, each.sealed_score) for each in routes])
    return float(kendalltau(*pairs.T).statistic) if len(routes) > 1 and np.ptp(pairs, axis=0).all() else None


def _of_ranks(routes: list[Result], agreement: float | None) -> list[str]:
    if not routes:
        return []
    winner, leader = routes[0], min(routes, key=lambda each: (each.open_rank, each.sealed_rank))
    if leader.sealed_rank == 1:
        sentences = [f"{leader.name} led on the open part, and leads on the sealed one too."]
    else:
        sentences = [
            f"{winner.name} is best on the sealed part. {leader.name}, which led on the open part, "
            f"is in place {leader.sealed_rank:,} of {len(routes):,}."
        ]
    if (first := leader if leader.sealed_rank == 1 else winner).uploaded:
        sentences.append(f"The outputs of {first.name} were uploaded, not reproduced.")
    if not first.passed:
        sentences.append(f"{first.name} failed a required criterion.")
    if close := _within_the_interval(first, routes):
        sentences.append(
            f"The 95 % interval of {first.name} holds the sealed score of {counted(close, 'other route')}, "
            "so its place may be chance."
        )
    if agreement is not None:
        mean = sum(abs(each.moved or 0) for each in routes) / len(routes)
        sentences.append(
            f"Routes moved by {mean:.1f} places on average; Kendall’s tau of the two rankings is {agreement:.2f}."
        )
    return sentences


def _within_the_interval(first: Result, routes: list[Result]) -> int:
    if (interval := first.sealed_interval) is None:
        return 0
    return sum(interval.low <= each.sealed_score <= interval.high for each in routes if each.sealed_rank != 1)


def _of_records(records: list[Record], better: str) -> list[str]:
    if len(records) < 2:
        return []

    def gains(start: Record) -> tuple[float, float]:
        last, sign = records[-1], 1 if better == "higher" else -1
        return sign * (last.open_score - start.open_score), sign * (last.sealed_score - start.sealed_score)

    on_open, on_sealed = gains(records[0])
    verdict = "The progress held." if on_sealed >= on_open / 2 else "Most of that progress was fitted to the open part."
    improvements = counted(len(records) - 1, "new best score")
    sentences = [
        f"{improvements} gained {on_open:.3g} on the open part, and {on_sealed:.3g} on the sealed one. {verdict}"
    ]
    peak = min(range(len(records)), key=lambda place: _key(records[place].sealed_score, better))
    if 0 < peak < len(records) - 1:
        later = len(records) - 1 - peak
        sentences.append(
            f"The last {later:,} of them gained {gains(records[peak])[0]:.3g}, and nothing on the sealed part."
        )
    return sentences
