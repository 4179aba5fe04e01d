"""What closing a benchmark reveals: each result on the sealed part, and how far the ranking moved."""

import bisect
from dataclasses import dataclass, replace

import numpy as np

from shoal.benchmarks.models import Benchmark
from shoal.errors import Conflict
from shoal.routes.models import MAIN_NUMBER
from verifiers.check import Interval
from verifiers.ranking import sort_key
from verifiers.text import counted


@dataclass(frozen=True)
class Result:
    """Only routes have ranks, and not those that repeat another person's outputs."""

    kind: str
    name: str
    route: int | None
    open_score: float
    sealed_score: float
    sealed_interval: Interval | None
    open_rank: int | None = None
    sealed_rank: int | None = None
    uploaded: bool = False
    same_outputs_as: int | None = None

    @property
    def is_placed(self) -> bool:
        return self.kind == "route" and not self.same_outputs_as

    @property
    def moved(self) -> int | None:
        """Places gained."""
        return self.open_rank - self.sealed_rank if self.open_rank and self.sealed_rank else None


@dataclass(frozen=True)
class Record:
    """The `attempt`-th check had the best open score so far."""

    attempt: int
    name: str
    open_score: float
    sealed_score: float


@dataclass(frozen=True)
class Final:
    # Best on the sealed part first.
    results: list[Result]
    records: list[Record]
    attempts: int
    # Kendall's tau-b between the routes' two rankings.
    agreement: float | None
    summary: list[str]


def final(benchmark: Benchmark) -> Final:
    if not benchmark.is_closed:
        raise Conflict("The sealed part is revealed when the benchmark closes.", code="sealed")
    better, results = benchmark.spec.verifier.better, _results(benchmark)
    routes = [each for each in results if each.is_placed]
    records, attempts = _records(benchmark)
    agreement = _agreement(routes)
    return Final(results, records, attempts, agreement, [*_of_ranks(routes, agreement), *_of_records(records, better)])


def _key(score: float, better: str) -> float:
    return sort_key(score, better) or 0.0


def _results(benchmark: Benchmark) -> list[Result]:
    better = benchmark.spec.verifier.better
    ranked = benchmark.standings.filter(sort_key__isnull=False, head_check__sealed__score__isnull=False)
    rows = list(
        ranked.order_by("same_as", "route").values_list(
            "route__number",
            "route__branch",
            "head_check__score",
            "head_check__sealed__score",
            "head_check__sealed__document__interval",
            "head_check__uploaded",
            "same_as",
        )
    )
    results = [
        Result(
            "main" if number == MAIN_NUMBER else "route",
            branch,
            number,
            score,
            sealed_score,
            Interval.model_validate(interval),
            uploaded=uploaded,
            same_outputs_as=same_as or None,
        )
        for number, branch, score, sealed_score, interval, uploaded, same_as in rows
        if score is not None and sealed_score is not None
    ]
    results = _with_ranks(results, better)
    controls = benchmark.verifier.all_controls
    for name, sealed in controls.sealed.results.items() if controls.sealed else ():
        if (
            name in controls.results
            and (score := controls.results[name].score) is not None
            and sealed.score is not None
        ):
            results.append(Result("reference", name, None, score, sealed.score, sealed.interval))
    return sorted(results, key=lambda each: _key(each.sealed_score, better))


def _with_ranks(results: list[Result], better: str) -> list[Result]:
    routes = [each for each in results if each.is_placed]
    on_open = sorted(_key(each.open_score, better) for each in routes)
    on_sealed = sorted(_key(each.sealed_score, better) for each in routes)
    return [
        replace(
            each,
            open_rank=bisect.bisect_left(on_open, _key(each.open_score, better)) + 1,
            sealed_rank=bisect.bisect_left(on_sealed, _key(each.sealed_score, better)) + 1,
        )
        if each.is_placed
        else each
        for each in results
    ]


def _records(benchmark: Benchmark) -> tuple[list[Record], int]:
    better = benchmark.spec.verifier.better
    checks = benchmark.verifier.checks.filter(sealed__score__isnull=False, job__route__disqualified="").order_by("id")
    records: list[Record] = []
    attempt = 0
    for attempt, (name, score, sealed) in enumerate(
        checks.values_list("job__route__branch", "score", "sealed__score"), 1
    ):
        if score is None or sealed is None:
            continue
        if not records or _key(score, better) < _key(records[-1].open_score, better):
            records.append(Record(attempt, name, score, sealed))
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
    if agreement is not None:
        mean = sum(abs(each.moved or 0) for each in routes) / len(routes)
        sentences.append(
            f"Routes moved by {mean:.1f} places on average; Kendall’s tau of the two rankings is {agreement:.2f}."
        )
    return sentences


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
