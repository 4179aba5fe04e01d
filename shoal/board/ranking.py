"""A benchmark's ranking, as `verifiers.ranking.rank` gives it. Each process keeps it, and reads only what changes."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.core.cache import cache
from django.db import connection
from django.db.models import Q

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check, units_of
from shoal.board.models import Standing
from verifiers.ranking import Entry, Ranking, rank
from verifiers.results import compare
from verifiers.results.check import Group, Groups, Quantities, within
from verifiers.results.compare import Comparison

_AT_ONCE = 256
_FIELDS = (
    *("revision", "sort_key", "head_check__verifier", "route__number", "head_check", "head_check__score", "passing"),
    *("since", "job__provenance__fingerprint", "same_as", "holds_disqualified", "method"),
)


@dataclass(frozen=True)
class Board:
    """The entries at one revision of the standings. A newer one takes over what is known of checks, which is final."""

    benchmark: Benchmark
    mark: str
    revision: int = -1
    entries: dict[int, Entry] = field(default_factory=dict)
    _rankings: dict[Group | None, Ranking] = field(default_factory=dict)
    _figures: dict[int, tuple[Quantities, Groups]] = field(default_factory=dict)
    # By group: its leader's check, and others' against that.
    _comparisons: dict[Group | None, tuple[int, dict[int, Comparison | None]]] = field(default_factory=dict)

    def ranking(self, group: Group | None = None) -> Ranking:
        """Within a group, by the score of its conditions alone."""
        if group not in self._rankings:
            verifier, entries = self.benchmark.spec.verifier, list(self.entries.values())
            if group and verifier.score:
                scores = self.values(verifier.score, group)
                entries = [each._replace(score=scores[each.check]) for each in entries if each.check in scores]
            self._rankings[group] = rank(entries, verifier.better, partial(self._versus, group))
        return self._rankings[group]

    def values(self, quantity: str, group: Group | None) -> dict[int, float]:
        """By check, for each entry that has the quantity."""
        checks = {each.check for each in self.entries.values()}
        unread = list(checks - self._figures.keys())
        for start in range(0, len(unread), _AT_ONCE):
            documents = Check.objects.filter(id__in=unread[start : start + _AT_ONCE]).values_list("id", "document")
            self._figures.update({number: (each["quantities"], each["groups"]) for number, each in documents})
        return {n: value for n in checks if (value := within(*self._figures[n], group).get(quantity)) is not None}

    def _versus(self, group: Group | None, checks: Sequence[int], leader: int) -> dict[int, Comparison | None]:
        if not (spec := self.benchmark.spec).has_units:
            return dict.fromkeys(checks)
        against, known = self._comparisons.get(group, (leader, {}))
        self._comparisons[group] = leader, (known := known if against == leader else {})
        unknown = list({*checks} - known.keys())
        for start in range(0, len(unknown), _AT_ONCE):
            units = units_of([leader, *(some := unknown[start : start + _AT_ONCE])])
            known.update(
                zip(some, compare.versus_each(spec, [units[n] for n in some], units[leader], group), strict=True)
            )
        return known


_boards: dict[int, Board] = {}


def boards_of(benchmarks: Sequence[Benchmark]) -> list[Board]:
    """In one query for each few hundred."""
    boards, changed = list(map(_kept, benchmarks)), defaultdict(list)
    for start in range(0, len(boards), _AT_ONCE):
        newer = (
            Q(benchmark=each.benchmark.id, revision__gt=each.revision) for each in boards[start : start + _AT_ONCE]
        )
        for benchmark, *row in Standing.objects.filter(Q(*newer, _connector=Q.OR)).values_list("benchmark", *_FIELDS):
            changed[benchmark].append(row)
    boards = [_updated(board, rows) if (rows := changed.get(board.benchmark.id)) else board for board in boards]
    if not connection.in_atomic_block:  # What a transaction sees may yet be rolled back.
        _boards.update({board.benchmark.id: board for board in boards})
    return boards


def _kept(benchmark: Benchmark) -> Board:
    # Django's cache would copy a board on every reading. It holds only a mark, so that clearing it clears these too.
    mark = str(cache.get_or_set(f"board:{benchmark.id}:{benchmark.current_id}", uuid.uuid4, timeout=None))
    board = _boards.get(benchmark.id)
    return board if board and board.mark == mark else Board(benchmark, mark)


def _updated(board: Board, rows: list[list[Any]]) -> Board:
    entries, has_score = dict(board.entries), bool(board.benchmark.spec.verifier.score)
    for _, key, verifier, route, check, score, passed, *rest in rows:
        if verifier == board.benchmark.current_id and (key is not None if has_score else passed):
            entries[route] = Entry(route, check, score if has_score else None, passed, *rest)
        else:
            entries.pop(route, None)
    rankings = board._rankings if entries == board.entries else {}
    return replace(board, revision=max(row[0] for row in rows), entries=entries, _rankings=rankings)


def board_of(benchmark: Benchmark) -> Board:
    return boards_of([benchmark])[0]


def ranking_of(benchmark: Benchmark) -> Ranking:
    return board_of(benchmark).ranking()
