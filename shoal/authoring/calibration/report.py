"""What a calibration found: the contents of calibration.json. For maintainers only."""

import hashlib
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from verifiers.benchmark.digests import verifier_digest
from verifiers.benchmark.fields import Frozen
from verifiers.benchmark.folder import Entry
from verifiers.benchmark.spec import Spec

FILE = "calibration.json"

Standing = Literal["working", "broken", "not necessary"]
# A guard with bounds of its own is `kept`.
Outcome = Literal["required", "recorded", "kept", "no gap"]


class Interval(Frozen):
    value: float
    low: float
    high: float


class Target(Frozen):
    """A quantity to bound, over all rows or in one (column, group). `criterion` is its place, if it has one."""

    name: str
    quantity: str
    part: Literal["endpoint", "checkpoint", "guard"] = "endpoint"
    group: tuple[str, str] | None = None
    criterion: int | None = None

    @property
    def label(self) -> str:
        return f"{self.quantity} in {self.group[1]}" if self.group else self.quantity


class Finding(Frozen):
    """`arms` is by name. `catches` names those whose whole interval is outside the bounds."""

    target: Target
    arms: Annotated[dict[str, Interval], Field(min_length=1)]
    chance: Interval | None = None
    outcome: Outcome = "no gap"
    at_least: float | None = None
    at_most: float | None = None
    catches: list[str] = []

    @property
    def bound(self) -> str:
        ends = (("at least", self.at_least), ("at most", self.at_most))
        return " and ".join(f"{words} {limit:.12g}" for words, limit in ends if limit is not None)

    @property
    def conclusion(self) -> str:
        match self.outcome:
            case "required":
                return f"{'Band' if None not in (self.at_least, self.at_most) else 'Threshold'}: {self.bound}."
            case "recorded":
                what = "no broken arm" if self.target.part == "endpoint" else "nothing that the endpoint lets through"
                return f"Recorded, not required: it catches {what}."
            case "kept":
                return f"The guard keeps its own bound{': ' if self.bound else ''}{self.bound}."
        return "No gap."


class JudgedArm(Frozen):
    name: str
    skips: str | None
    standing: Standing


class Calibration(Frozen):
    """There is a gap if and only if there are no `problems`. `measured_on` is the `fingerprint` of the folder."""

    gap: bool
    problems: list[str]
    arms: list[JudgedArm]
    findings: list[Finding]
    unnecessary_steps: list[str]
    useless_checkpoints: list[str]
    method: str = ""
    warnings: list[str] = []
    measured_on: str = ""

    def rows(self, finding: Finding) -> list[tuple[str, str, Interval]]:
        """The name, standing and interval of each arm, and then of chance."""
        rows: list[tuple[str, str, Interval]]
        rows = [(arm.name, arm.standing, finding.arms[arm.name]) for arm in self.arms if arm.name in finding.arms]
        return [*rows, ("Random answers", "chance", finding.chance)] if finding.chance else rows

    @property
    def summary(self) -> list[str]:
        opening = "There is a gap between the working and the broken arms." if self.gap else "There is no gap."
        steps = [f"Not necessary: {step}. Skipping it does not move the answer." for step in self.unnecessary_steps]
        idle = [f"Catches nothing more, so it is only recorded: {name}." for name in self.useless_checkpoints]
        return [opening, *self.problems, *steps, *idle]

    def is_frozen_in(self, spec: Spec) -> bool:
        """Whether each proposed bound is that of a required criterion."""
        in_force = [(c.quantity, c.groups(), c.limits()) for c in spec.criteria if c.role == "required"]
        return self.gap and all(
            (each.target.quantity, [each.target.group] if each.target.group else [], limits_of(each)) in in_force
            for each in self.findings
            if each.outcome == "required"
        )


def limits_of(finding: Finding) -> dict[str, float]:
    return finding.model_dump(include={"at_least", "at_most"}, exclude_none=True)


def fingerprint(spec: Spec, entries: Sequence[Entry]) -> str:
    """Covers all that the figures depend on. Freezing them does not change it."""
    parts = [verifier_digest(spec.model_copy(update={"criteria": []}), entries)]
    parts += [arm.model_dump_json(exclude_defaults=True) for arm in spec.arms]
    return f"sha256:{hashlib.sha256(''.join(parts).encode()).hexdigest()}"
