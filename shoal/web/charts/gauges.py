"""A criterion as a picture: where a value must lie, where it does, and where chance would."""

from dataclasses import dataclass

from shoal.web.charts.geometry import Mark, percent, round_levels
from shoal.web.text import figures
from verifiers.benchmark.spec import Criterion
from verifiers.results.check import Controls, within

_DRAWABLE = 1e300


@dataclass(frozen=True)
class Gauge:
    """`zone` starts at `x` and is `x2` wide."""

    zone: Mark
    edges: list[Mark]
    chance: Mark | None
    value: Mark | None
    alternative: str


def chance_of(criterion: Criterion, controls: Controls) -> float | None:
    """The figure that benchmark.toml states, or else the one that the verifier measured."""
    if criterion.chance is not None or not (measured := controls.results.get("chance")):
        return criterion.chance
    groups = criterion.groups()
    return within(measured.quantities, measured.groups, groups[0] if groups else None).get(criterion.quantity)


def gauge(criterion: Criterion, chance: float | None, value: float | None, extent: tuple[float, float]) -> Gauge | None:
    """None where the bounds are no fixed numbers."""
    limits = {relation: limit for relation, limit in criterion.limits().items() if not isinstance(limit, str)}
    if not limits or len(limits) < len(criterion.limits()):
        return None
    low, high = limits.get("above", limits.get("at_least")), limits.get("below", limits.get("at_most"))
    shown = [max(-_DRAWABLE, min(_DRAWABLE, each)) for each in (low, high, chance, value) if each is not None]
    room = (max(shown) - min(shown)) / 5
    start, *_, end = round_levels(min(shown) - room, max(shown) + room)
    if extent[0] <= min(shown) and max(shown) <= extent[1]:
        start, end = max(start, extent[0]), min(end, extent[1])

    def share(number: float) -> float:
        return min(1, max(0, (number - start) / (end - start)))

    left, right = 0 if low is None else share(low), 1 if high is None else share(high)
    words = [f"It passes with {criterion.describe()}."]
    words += [
        f"{name} is {figures.measure(x)}." for name, x in (("The value", value), ("Chance", chance)) if x is not None
    ]
    return Gauge(
        zone=Mark(percent(left), x2=percent(right - left)),
        edges=[
            Mark(
                percent(share(limit)),
                label=f"{limit:.4g}".replace("-", "−"),
                kind=anchor if len(limits) > 1 else "middle",
            )
            for limit, anchor in ((low, "end"), (high, "start"))
            if limit is not None
        ],
        chance=None if chance is None else Mark(percent(share(chance)), label=f"chance {figures.score(chance)}"),
        value=None if value is None else Mark(percent(share(value)), label=figures.measure(value)),
        alternative=" ".join(words),
    )
