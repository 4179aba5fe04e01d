"""A quantity's figures: exact for the verdict, and in public too coarse and too few to spell out the key."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from verifiers.benchmark.spec import Spec
from verifiers.kinds.table.measuring import Joined
from verifiers.metrics import endpoints
from verifiers.results.check import ControlResult, Groups

# A figure over fewer rows than this has about as many values as the rows have keys.
SMALLEST_GROUP = 8

Figure = Callable[[Joined, str | None], float | None]


def exact(joined: Joined, group: str | None) -> float | None:
    return joined.value(group)


def without_outliers(joined: Joined, group: str | None) -> float | None:
    """Every endpoint but the mean goes by order or by count, and so has none."""
    if joined.measure.endpoint != "mean":
        return joined.value(group)
    return joined.of_changed(endpoints.without_outliers, group)


def public(joined: Joined, group: str | None) -> float | None:
    """An exact sum of values such as 1, 2, 4, 8 names its rows, so a mean over rows that the key chose is rounded."""
    measure, key = joined.measure, joined.key
    if measure.endpoint != "mean":
        return joined.value(group)
    if _is_own_mean(joined, grouped=group is not None):
        return joined.value(group)
    rows = key.sizes[group] if measure.among else max(joined.answered, len(key.ids))
    return joined.of_changed(partial(endpoints.coarse, bits=min(max(rows // 3, 3), 10)), group)


def _is_own_mean(joined: Joined, *, grouped: bool) -> bool:
    """Whether it is a mean that the output's author could work out alone."""
    measure, key = joined.measure, joined.key
    has_every_row = len(key.ids) == (len(key.listed or ()) if measure.lists_publicly else joined.answered)
    return measure.endpoint == "mean" and has_every_row and (not grouped or measure.group in measure.ids)


def summary(spec: Spec, answers: Mapping[str, Sequence[Joined]], figure: Figure) -> ControlResult:
    """Each quantity's mean over its answers. It is left out of a group in which the key does not define it."""
    quantities: dict[str, float] = {}
    groups: Groups = {}
    named = {group for criterion in spec.criteria for group in criterion.groups()}
    for name, each in answers.items():
        for group in [None, *_shown_groups(each[0], named)] if each else []:
            if values := [value for joined in each if (value := figure(joined, group)) is not None]:
                into = groups.setdefault(each[0].measure.group or "", {}).setdefault(group, {}) if group else quantities
                into[name] = float(np.mean(values))
    return ControlResult(score=quantities.get(spec.verifier.score or ""), quantities=quantities, groups=groups)


def _shown_groups(joined: Joined, named: set[tuple[str, str]]) -> list[str]:
    measure, key = joined.measure, joined.key
    # An overlap's rows are a few among all candidates.
    if measure.endpoint == "overlap" or _is_own_mean(joined, grouped=True):
        return list(key.groups)
    return [group for group in key.groups if key.sizes[group] >= SMALLEST_GROUP or (measure.group, group) in named]
