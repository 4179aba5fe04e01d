"""An audit as pictures: the entries on the scale of each quantity that decides, and each metric's dynamic range."""

from dataclasses import dataclass

from shoal.web.charts.geometry import Mark, percent, round_levels
from verifiers.audit.findings import deciding_quantities
from verifiers.audit.report import Audit, Figures
from verifiers.benchmark.spec import Spec
from verifiers.results.check import Controls

_MOST_CHARTS = 4
_DRAWABLE = 1e300


@dataclass(frozen=True)
class Row:
    """`kind` is "winner", "entry" or "bar". `span` runs from `x` to `x2`."""

    figures: Figures
    kind: str
    dot: Mark
    span: Mark | None


@dataclass(frozen=True)
class EntryChart:
    """`zone` is where the quantity meets its criteria. It starts at `x` and is `x2` wide."""

    quantity: str
    better: str | None
    rows: list[Row]
    bar: Mark | None
    zone: Mark | None
    levels: list[Mark]


def entry_charts(spec: Spec, controls: Controls, audit: Audit) -> list[EntryChart]:
    known = (name for name in deciding_quantities(spec) if any(name in each.quantities for each in audit.entries))
    return [_chart(spec, controls, audit, name) for name in list(known)[:_MOST_CHARTS]]


def _chart(spec: Spec, controls: Controls, audit: Audit, quantity: str) -> EntryChart:
    better, is_score = spec.verifier.good(quantity), quantity == spec.verifier.score
    kinds = {entry.name: "winner" if entry.wins else "entry" for entry in audit.entries}
    listed: list[Figures] = [*audit.entries, *([audit.bar] if audit.bar and audit.bar.name not in kinds else [])]
    shown = [each for each in listed if quantity in each.quantities]
    shown.sort(key=lambda each: each.quantities[quantity], reverse=better != "lower")
    spans = {each.name: (each.interval.low, each.interval.high) for each in shown if is_score and each.interval}
    low, high = _limits(spec, controls, quantity)
    values = [*(each.quantities[quantity] for each in shown), *(end for ends in spans.values() for end in ends)]
    values = [max(-_DRAWABLE, min(_DRAWABLE, each)) for each in (*values, low, high) if each is not None]
    # The zone that passes must show, though no entry is in it.
    room = (max(values) - min(values)) / 20
    levels = round_levels(min(values) - room * (high == min(values)), max(values) + room * (low == max(values)))

    def share(number: float) -> float:
        return min(1, max(0, (number - levels[0]) / (levels[-1] - levels[0])))

    def row(each: Figures) -> Row:
        ends, value = [percent(share(end)) for end in spans.get(each.name, ())], each.quantities[quantity]
        dot = Mark(percent(share(value)), label=_written(value))
        return Row(each, kinds.get(each.name, "bar"), dot, Mark(ends[0], x2=ends[1]) if ends else None)

    left, right = 0 if low is None else share(low), 1 if high is None else share(high)
    anchors = {levels[0]: "start", levels[-1]: "end"}
    return EntryChart(
        quantity=quantity,
        better=better,
        rows=[row(each) for each in shown],
        bar=Mark(percent(share(audit.bar.quantities[quantity]))) if is_score and audit.bar else None,
        zone=None if low is None and high is None else Mark(percent(left), x2=percent(max(0, right - left))),
        levels=[Mark(percent(share(x)), label=_written(x), kind=anchors.get(x, "middle")) for x in levels],
    )


def _limits(spec: Spec, controls: Controls, quantity: str) -> tuple[float | None, float | None]:
    """The tightest lower and upper bound that the required criteria set over all conditions."""
    rivals = [x.quantities[quantity] for x in controls.results.values() if x.rival and quantity in x.quantities]
    lower: list[float] = []
    upper: list[float] = []
    for criterion in spec.criteria:
        if (criterion.quantity, criterion.role) == (quantity, "required") and not criterion.where:
            for relation, limit in criterion.limits().items():
                (lower if relation in ("above", "at_least") else upper).extend(
                    rivals if isinstance(limit, str) else [limit]
                )
    return max(lower, default=None), min(upper, default=None)


def range_bars(audit: Audit) -> dict[str, Mark]:
    """By quantity, on a scale from −1 to 1. Each starts at `x` and is `x2` wide."""
    return {
        name: Mark(
            percent((1 + min(value, 0)) / 2),
            label=f"{value:.2f}".replace("-", "−"),
            kind="" if value > 0 else "blind",
            x2=percent(abs(value) / 2),
        )
        for name, value in sorted(audit.dynamic_range.items(), key=lambda each: -each[1])
    }


def _written(value: float) -> str:
    return f"{value:g}".replace("-", "−")
