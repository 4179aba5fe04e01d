"""The one ranking: places, ties, the leader, and whether its lead is real. Every view shows what `rank` gives."""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

if TYPE_CHECKING:  # It brings numpy, which the command line does without.
    from verifiers.results.compare import Comparison

# Main's number among the routes.
MAIN = 0

# Each of some checks against one other, by their ids. None where the units are too few to resample.
Versus = Callable[[Sequence[int], int], Mapping[int, "Comparison | None"]]
Item = TypeVar("Item", bound=tuple[Any, ...])

# Up to so many are put in their places one by one. For more, sorting is quicker.
_FEW = 200


class Entry(NamedTuple):
    """A result on the board."""

    route: int
    check: int
    # None in a gate without a score, where all who pass stand in the order of their times.
    score: float | None
    passed: bool
    since: datetime
    # Equal for equal outputs.
    outputs: str
    # Another person's route that had those outputs first, or 0.
    same_as: int = 0
    # Of main only: it holds a disqualified route's result, which is shown and counts for nothing.
    disqualified: bool = False
    method: str = ""

    @property
    def may_lead(self) -> bool:
        return not (self.same_as or self.disqualified)

    @property
    def is_own(self) -> bool:
        """Whether it counts as a route's own result."""
        return self.route != MAIN and not self.same_as


class Ranked(NamedTuple):
    """An entry behind what it is sorted by."""

    key: float
    repeats: bool
    since: datetime
    behind: bool
    route: int
    entry: Entry


@dataclass(frozen=True)
class Lead:
    """`rival` is the best one that ties with the leader, or else the runner-up. `versus` is the rival's gain."""

    verdict: Literal["real", "tie", "behind", "failed", "unknown", "alone"]
    rival: Entry | None = None
    versus: "Comparison | None" = None


def sort_key(score: float | None, better: str) -> float | None:
    """A number that puts the best score first in ascending order, or None for a score that does not rank."""
    if better not in ("higher", "lower"):
        raise ValueError(f'better must be "higher" or "lower", not {better!r}.')
    if score is None or not math.isfinite(score):
        return None
    # Starting from 0.0 keeps a score of zero from becoming -0.0.
    return 0.0 - score if better == "higher" else 0.0 + score


def no_comparisons(checks: Sequence[int], other: int) -> dict[int, None]:
    return dict.fromkeys(checks)


def rank(entries: Iterable[Entry], better: str, versus: Versus = no_comparisons) -> "Ranking":
    """Best first, and on equal scores the earlier first. Equal outputs share their original's score."""
    return Ranking(better, versus).after({each.route: each for each in entries})


def exchanged(ordered: list[Item], gone: Collection[Item], new: Collection[Item]) -> list[Item]:
    """A copy of a sorted list, without some items and with others."""
    items = ordered.copy()
    for each in gone:
        del items[bisect_left(items, each)]
    if len(new) > _FEW:
        return sorted([*items, *new])
    for each in new:
        items.insert(bisect_left(items, each), each)
    return items


def _ranked(entry: Entry, key: float) -> Ranked:
    # Main heads the routes that share its score, but did not pass a gate before the route that it adopted.
    behind = (entry.route == MAIN) == (entry.score is None)
    return Ranked(key, bool(entry.same_as), entry.since, behind, entry.route, entry)


def _unplaced(rows: Iterable[Ranked]) -> list[Ranked]:
    return [each for each in rows if not each.entry.is_own or each.entry.score is None]


@dataclass(frozen=True)
class _Beaten:
    """What an earlier ranking found: `leader` beats every rival before `until`, or all. It did not see `unseen`."""

    leader: Entry | None
    until: Ranked | None
    unseen: frozenset[int] = frozenset([MAIN])


@dataclass(frozen=True)
class Ranking:
    """Comparisons are costly, so each is asked for only when something that rests on it is."""

    better: str
    versus: Versus
    rows: list[Ranked] = field(default_factory=list)
    by_route: dict[int, Ranked] = field(default_factory=dict)
    # The oldest first.
    by_outputs: dict[str, list[tuple[datetime, bool, int]]] = field(default_factory=dict)
    _unplaced: list[Ranked] = field(default_factory=list)
    _beaten: _Beaten | None = None

    def after(self, changes: Mapping[int, Entry | None]) -> "Ranking":
        """The ranking in which these routes have other entries, or none. Only they are put in order again."""
        by_outputs, entries = self._regrouped(changes)
        keys: dict[str, float] = {}
        for outputs in {each.outputs for each in entries.values()}:
            oldest = by_outputs[outputs][0][-1]
            keys[outputs] = sort_key((entries.get(oldest) or self.by_route[oldest].entry).score, self.better) or 0.0
        by_route = self.by_route.copy()
        gone = [by_route.pop(route) for route in {*changes, *entries} if route in by_route]
        new = [_ranked(each, keys[each.outputs]) for each in entries.values()]
        by_route.update((each.route, each) for each in new)
        rows, unplaced = exchanged(self.rows, gone, new), exchanged(self._unplaced, _unplaced(gone), _unplaced(new))
        beaten = self._beaten
        if (lead := vars(self).get("lead")) and lead.verdict in ("real", "tie", "unknown"):
            beaten = _Beaten(self.leader, None if lead.verdict == "real" else self.by_route[lead.rival.route])
        beaten = beaten and replace(beaten, unseen=beaten.unseen.union(entries))
        return Ranking(self.better, self.versus, rows, by_route, by_outputs, unplaced, beaten)

    def _regrouped(
        self, changes: Mapping[int, Entry | None]
    ) -> tuple[dict[str, list[tuple[datetime, bool, int]]], dict[int, Entry]]:
        """The new `by_outputs`, and the entries that need a place: the changed, and those whose original has."""
        entries = {route: each for route, each in changes.items() if each}
        moves: dict[str, tuple[list[Any], list[Any]]] = {}
        before = (self.by_route[route].entry for route in changes if route in self.by_route)
        for side, some in enumerate((before, entries.values())):
            for each in some:
                moves.setdefault(each.outputs, ([], []))[side].append((each.since, bool(each.same_as), each.route))
        by_outputs = self.by_outputs.copy()
        for outputs, (gone, new) in moves.items():
            old = by_outputs.pop(outputs, [])
            if sharing := exchanged(old, gone, new):
                by_outputs[outputs] = sharing
            if old and sharing and (old[0][-1] in changes or sharing[0][-1] in changes):
                entries |= {route: self.by_route[route].entry for *_, route in sharing if route not in changes}
        return by_outputs, entries

    @cached_property
    def entries(self) -> list[Entry]:
        return list(map(itemgetter(-1), self.rows))

    def __iter__(self) -> Iterator[Entry]:
        return map(itemgetter(-1), self.rows)

    def among(self, routes: Iterable[int]) -> list[Entry]:
        """The entries of those that have one, in their order."""
        return [each.entry for each in sorted(self.by_route[route] for route in {*routes} if route in self.by_route)]

    def with_outputs(self, outputs: str) -> Iterator[Entry]:
        return (self.by_route[route].entry for *_, route in self.by_outputs.get(outputs, ()))

    def routes(self, count: int | None = None) -> list[Entry]:
        """The best of those that count as a route's own result."""
        return list(islice((each for each in self if each.is_own), count))

    def place_of(self, route: int) -> int | None:
        """Equal scores share one. Main, a repeat of another's outputs, and a gate's routes have none."""
        if (row := self.by_route.get(route)) is None or _unplaced([row]):
            return None
        return 1 + bisect_left(self.rows, (row.key,)) - bisect_left(self._unplaced, (row.key,))

    @cached_property
    def leader(self) -> Entry | None:
        return next((each for each in self if each.score is not None and each.may_lead), None)

    @property
    def named_leader(self) -> Entry | None:
        """Who has the credit for the lead: where main holds a route's result, that route."""
        return next(filter(self.leads, self.routes(1)), self.leader)

    def leads(self, entry: Entry) -> bool:
        """Main leads with the route that it adopted, and a person's branches with the same outputs lead together."""
        return self.leader is not None and entry.outputs == self.leader.outputs and entry.may_lead

    def ties(self, entries: Iterable[Entry]) -> dict[int, bool | None]:
        """By route, whether it ties with the leader. None for the leader, and where nothing can tell."""
        rivals = [each for each in entries if not (self.leads(each) or each.disqualified)]
        return {each.route: tied for each, _, tied in self._against_the_leader(rivals)}

    @cached_property
    def lead(self) -> Lead | None:
        """A lead is real if the leader has passed, and is better than every rival by more than the noise."""
        if self.leader is None:
            return None
        first = next(self._rivals(self.rows), None)
        if not self.leader.passed or first is None:
            return Lead("alone" if self.leader.passed else "failed")
        if self.by_route[first.route].key < self.by_route[self.leader.route].key:
            # It repeats outputs whose first route has moved on, so it has no place.
            return Lead("behind", first)
        rivals, count = self._rivals(self._not_known_as_beaten()), 0
        while batch := list(islice(rivals, min(8 + 4 * count, 256))):
            count += len(batch)
            for rival, comparison, tied in self._against_the_leader(batch):
                if tied or comparison is None or comparison.verdict != "worse":
                    return Lead("unknown" if tied is None else "tie", rival, comparison)
        return Lead("real", first, self._against_the_leader([first])[0][1])

    def _rivals(self, rows: Iterable[Ranked]) -> Iterator[Entry]:
        for *_, each in rows:
            # Where main holds a route's result, that route is the rival.
            is_held = each.route == MAIN and any(other.is_own for other in self.with_outputs(each.outputs))
            if not (self.leads(each) or each.disqualified or is_held):
                yield each

    def _not_known_as_beaten(self) -> Iterable[Ranked]:
        if (known := self._beaten) is None or known.leader != self.leader:
            return self.rows
        unseen = sorted(self.by_route[route] for route in known.unseen if route in self.by_route)
        if (until := known.until) is None:
            return unseen
        return chain((each for each in unseen if each < until), islice(self.rows, bisect_left(self.rows, until), None))

    def _against_the_leader(self, rivals: Sequence[Entry]) -> list[tuple[Entry, "Comparison | None", bool | None]]:
        if (leader := self.leader) is None or not rivals:
            return []
        comparisons, found = self.versus([each.check for each in rivals], leader.check), []
        for each in rivals:
            comparison, equal = comparisons[each.check], each.score == leader.score or each.outputs == leader.outputs
            found.append((each, comparison, equal or (comparison.verdict == "tie" if comparison else None)))
        return found
