"""The one ranking: places, ties, the leader, and whether its lead is real. Every view shows what `rank` gives."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # It brings numpy, which the command line does without.
    from verifiers.results.compare import Comparison

# Main's number among the routes.
MAIN = 0

# Each of some checks against one other, by their ids. None where the units are too few to resample.
Versus = Callable[[Sequence[int], int], Mapping[int, "Comparison | None"]]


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
    by_age = sorted(entries, key=lambda each: (each.since, bool(each.same_as)))
    keys: dict[str, float] = {}
    for each in by_age:
        if each.outputs not in keys:
            keys[each.outputs] = sort_key(each.score, better) or 0.0

    def order(each: Entry) -> tuple[float, bool, datetime, bool, int]:
        # Main heads the routes that share its score, but did not pass a gate before the route that it adopted.
        behind = (each.route == MAIN) == (each.score is None)
        return keys[each.outputs], bool(each.same_as), each.since, behind, each.route

    ordered = sorted(by_age, key=order)
    return Ranking(ordered, [keys[each.outputs] for each in ordered], versus)


@dataclass(frozen=True)
class Ranking:
    """Comparisons are costly, so each is asked for only when something that rests on it is."""

    entries: list[Entry]
    keys: list[float]
    versus: Versus

    @cached_property
    def routes(self) -> list[Entry]:
        """Those that count as a route's own result."""
        return [each for each in self.entries if each.route != MAIN and not each.same_as]

    @cached_property
    def places(self) -> dict[int, int]:
        """By route. Equal scores share one. Main, a repeat of another's outputs, and a gate's routes have none."""
        places: dict[int, int] = {}
        starts: dict[float, int] = {}
        for each, key in zip(self.entries, self.keys, strict=True):
            if each.route != MAIN and not each.same_as and each.score is not None:
                places[each.route] = starts.setdefault(key, len(places) + 1)
        return places

    @cached_property
    def leader(self) -> Entry | None:
        return next((each for each in self.entries if each.may_lead and each.score is not None), None)

    @property
    def named_leader(self) -> Entry | None:
        """Who has the credit for the lead: where main holds a route's result, that route."""
        return self.routes[0] if self.routes and self.leads(self.routes[0]) else self.leader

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
        own = {each.outputs for each in self.routes}
        # Where main holds a route's result, that route is the rival.
        rivals = [
            each
            for each in self.entries
            if not (self.leads(each) or each.disqualified or (each.route == MAIN and each.outputs in own))
        ]
        if not self.leader.passed or not rivals:
            return Lead("alone" if self.leader.passed else "failed")
        if self.keys[self.entries.index(rivals[0])] < self.keys[self.entries.index(self.leader)]:
            # It repeats outputs whose first route has moved on, so it has no place.
            return Lead("behind", rivals[0])
        start, real = 0, None
        while batch := rivals[start : start + min(8 + 4 * start, 256)]:
            start += len(batch)
            for rival, comparison, tied in self._against_the_leader(batch):
                if tied or comparison is None or comparison.verdict != "worse":
                    return Lead("unknown" if tied is None else "tie", rival, comparison)
                real = real or Lead("real", rival, comparison)
        return real

    def _against_the_leader(self, rivals: Sequence[Entry]) -> list[tuple[Entry, "Comparison | None", bool | None]]:
        if (leader := self.leader) is None or not rivals:
            return []
        comparisons, found = self.versus([each.check for each in rivals], leader.check), []
        for each in rivals:
            comparison, equal = comparisons[each.check], each.score == leader.score or each.outputs == leader.outputs
            found.append((each, comparison, equal or (comparison.verdict == "tie" if comparison else None)))
        return found
