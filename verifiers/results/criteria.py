"""Criteria: from quantities to a verdict."""

import operator
from collections.abc import Sequence

from verifiers.benchmark.spec import Criterion, Limit, Spec, describe_limit
from verifiers.results import rounding
from verifiers.results.check import (
    Check,
    ControlResult,
    Controls,
    CriterionResult,
    Group,
    Groups,
    Quantities,
    Verdict,
    within,
)
from verifiers.text import joined

_HOLDS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}
_LOWER_BOUNDS = ("above", "at_least")


def evaluate(
    spec: Spec, quantities: Quantities, groups: Groups, controls: Controls, *, exact: ControlResult | None = None
) -> list[CriterionResult]:
    """The result of each criterion, in order. Those bounded by main stay open.

    With `exact`, those figures decide, and the others are only shown.
    """
    own = ControlResult(score=None, quantities=quantities, groups=groups)
    rivals = [result for result in controls.results.values() if result.rival]
    results = [_judge(spec, criterion, own, {"controls": rivals}) for criterion in spec.criteria]
    if exact is None:
        return results
    judged = evaluate(spec, exact.quantities, exact.groups, controls)
    return [result.model_copy(update={"met": each.met}) for result, each in zip(results, judged, strict=True)]


def verdict(results: Sequence[CriterionResult]) -> Verdict:
    return "passed" if all(result.met for result in results if result.role == "required") else "failed"


def against_main(spec: Spec, check: Check, main: Check | None) -> Check:
    """`check` with its criteria that are bounded by main decided. Both checks must be by the verifier of `spec`.

    They stay open where main has no valid check. Names are taken from `spec`, as rewording makes no new version.
    """
    if len(check.criteria) < len(spec.criteria):
        return check
    rivals = {"main": [main] if main and main.verifier.digest == check.verifier.digest else []}
    results = [
        _judge(spec, criterion, check, rivals)
        if "main" in criterion.limits().values()
        else result.model_copy(update={"name": criterion.name})
        for criterion, result in zip(spec.criteria, check.criteria, strict=False)
    ]
    return check.model_copy(update={"criteria": results + check.criteria[len(results) :]})


def _judge(
    spec: Spec,
    criterion: Criterion,
    own: Check | ControlResult,
    rivals: dict[str, list[Check]] | dict[str, list[ControlResult]],
) -> CriterionResult:
    groups: list[Group | None] = [*criterion.groups()] or [None]
    values = [_value(own, criterion.quantity, group) for group in groups]
    limits = [
        {
            relation: _resolve(relation, limit, [_value(r, criterion.quantity, group) for r in rivals.get(limit, [])])
            if isinstance(limit, str)
            else limit
            for relation, limit in criterion.limits().items()
        }
        for group in groups
    ]
    known = [(value, limit) for value, limit in zip(values, limits, strict=True) if value is not None]
    complete = len(known) == len(groups)
    return CriterionResult(
        name=criterion.name,
        role=criterion.role,
        value=min(known, key=lambda pair: _margin(*pair))[0] if complete else None,
        met=_met(spec, criterion, known) if complete else False,
        bound=_bound(groups, limits),
    )


def _value(measured: Check | ControlResult, quantity: str, group: Group | None) -> float | None:
    return within(measured.quantities, measured.groups, group).get(quantity)


def _resolve(relation: str, limit: Limit, values: list[float | None]) -> Limit:
    """The hardest of `values` to get past, or the word `limit` itself if there are none."""
    known = [value for value in values if value is not None]
    if not known:
        return limit
    return max(known) if relation in _LOWER_BOUNDS else min(known)


def _margin(value: float, limits: dict[str, Limit]) -> float:
    """How far inside its bounds a value is. Of several groups, the one that is nearest to failing is shown."""
    numbers = {relation: 0.0 if isinstance(limit, str) else limit for relation, limit in limits.items()}
    gaps = [value - limit if relation in _LOWER_BOUNDS else limit - value for relation, limit in numbers.items()]
    return min(gaps, default=value)


def _met(spec: Spec, criterion: Criterion, groups: list[tuple[float, dict[str, Limit]]]) -> bool | None:
    """A value that differs from its bound by rounding alone is equal to it."""
    held = []
    for value, limits in groups:
        for relation, limit in limits.items():
            if isinstance(limit, str):
                return None
            is_rivals = isinstance(getattr(criterion, relation), str)
            slack = rounding.slack(spec.verifier, criterion.quantity, limit) if is_rivals else 0
            is_equal = abs(value - limit) <= max(slack, rounding.ARITHMETIC * abs(limit))
            held.append(_HOLDS[relation](limit if is_equal else value, limit))
    return all(held) if held else None


def _bound(groups: list[Group | None], limits: list[dict[str, Limit]]) -> str:
    """Such as "above 0.257", or "above 0.21 in B cells and above 0.3 in Myeloid cells"."""
    places: dict[str, list[str]] = {}
    for group, bounds in zip(groups, limits, strict=True):
        text = " and ".join(describe_limit(relation, _rounded(limit)) for relation, limit in bounds.items())
        places.setdefault(text, []).extend([group[1]] if group else [])
    return joined([f"{text} in {joined(names)}".strip() if names else text for text, names in places.items()])


def _rounded(limit: Limit) -> Limit:
    return limit if isinstance(limit, str) else float(f"{limit:.6g}")
