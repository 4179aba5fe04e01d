"""What each agent is asked to do next, so that they do not all do the same."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from shoal.agents.journal import Round
from shoal.client.shapes import Attempt, Briefing, FreeIssue, Strength

_PARENTS = 5


@dataclass(frozen=True)
class Direction:
    """With no `parents`, it starts from main."""

    kind: Literal["improve", "change", "combine"] = "improve"
    issue: FreeIssue | None = None
    parents: Sequence[Attempt] = ()
    # What each of the two to combine is best in.
    strengths: Sequence[Strength] = ()


def best_that_held(briefing: Briefing) -> float | None:
    """With its sign such that more is better. Where the sealed part answers, only a confirmed gain is one."""

    def held(attempt: Attempt) -> bool:
        if attempt["confirmation"] or briefing["confirms_gains"]:
            return attempt["confirmation"] == "confirmed"
        return not attempt["versus_main"] or attempt["versus_main"]["verdict"] == "better"

    scores = [briefing["main"]["score"], *(each["score"] for each in briefing["best"] if held(each))]
    sign = 1 if briefing["better"] == "higher" else -1
    return max((sign * score for score in scores if score is not None), default=None)


class Director:
    """It deals out whatever has been dealt least."""

    def __init__(self, earlier: Sequence[Round]) -> None:
        self._issues = Counter(each.issue for each in earlier)
        self._parents = Counter(tuple(each.parents) for each in earlier)
        self._taken: dict[str, int] = {}
        self._turns = len(earlier)
        self._lock = threading.Lock()

    def direct(self, agent: str, briefing: Briefing, *, is_stuck: bool) -> Direction:
        with self._lock:
            self._turns += 1
            self._taken.pop(agent, None)
            untried = (each for each in _pairs(briefing) if not self._parents[each[0]["route"], each[1]["route"]])
            if is_stuck and self._turns % 2 and (pair := next(untried, None)):
                self._parents[pair[0]["route"], pair[1]["route"]] += 1
                routes = {each["route"]: each for each in briefing["best"]}
                return Direction("combine", None, [routes[each["route"]] for each in pair], pair)
            issue = self._issue(agent, briefing)
            return Direction("change", issue) if is_stuck else Direction("improve", issue, self._parent(briefing))

    def release(self, agent: str) -> None:
        with self._lock:
            self._taken.pop(agent, None)

    def _issue(self, agent: str, briefing: Briefing) -> FreeIssue | None:
        free = [each for each in briefing["free_issues"] if each["number"] not in self._taken.values()]
        if issue := min(free, key=lambda each: self._issues[each["number"]], default=None):
            self._taken[agent] = issue["number"]
            self._issues[issue["number"]] += 1
        return issue

    def _parent(self, briefing: Briefing) -> list[Attempt]:
        """Main, which alone has been verified as a whole, gets every other turn."""
        worthy = [each for each in briefing["best"] if _is_a_start(each) and _keeps_up(each)][:_PARENTS]
        if not worthy or self._turns % 2:
            return []
        chosen = min(worthy, key=lambda each: max(each["children"], self._parents[each["route"],]))
        self._parents[chosen["route"],] += 1
        return [chosen]


def _is_a_start(attempt: Attempt) -> bool:
    is_code = attempt["has_branch"] and not attempt["uploaded"] and not attempt["same_outputs_as"]
    return is_code and attempt["score"] is not None


def _keeps_up(attempt: Attempt) -> bool:
    is_worse = attempt["versus_main"] and attempt["versus_main"]["verdict"] == "worse"
    return attempt["state"] == "open" and not is_worse and attempt["confirmation"] != "not_confirmed"


def _pairs(briefing: Briefing) -> list[tuple[Strength, Strength]]:
    """Routes that are each the best in another group."""
    starts = {each["route"] for each in briefing["best"] if _is_a_start(each)}
    leaders = list({each["route"]: each for each in briefing["strengths"] if each["route"] in starts}.values())
    return [(one, other) for one in leaders for other in leaders if one["route"] < other["route"]]
