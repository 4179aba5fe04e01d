"""Routes from left to right as they were opened, each at its score, and joined to its parents."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import quantiles

from shoal.board.lineage import Line, Node
from shoal.web.charts.geometry import Mark, percent, round_levels
from verifiers.text import counted

# Routes with no score lie on a strip beneath the others.
_SCORED, _STRIP = 0.88, 0.98
_LARGEST = 1e300
# As many as fit on a phone.
_LABELS = 7


@dataclass(frozen=True)
class LineageChart:
    levels: list[Mark]
    edges: list[Mark]
    # Each with its route's number.
    dots: list[tuple[int, Mark]]
    numbers: list[Mark]
    alternative: str


def lineage_chart(nodes: Sequence[Node], line: Line, better: str) -> LineageChart | None:
    """The line's own steps stand at the scores that they had then."""
    if not nodes:
        return None
    rows = {node.standing.route.number: node.standing for node in nodes}
    scores = {
        n: row.head_check.score if row.head_check and not row.route.disqualified else None for n, row in rows.items()
    }
    steps = {step.route.number: step for step in reversed(line.steps)}
    scores |= {number: step.score for number, step in steps.items()}
    known = sorted(max(-_LARGEST, min(_LARGEST, score)) for score in scores.values() if score is not None)
    levels = round_levels(*_range(known, [step.score for step in line.steps if step.score is not None], better))
    order = {number: place for place, number in enumerate(sorted(scores))}

    def height(score: float | None) -> str:
        if score is None:
            return percent(_STRIP)
        return percent(_SCORED * min(1, max(0, (levels[-1] - score) / (levels[-1] - levels[0]))))

    generations = _generations(nodes, list(order))

    def at(number: int) -> tuple[str, str]:
        # With no scores, all would lie on one line, and no edge could be told from another.
        rise = generations[number] / max(1, *generations.values())
        y = height(scores[number]) if known else percent(_SCORED * (1 - rise))
        return percent((order[number] + 0.5) / len(order)), y

    def edge(parent: int, child: int, kind: str) -> Mark:
        (x, y), (x2, y2) = at(parent), at(child)
        return Mark(x, y, kind=kind, x2=x2, y2=y2)

    def dot(number: int) -> Mark:
        route, row = (steps.get(number) or rows[number]).route, rows.get(number)
        kind = "confirmed" if row and row.confirmation == "confirmed" else "passed" if row and row.passing else "failed"
        score = "no score" if scores[number] is None else f"{scores[number]:.6g}"
        name = "Main" if route.is_main else f"Route {number}, {route.title}"
        return Mark(*at(number), f"{name}: {score}", "step" if number in steps else kind)

    edges = [
        edge(each, node.standing.route.number, "descent") for node in nodes for each in node.parents if each in order
    ]
    edges += [edge(one.route.number, other.route.number, "main") for one, other in pairwise(line.steps)]
    every = -(-len(order) // _LABELS)
    marks = [Mark(y=height(level), label=f"{level:.6g}".replace("-", "−")) for level in levels] if known else []
    words = f"{counted(len(nodes), 'route')}, from left to right as they were opened, each joined to what it took in."
    heights = (
        "A score far behind the rest is drawn at the edge."
        if known
        else "None has a score, so each stands above its parents."
    )
    return LineageChart(
        levels=marks + [Mark(y=height(None), label="none")] * (bool(known) and None in scores.values()),
        edges=edges,
        dots=[(number, dot(number)) for number in order],
        numbers=[Mark(at(number)[0], label=str(number or "main")) for number in list(order)[::every]],
        alternative=f"{words} {heights} The tables give the same.",
    )


def _generations(nodes: Sequence[Node], numbers: list[int]) -> dict[int, int]:
    parents = {node.standing.route.number: node.parents for node in nodes}
    found: dict[int, int] = {}
    for number in numbers:
        found[number] = max((found[each] + 1 for each in parents.get(number, ()) if each in found), default=0)
    return found


def _range(known: list[float], on_the_line: list[float], better: str) -> tuple[float, float]:
    """One wild score must not flatten all the others."""
    if len(known) < 8:
        return (known[0], known[-1]) if known else (0, 1)
    first, _, third = quantiles(known, n=4)
    reach = 3 * (third - first)
    near = [each for each in known if (each <= third + reach if better == "lower" else each >= first - reach)]
    near += [max(-_LARGEST, min(_LARGEST, each)) for each in on_the_line]
    return min(near), max(near)
