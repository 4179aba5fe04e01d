"""From the arms' intervals to thresholds, or to the reasons why there are none. Nothing here runs or writes."""

import math
from collections.abc import Sequence

from shoal.authoring.calibration.report import Calibration, Finding, Interval, JudgedArm, Standing, Target
from verifiers.benchmark.gates import Arm
from verifiers.benchmark.spec import Criterion, Spec
from verifiers.errors import BenchmarkError
from verifiers.text import clipped, joined, quoted

# Figures this close, relatively, differ by rounding alone.
_ROUNDING = 1e-9


def targets_of(spec: Spec) -> list[Target]:
    """One for each group of each criterion but those of progress. With no endpoint, the score or else each quantity."""
    if not any(arm.skips for arm in spec.arms) or all(arm.skips for arm in spec.arms):
        raise BenchmarkError(
            "benchmark.toml needs [[arms]]: at least one that does the work, and one that skips a step."
        )
    targets = []
    for place, criterion in enumerate(spec.criteria):
        if criterion.role == "progress" or "main" in criterion.limits().values():
            continue
        groups: list[tuple[str, str] | None] = [*dict.fromkeys(criterion.groups())] or [None]
        for group in groups:
            name = f"{clipped(criterion.name, 110)} ({clipped(group[1])})" if group and groups[1:] else criterion.name
            targets.append(
                Target(name=name, quantity=criterion.quantity, part=criterion.part, group=group, criterion=place)
            )
    if not any(target.part == "endpoint" for target in targets):
        names = [spec.verifier.score] if spec.verifier.score else spec.verifier.quantity_names()
        free = [name for name in names if name not in {target.quantity for target in targets}]
        if not free:
            raise BenchmarkError("There is no endpoint to calibrate. Give the verifier a quantity for it.")
        targets = [*(Target(name=name, quantity=name) for name in free), *targets]
    return targets


def decide(arms: Sequence[Arm], criteria: Sequence[Criterion], measured: Sequence[Finding]) -> Calibration:
    """`measured` has the intervals of each target, and nothing decided yet."""
    judged = [JudgedArm(name=arm.name, skips=arm.skips, standing=_standing(arm, arms, measured)) for arm in arms]
    broken = [arm.name for arm in judged if arm.standing == "broken"]
    owners = [None if each.target.criterion is None else criteria[each.target.criterion] for each in measured]
    bounded = [_bounded(each, owner, judged) for each, owner in zip(measured, owners, strict=True)]
    by_endpoints = {name for each in bounded if each.target.part == "endpoint" for name in each.catches}
    findings = [_settled(each, owner, by_endpoints) for each, owner in zip(bounded, owners, strict=True)]

    problems = _problems(judged, findings, owners)
    if problems:
        unset: dict[str, object] = {"outcome": "no gap", "at_least": None, "at_most": None, "catches": []}
        findings = [each.model_copy(update=unset) if each.outcome == "required" else each for each in findings]
    needed = {arm.skips for arm in judged if arm.name in broken}
    idle = [each.target for each in findings if each.outcome == "recorded" and not problems]
    return Calibration(
        gap=not problems,
        problems=problems,
        arms=judged,
        findings=findings,
        unnecessary_steps=[*dict.fromkeys(arm.skips for arm in judged if arm.skips and arm.skips not in needed)],
        useless_checkpoints=[target.name for target in idle if target.part == "checkpoint"],
    )


def _standing(arm: Arm, arms: Sequence[Arm], measured: Sequence[Finding]) -> Standing:
    if not arm.skips:
        return "working"
    working = [other.name for other in arms if not other.skips]
    unmoved = all(any(_alike(each.arms[arm.name], each.arms[name]) for name in working) for each in measured)
    return "not necessary" if unmoved else "broken"


def _alike(one: Interval, other: Interval) -> bool:
    """Whether either's value is inside the other's interval. A mere overlap shows neither this nor a gap."""
    return any(not _before(a.value, b.low) and not _before(b.high, a.value) for a, b in ((one, other), (other, one)))


def _before(low: float, high: float) -> bool:
    return low < high and not math.isclose(low, high, rel_tol=_ROUNDING)


def _must_pass(finding: Finding, arms: Sequence[JudgedArm]) -> tuple[float, float]:
    """The working arms' intervals, and the value of any arm that skips only what is not necessary."""
    figures = [finding.arms[arm.name].value for arm in arms if arm.standing != "broken"]
    working = [finding.arms[arm.name] for arm in arms if arm.standing == "working"]
    figures += [end for each in working for end in (each.low, each.high)]
    return min(figures), max(figures)


def _bounded(finding: Finding, owner: Criterion | None, arms: Sequence[JudgedArm]) -> Finding:
    """With bounds that shut out all that can be shut out."""
    broken = {arm.name: finding.arms[arm.name] for arm in arms if arm.standing == "broken"}
    if owner and owner.part == "guard" and owner.role == "required":
        fixed = {relation: limit for relation, limit in owner.limits().items() if not isinstance(limit, str)}
        least, most = fixed.get("at_least", fixed.get("above")), fixed.get("at_most", fixed.get("below"))
        finding = finding.model_copy(update={"outcome": "kept"})
    else:
        low, high = _must_pass(finding, arms)
        rivals = [*broken.values(), *([finding.chance] if finding.chance and finding.target.part == "endpoint" else [])]
        below = [top for each in rivals if _before(top := max(each.high, each.value), low)]
        above = [foot for each in rivals if _before(high, foot := min(each.low, each.value))]
        least, most = in_gap(max(below), low) if below else None, in_gap(high, min(above)) if above else None
    finding = finding.model_copy(update={"at_least": least, "at_most": most})
    if finding.outcome == "kept":
        catches = [name for name, each in broken.items() if _shuts_out(finding, each)]
    else:
        catches = [name for name, each in broken.items() if _is_clear(finding, each, arms)]
    return finding.model_copy(update={"catches": catches})


def _is_clear(finding: Finding, rival: Interval, arms: Sequence[JudgedArm]) -> bool:
    low, high = _must_pass(finding, arms)
    return _before(max(rival.high, rival.value), low) or _before(high, min(rival.low, rival.value))


def _shuts_out(finding: Finding, each: Interval) -> bool:
    under = finding.at_least is not None and each.high < finding.at_least
    return under or (finding.at_most is not None and each.low > finding.at_most)


def _settled(finding: Finding, owner: Criterion | None, by_endpoints: set[str]) -> Finding:
    if finding.outcome == "kept":
        return finding
    is_endpoint = finding.target.part == "endpoint"
    if finding.bound if is_endpoint else set(finding.catches) - by_endpoints:
        return finding.model_copy(update={"outcome": "required"})
    # Dropping an endpoint that the maintainer requires would change the question.
    outcome = "no gap" if is_endpoint and owner and owner.role == "required" else "recorded"
    return finding.model_copy(update={"outcome": outcome, "at_least": None, "at_most": None})


def _problems(arms: Sequence[JudgedArm], findings: Sequence[Finding], owners: Sequence[Criterion | None]) -> list[str]:
    broken = [arm.name for arm in arms if arm.standing == "broken"]
    caught = {name for each in findings if each.outcome in ("required", "kept") for name in each.catches}
    endpoints = [each for each in findings if each.target.part == "endpoint"]
    problems = [] if broken else ["No arm is broken: skipping their steps does not move the answer."]
    if free := [quoted(name) for name in broken if name not in caught]:
        problems.append(f"No bound separates {joined(free)} from the working arms: their intervals leave no gap.")
    chances = [_is_clear(each, each.chance, arms) for each in endpoints if each.chance]
    if chances and not any(chances):
        problems.append("Random answers would pass: their interval reaches those of the working arms.")
    unbounded = endpoints if not any(each.bound for each in endpoints) else []
    if not problems and (lacking := unbounded or [each for each in endpoints if each.outcome == "no gap"]):
        names = joined([each.target.label for each in lacking])
        problems.append(f"Neither a broken arm nor chance lies clear of the working arms on {names}.")
    for each, owner in zip(findings, owners, strict=True):
        for arm in arms if owner and each.outcome == "kept" else ():
            value = each.arms[arm.name].value
            on_an_open_end = owner is not None and value in (owner.above, owner.below)
            if arm.standing != "broken" and (
                on_an_open_end or _shuts_out(each, Interval(value=value, low=value, high=value))
            ):
                problems.append(f"The guard {quoted(each.target.name)} fails {quoted(arm.name)}, which should pass.")
    return problems


def in_gap(low: float, high: float) -> float:
    """The midpoint, to the fewest digits that keep it in the middle half of the gap."""
    middle, slack = low / 2 + high / 2, high / 4 - low / 4
    if abs(middle) <= slack:
        return 0.0
    return next(short for digits in range(1, 18) if abs((short := float(f"{middle:.{digits}g}")) - middle) <= slack)
