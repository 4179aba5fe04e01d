"""The methods that main holds, and the best result of each method."""

from dataclasses import dataclass

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy
from shoal.apps.checks import provenance
from shoal.apps.checks.models import Check
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Route, main_of
from shoal.board import standings
from shoal.board.models import HeldMethod, Standing
from shoal.board.ranking import Board
from shoal.methods.layout import label_of
from verifiers.ranking import Entry, rank


@dataclass(frozen=True)
class Held:
    name: str
    tree: str
    job: Job | None
    check: Check | None
    # The last one that was adopted as an attempt at it.
    route: Route | None

    @property
    def label(self) -> str:
        return label_of(self.name)


def on_main(benchmark: Benchmark) -> list[Held]:
    """The best first. Empty if main has no folders of methods."""
    if not (rows := sorted(_rows(benchmark), key=standings.order_of)):
        return []
    adopted = benchmark.routes.filter(adoption__isnull=False, is_hidden=False).order_by("adoption__id")
    last = dict(adopted.values_list("head__method", "id"))
    routes = benchmark.routes.select_related("author").in_bulk(last.values())
    return [
        Held(row.method, row.commit.tree, row.job, row.head_check, routes.get(last.get(row.method, 0))) for row in rows
    ]


def are_used(benchmark: Benchmark, board: Board) -> bool:
    return board.has_methods or benchmark.held_methods.exists()


def best_of_each(board: Board, *, only_mains: bool) -> tuple[Board, dict[int, Standing]]:
    """A board with one entry for each method: its best route, or main's version if no route is better.

    Main's versions have numbers below zero, and come with standings that are not stored.
    """
    benchmark, entries, made = board.benchmark, [], {}
    has_score, main = bool(benchmark.spec.verifier.score), main_of(benchmark)
    # A main with no folders of methods has only its standing.
    held: list[HeldMethod | Standing] = [*_rows(benchmark)] or [standings.of_main(benchmark)]
    firsts = provenance.firsts([row.job_id for row in held if row.job_id])
    barred = {job for job, first in firsts.items() if first.route.disqualified}
    for number, row in enumerate(held, 1):
        check = row.head_check
        if check and row.job_id not in barred and (row.sort_key is not None if has_score else check.passed):
            since, outputs = check.job.provenance.since, check.job.provenance.fingerprint
            entries.append(Entry(-number, check.id, check.score, check.passed, since, outputs, method=row.method))
            facts = {"stage": row.stage, "passing": check.passed, "since": since, "method": row.method}
            made[-number] = Standing(route=main, benchmark=benchmark, is_main=True, head_check=check, **facts)
    best: dict[str, Entry] = {}
    routes = [] if only_mains else _contenders(board, entries)
    # On a tie the earlier result stands, and a route before main, which only holds what the route made.
    for each in rank([*routes, *entries], benchmark.spec.verifier.better).entries:
        first = best.setdefault(each.method, each)
        if first.route < 0 < each.route and first.check == each.check:
            best[each.method] = each
    return board.of_only(best.values()), made


def _contenders(board: Board, held: list[Entry]) -> list[Entry]:
    """Of the routes that may be seen: each method's first, and all whose outputs are theirs or main's."""
    ranking = board.ranking()
    if privacy.circle_in(board.benchmark.id) is not None:
        return [each for each in standings.seen_among(board.benchmark, ranking) if each.is_own]
    outputs = {each.outputs for each in (*board.first_of_each_method(), *held)}
    return [each for some in outputs for each in ranking.with_outputs(some) if each.is_own]


def _rows(benchmark: Benchmark) -> list[HeldMethod]:
    return list(benchmark.held_methods.select_related("commit", "job", "head_check__job__provenance").order_by("id"))
