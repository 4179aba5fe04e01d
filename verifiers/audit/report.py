"""What an audit found. Anyone may read all of it: its figures are of the open part, to three significant digits."""

from typing import Self

from verifiers.benchmark.fields import Frozen
from verifiers.results.check import Interval, Quantities


class Figures(Frozen):
    """An entry's or a control's."""

    name: str
    title: str
    note: str
    score: float | None
    interval: Interval | None
    quantities: Quantities


class EntryResult(Figures):
    passes: bool = False
    # It meets the criteria, by so little that the sealed part would be expected to refuse it.
    is_lucky: bool = False
    # Whether it beats the audit's `bar` beyond luck.
    beats: bool = False
    # Why the verifier refused it as invalid, if it did.
    problem: str = ""

    @property
    def outcome(self) -> str:
        if self.wins:
            return " and ".join(["passes"] * self.passes + ["beats the bar"] * self.beats)
        return "is invalid" if self.problem else "meets the criteria by luck" if self.is_lucky else "does not win"

    @property
    def wins(self) -> bool:
        return self.passes or self.beats


class Skipped(Frozen):
    name: str
    title: str
    reason: str


class Audit(Frozen):
    """It names no criterion, since those can be reworded without a new verifier version."""

    entries: list[EntryResult] = []
    skipped: list[Skipped] = []
    # What the entries were made from, or why there are none.
    source: str = ""
    # What no entry may beat: the linear baseline, or what stands in for it.
    bar: Figures | None = None
    bar_note: str = ""
    dynamic_range: Quantities = {}
    dynamic_range_note: str = ""
    smallest_gain: float | None = None
    smallest_gain_note: str = ""

    @classmethod
    def of_no_entries(cls, kind: str) -> Self:
        return cls(source=f"A {kind} verifier is not audited: Shoal cannot know what outputs to make for it.")

    @property
    def winners(self) -> list[EntryResult]:
        return [entry for entry in self.entries if entry.wins]
