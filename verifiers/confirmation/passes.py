"""Does a pass on the open part hold on the sealed one?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from verifiers.benchmark.spec import Criterion, Spec
from verifiers.confirmation.budget import FRESH, Stake
from verifiers.results import rounding, tails
from verifiers.results.check import Check, Controls, CriterionResult, Group, Scored, within
from verifiers.results.evidence import Estimate, Evidence, label, over_seeds, standard_error

# On a fresh budget, the sealed figure may fall this many standard errors short of its bound.
ALLOWANCE = 2
# Where a scorer gives no standard errors nothing can tighten, so a person's tries are bounded instead.
MOST_REFUSALS = 20
CRITERION = "Holds on the sealed part"


def is_asked(spec: Spec, scored: Scored) -> bool:
    """Whether it passed on the open part, and that claims something which the sealed part can judge."""
    if scored.check.verdict != "passed" or scored.evidence is None:
        return False
    sealed = scored.evidence.sealed
    claims = any(bound.label in part.estimates or not part.accepted for bound in _bounds(spec) for part in sealed)
    return claims or len(scored.check.criteria) > len(spec.criteria)


def answered(check: Check, *, confirmed: bool) -> Check:
    """A pass of the open part, with the sealed part's answer in it."""
    if confirmed:
        return check.model_copy(update={"pass_confirmed": True})
    criteria = [*check.criteria, CriterionResult(name=CRITERION, role="required", value=None, met=False)]
    return check.model_copy(update={"pass_confirmed": False, "verdict": "failed", "criteria": criteria})


def on_a_fresh_budget(spec: Spec, scored: Scored, controls: Controls) -> Scored:
    """With the verdict that a server would give to the first who asks."""
    if scored.evidence is None or not is_asked(spec, scored):
        return scored
    confirmed = holds(spec, scored.evidence, controls.sealed or Controls(), FRESH)
    return scored.model_copy(update={"check": answered(scored.check, confirmed=confirmed)})


def holds(spec: Spec, evidence: Evidence, controls: Controls, stake: Stake) -> bool:
    """`controls` are those of the sealed part. A quantity or a group that this part lacks is not asked about."""
    known = True
    for bound in _bounds(spec):
        shown, found = (over_seeds(parts, bound.label) for parts in (evidence.open, evidence.sealed))
        if shown is None or found is None:
            continue
        known &= found.error is not None
        if not _clears(spec, bound, shown, found, controls, stake):
            return False
    accepted = all(part.accepted for part in evidence.sealed)
    return accepted and (stake.refusals < MOST_REFUSALS or (known and any(True for _ in _bounds(spec))))


@dataclass(frozen=True)
class _Bound:
    criterion: Criterion
    group: Group | None
    relation: str

    @property
    def label(self) -> str:
        return label(self.criterion.quantity, self.group)


def _bounds(spec: Spec) -> Iterator[_Bound]:
    for criterion in (each for each in spec.criteria if each.role == "required"):
        groups: list[Group | None] = [*criterion.groups()] or [None]
        yield from (_Bound(criterion, group, relation) for group in groups for relation in criterion.limits())


def _clears(spec: Spec, bound: _Bound, shown: Estimate, found: Estimate, controls: Controls, stake: Stake) -> bool:
    # An upper bound is turned into a lower one.
    sign, quantity = 1 if bound.relation in ("above", "at_least") else -1, bound.criterion.quantity
    rivals = (within(each.quantities, each.groups, bound.group) for each in controls.results.values() if each.rival)
    control = max((sign * each[quantity] for each in rivals if quantity in each), default=-math.inf)
    limit = bound.criterion.limits()[bound.relation]
    if limit == "controls" and bound.relation in ("above", "below") and any(found.margins.values()):
        slack = rounding.slack(spec.verifier, quantity, sign * control)
        beaten = (_is_gain([sign * fold for fold in folds], stake) for folds in found.margins.values())
        return sign * found.value > control + slack and all(beaten)
    threshold = control if isinstance(limit, str) else sign * limit
    error, freedom = found.error or 0, found.units - 1 if found.units > 1 else math.inf
    now, fresh = (tails.critical(each.level, freedom) * error for each in (stake, FRESH))
    # Wild answers on the sealed part would widen its error, and must not widen the allowance.
    usual = (shown.error or 0) * math.sqrt(shown.size / found.size if found.size else 1)
    bar = max(threshold - ALLOWANCE * min(error, usual), min(threshold, control + fresh)) + now - fresh
    if found.chance is not None and sign * found.chance < threshold:
        bar = max(bar, sign * found.chance + tails.critical(stake.level) * found.chance_error)
    if math.isinf(bar):  # The bound is "controls", and none has this figure here.
        return True
    slack = rounding.slack(spec.verifier, quantity, sign * bar) if isinstance(limit, str) else 0
    margin = max(slack, rounding.ARITHMETIC * abs(bar))
    return (
        sign * found.value > bar + margin
        if bound.relation in ("above", "below")
        else sign * found.value >= bar - margin
    )


def _is_gain(folds: list[float], stake: Stake) -> bool:
    """Beating a control gets no allowance, or that control with a fitted open part would pass half of the time."""
    least = tails.critical(stake.level, len(folds) - 1) * (standard_error(folds) or 0)
    # A group of few units cannot show anything rarer than that all of them gain.
    return fmean(folds) > least and tails.chance_of_signs(folds) <= max(stake.level, 0.5 ** len(folds))
