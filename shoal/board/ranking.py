"""A benchmark's ranking, as `verifiers.ranking.rank` gives it. Each process keeps it, and reads only what changes."""

import math
import uuid
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.core.cache import cache
from django.db import connection
from django.db.models import Q, QuerySet

from shoal.apps.benchmarks.models import Benchmark
from shoal.board.figures import Figures
from shoal.board.models import Standing
from shoal.database.prepared import Prepared
from verifiers.ranking import Entry, Ranked, Ranking, exchanged, rank, sort_key
from verifiers.results.check import Group

_AT_ONCE = 256
_FIELDS = (
    *("revision", "sort_key", "head_check__verifier", "route__number", "head_check", "head_check__score", "passing"),
    *("since", "job__provenance__fingerprint", "same_as", "holds_disqualified", "method"),
)


@dataclass(frozen=True)
class Board:
    """The entries at one revision of the standings. A newer one takes over its orders, and mends each when asked."""

    benchmark: Benchmark
    mark: str
    figures: Figures
    revision: int = -1
    entries: dict[int, Entry] = field(default_factory=dict)
    # Each is kept with what it was made from.
    _rankings: dict[Group | None, tuple[dict[int, Entry], Ranking]] = field(default_factory=dict)
    _orders: dict[object, tuple[dict[int, Ranked], list[tuple[Any, Ranked]]]] = field(default_factory=dict)

    def of_only(self, entries: Collection[Entry]) -> "Board":
        return Board(self.benchmark, self.mark, self.figures, self.revision, {each.route: each for each in entries})

    def ranking(self, group: Group | None = None) -> Ranking:
        """Within a group, by the score of its conditions alone."""
        verifier = self.benchmark.spec.verifier
        source, ranking = self._rankings.get(group) or (
            {},
            rank([], verifier.better, partial(self.figures.versus, group)),
        )
        if source is self.entries:
            return ranking
        changes = {route: self.entries.get(route) for route in _differing(source, self.entries)}
        if group and verifier.score:
            scores = self.figures.values([each.check for each in changes.values() if each], verifier.score, group)
            changes = {
                route: each._replace(score=scores[each.check]) if each and each.check in scores else None
                for route, each in changes.items()
            }
        self._rankings[group] = self.entries, (ranking := ranking.after(changes))
        return ranking

    def sorted_by(self, quantity: str, first: str, group: Group | None) -> Iterator[tuple[float, Entry]]:
        """Each behind its key. The ranking decides among equals, and those without the quantity come last."""

        def keys(entries: list[Entry]) -> list[float]:
            values = self.figures.values([each.check for each in entries], quantity, group)
            return [key_of(values.get(each.check), first) for each in entries]

        return ((key, row.entry) for key, row in self._order((quantity, first), group, keys))

    def first_of_each_method(self) -> Iterator[Entry]:
        """Among the routes' own results."""
        rows, place = self._by_method(), 0
        while place < len(rows):
            (method, is_others), row = rows[place]
            if not is_others:
                yield row.entry
            place = bisect_left(rows, ((method, 2),), place)

    @property
    def has_methods(self) -> bool:
        return any(method for (method, _), _ in self._by_method()[-1:])

    def _by_method(self) -> list[tuple[Any, Ranked]]:
        return self._order("method", None, lambda entries: [(each.method, not each.is_own) for each in entries])

    def _order(
        self, name: object, group: Group | None, keys: Callable[[list[Entry]], list[Any]]
    ) -> list[tuple[Any, Ranked]]:
        """The ranking sorted again, by keys that never change for an entry."""
        now, (source, order) = self.ranking(group).by_route, self._orders.get((name, group), ({}, []))
        if source is not now:
            routes = _differing(source, now)
            gone, new = (
                list(zip(keys([row.entry for row in rows]), rows, strict=True))
                for rows in ([side[route] for route in routes if route in side] for side in (source, now))
            )
            self._orders[name, group] = now, (order := exchanged(order, gone, new))
        return order


def key_of(value: float | None, first: str) -> float:
    return math.inf if (key := sort_key(value, first)) is None else key


def _differing(old: dict[int, Any], new: dict[int, Any]) -> Collection[int]:
    """An unchanged value is the very same object in both, which Python passes over quickly."""
    return {route for route, _ in old.items() ^ new.items()} if old else new.keys()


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
    return [_renewed(board, changed[board.benchmark.id]) for board in boards]


def _renewed(board: Board, rows: Sequence[Sequence[Any]]) -> Board:
    board = _updated(board, rows) if rows else board
    if not connection.in_atomic_block:  # What a transaction sees may yet be rolled back.
        _boards[board.benchmark.id] = board
    return board


def _kept(benchmark: Benchmark) -> Board:
    # Django's cache would copy a board on every reading. It holds only a mark, so that clearing it clears these too.
    mark = str(cache.get_or_set(f"board:{benchmark.id}:{benchmark.current_id}", uuid.uuid4, timeout=None))
    board = _boards.get(benchmark.id)
    return board if board and board.mark == mark else Board(benchmark, mark, Figures(benchmark.spec))


def _updated(board: Board, rows: Sequence[Sequence[Any]]) -> Board:
    entries, has_score = board.entries.copy(), bool(board.benchmark.spec.verifier.score)
    for _, key, verifier, route, check, score, passed, *rest in rows:
        if verifier == board.benchmark.current_id and (key is not None if has_score else passed):
            entries[route] = Entry(route, check, score if has_score else None, passed, *rest)
        else:
            entries.pop(route, None)
    revision = max(row[0] for row in rows)
    if all(entries.get(row[3]) == board.entries.get(row[3]) for row in rows):
        return replace(board, revision=revision)
    rankings, orders = board._rankings.copy(), board._orders.copy()
    return replace(board, revision=revision, entries=entries, _rankings=rankings, _orders=orders)


def board_of(benchmark: Benchmark) -> Board:
    board = _kept(benchmark)
    return _renewed(board, _changes(benchmark.id, board.revision))


@Prepared
def _changes(benchmark: int, revision: int) -> QuerySet[Standing, Any]:
    return Standing.objects.filter(benchmark=benchmark, revision__gt=revision).values_list(*_FIELDS)


def ranking_of(benchmark: Benchmark) -> Ranking:
    return board_of(benchmark).ranking()
