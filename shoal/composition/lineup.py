"""Whose curves are drawn."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from shoal.benchmarks.models import Benchmark
from shoal.routes.models import MAIN_NUMBER
from verifiers.fields import Frozen

LEADERS = 4


class Entrant(Frozen):
    kind: Literal["main", "route", "baseline"]
    name: str
    route: int | None = None
    check: int | None = None
    uploaded: bool = False

    @property
    def title(self) -> str:
        """A route may have a baseline's name."""
        return f"the {self.name} baseline" if self.kind == "baseline" else self.name


@dataclass(frozen=True)
class Lineup:
    """Main, if it has a score, and then the leading routes. Routes with one check share the first one's curve."""

    verifier: int
    entrants: list[Entrant]

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()


def lineup(benchmark: Benchmark) -> Lineup:
    ranked = benchmark.standings.filter(verifier=benchmark.current_id, sort_key__isnull=False, same_as=0)
    rows = ranked.order_by("sort_key", "route").values_list(
        "route__number", "route__branch", "head_check_id", "head_check__uploaded"
    )
    main = list(rows.filter(route__benchmark=benchmark, route__number=MAIN_NUMBER))
    found: dict[int, Entrant] = {}
    for number, branch, check, uploaded in [*main, *rows[: 10 * LEADERS]]:
        kind: Literal["main", "route"] = "main" if number == MAIN_NUMBER else "route"
        found.setdefault(check, Entrant(kind=kind, name=branch, route=number, check=check, uploaded=uploaded))
    return Lineup(benchmark.current_id or 0, list(found.values())[: len(main) + LEADERS])
