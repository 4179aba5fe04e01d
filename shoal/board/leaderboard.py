"""The leaderboard's rows: of a route, of main, or of a reference."""

import math
from dataclasses import dataclass, field
from typing import Literal

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.board.models import Standing
from verifiers.ranking import sort_key
from verifiers.results.check import Groups, Interval, Quantities


@dataclass(frozen=True)
class Row:
    kind: Literal["route", "main", "reference"]
    name: str
    score: float | None
    quantities: Quantities
    rescaled: Quantities = field(default_factory=dict)
    groups: Groups = field(default_factory=dict)
    standing: Standing | None = None
    interval: Interval | None = None
    rank: int | None = None
    # Whether the comparison with the leader is a tie. None for the leader, for references, and with no units.
    tied: bool | None = None
    leads: bool = False
    # Of references only: whether it is a control, and whether this server computed it or it was published elsewhere.
    control: bool = False
    recomputed: bool = True
    # False for one that has seen the key, and that no route is expected to beat.
    rival: bool = True
    url: str = ""
    note: str = ""
    # Of routes only: the jobs that their owner has run on this benchmark, through any agent.
    attempts: int | None = None
    # The share of the way from the best baseline to the ceiling. Of references, only those two have it.
    to_ceiling: float | None = None

    @property
    def uploaded(self) -> bool:
        return bool(self.standing and self.standing.head_check and self.standing.head_check.uploaded)

    @property
    def method(self) -> str | None:
        return self.standing.method if self.standing and self.standing.route.is_visible else None

    @property
    def owner(self) -> Account | None:
        author = self.standing.route.author if self.standing else None
        return author and (author.owner or author)

    @property
    def category(self) -> str:
        """`kind`, with controls told apart from published methods."""
        return self.kind if self.kind != "reference" else "control" if self.control else "published"


def references(benchmark: Benchmark) -> list[Row]:
    """Best first. A control that this server has measured takes the place of its published figure."""
    spec, measured = benchmark.spec, benchmark.verifier.controls.results
    rows = [
        Row(
            "reference",
            name,
            result.score,
            result.quantities,
            result.rescaled,
            result.groups,
            interval=result.interval,
            control=True,
            rival=result.rival,
            note=result.note,
        )
        for name, result in measured.items()
    ]
    rows += [
        Row(
            "reference",
            published.name,
            published.quantities.get(spec.verifier.score or ""),
            published.quantities,
            control=published.control,
            recomputed=False,
            rival=not (published.control and published.name == "ground_truth"),
            url=published.url,
            note=published.note,
        )
        for published in spec.references
        if not (published.control and published.name in measured)
    ]
    return sorted(rows, key=lambda row: _place(benchmark, row))


def best_reference(benchmark: Benchmark) -> Row | None:
    """The one to beat. The answer key, scored against itself, is no rival."""
    return next((row for row in references(benchmark) if row.rival and row.score is not None), None)


def row_of(standing: Standing) -> Row:
    assert standing.head_check is not None
    result, route = standing.head_check.result, standing.route
    kind: Literal["main", "route"] = "main" if route.is_main else "route"
    return Row(
        kind, route.title, result.score, result.quantities, result.rescaled, result.groups, standing, result.interval
    )


def _place(benchmark: Benchmark, row: Row) -> float:
    key = sort_key(row.score, benchmark.spec.verifier.better)
    return math.inf if key is None else key
