"""What a verifier returns: the public check, and beside it what only maintainers may see."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field

from verifiers.benchmark.fields import Bounds, Frozen, OpenBounds
from verifiers.benchmark.spec import Role, Spec
from verifiers.results.evidence import Evidence
from verifiers.text import clipped

__all__ = ["Bounds", "Check", "ControlResult", "Controls", "CriterionResult", "Scored", "Units", "VerifierId"]

MAX_PROBLEMS = 20
MAX_PROBLEM_LENGTH = 1000

Verdict = Literal["passed", "failed", "invalid", "error"]
Quantities = dict[str, float]
AllBounds = dict[str, OpenBounds | Bounds]
Groups = dict[str, dict[str, Quantities]]
# A column and one of its values.
Group = tuple[str, str]


def within(quantities: Quantities, groups: Groups, group: Group | None) -> Quantities:
    """A group's quantities, or with no group those of all conditions."""
    return groups.get(group[0], {}).get(group[1], {}) if group else quantities


class CriterionResult(Frozen):
    """`met` is None while a bound is main's and main is unknown, and where there is no bound."""

    name: str
    role: Role
    value: float | None
    met: bool | None
    bound: str = ""


class VerifierId(Frozen):
    version: int | None = None
    digest: str | None = None


class Interval(Frozen):
    """It spans 95 % of the scores of resampled `units`."""

    low: float
    high: float
    units: int


class Check(Frozen):
    """A verdict. Anyone may read all of it."""

    verdict: Verdict
    score: float | None = None
    interval: Interval | None = None
    quantities: Quantities = {}
    rescaled: Quantities = {}
    groups: Groups = {}
    criteria: list[CriterionResult] = []
    problems: list[str] = []
    warnings: list[str] = []
    # Whether a pass held on the sealed part. None if that was not asked.
    pass_confirmed: bool | None = None
    # How many runs, each with a seed of its own, the figures are the mean of.
    seeds: int = 1
    verifier: VerifierId = VerifierId()

    @classmethod
    def error(cls, sentence: str) -> Self:
        return cls(verdict="error", problems=[_encodable(sentence)])

    @classmethod
    def invalid(cls, problems: Iterable[str]) -> Self:
        listed = list(problems)
        shown = [_encodable(clipped(problem, MAX_PROBLEM_LENGTH)) for problem in listed[:MAX_PROBLEMS]]
        if len(listed) > MAX_PROBLEMS:
            shown.append(f"And {len(listed) - MAX_PROBLEMS:,} more.")
        return cls(verdict="invalid", problems=shown)

    def stamped(self, *, version: int | None, digest: str) -> Self:
        """The same check, naming the verifier that made it."""
        return self.model_copy(update={"verifier": VerifierId(version=version, digest=digest)})


def _encodable(text: str) -> str:
    # Lone surrogates cannot be written as UTF-8, and PostgreSQL refuses NUL.
    return text.encode(errors="replace").decode().replace("\0", "?")


class Units(Frozen):
    """For each condition: its perturbation, its groups, and each quantity's value there. For maintainers only.

    A unit is a perturbation with all its conditions. `figures` says how a check's figures follow from them.
    """

    perturbations: list[str]
    groups: dict[str, list[str]] = {}
    values: dict[str, list[float]]
    bounds: AllBounds = {}
    # Each condition's stratum, where some are scored alone, and the bounds of those that have their own.
    strata: list[str] = Field([], exclude_if=lambda strata: not strata)
    bounds_by_stratum: dict[str, AllBounds] = Field({}, exclude_if=lambda bounds: not bounds)
    # Where the runs of several seeds differ, each one's values. `values` is then their mean.
    runs: list[dict[str, list[float]]] = []
    # Whatever is shown of them has three significant digits.
    coarse: bool = False
    # The groups that criteria name, which are shown however small they are.
    named: list[Group] = []


class Scored(Frozen):
    """`private` is the scorer's own output or a traceback. Like `units`, it is for maintainers only.

    `sealed` is the check of the sealed part, which nobody sees before the benchmark closes.
    `evidence` is what confirmations are decided from, where a part is sealed. Nobody ever sees it.
    `fingerprint` is the same for outputs that hold the same values, however they were saved.
    """

    check: Check
    sealed: Check | None = None
    evidence: Evidence | None = None
    units: Units | None = None
    private: str = ""
    fingerprint: str = ""
    # These two never leave the verifier. They let it take the mean of several runs.
    of_sealed_part: "Scored | None" = Field(None, exclude=True)
    # The figures that the criteria were judged on, if the check shows coarser ones.
    exact: "ControlResult | None" = Field(None, exclude=True)


class ControlResult(Frozen):
    """A `rival` is one that a route could have made, and so must beat. The others have seen the key."""

    score: float | None
    quantities: Quantities
    groups: Groups = {}
    rescaled: Quantities = {}
    interval: Interval | None = None
    rival: bool = True
    note: str = ""


class Split(Frozen):
    """A regime, worked out: each condition's side, or "" for neither. `withheld` says why it may not be shown."""

    name: str
    # The two sides, under the name that is stored.
    arms: tuple[str, str]
    labels: list[str]
    withheld: str = ""


class Controls(Frozen):
    """Measured once for a verifier version. Empty for a kind without controls. `public` has what anyone may see."""

    bounds: AllBounds = {}
    # Where strata have bounds of their own. `bounds` is then their mean.
    bounds_by_stratum: dict[str, AllBounds] = Field({}, exclude_if=lambda bounds: not bounds)
    results: dict[str, ControlResult] = {}
    # Of the rivals.
    units: dict[str, Units] = {}
    regimes: list[Split] = []
    # By an estimate's `label`, where a part is sealed: the mean and the standard deviation of random answers.
    by_chance: dict[str, tuple[float, float]] = {}
    sealed: "Controls | None" = None
    # Why no part is sealed, as a sentence. Empty if one is.
    unsealed_because: str = ""
    # How many units each part has, where a part is sealed and that is known.
    sealed_units: int = 0
    open_units: int = 0

    @property
    def sealed_share(self) -> float | None:
        return self.sealed_units / (self.sealed_units + self.open_units) if self.sealed_units else None

    def in_force(self, spec: Spec) -> Spec:
        """`spec`, without its split if the key did not allow one."""
        return spec.on_the_whole_key() if self.unsealed_because else spec

    def public(self) -> "Controls":
        return self.model_copy(update={"units": {}, "regimes": [], "sealed": None})
