"""Whose curves are drawn."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from shoal.benchmarks.models import Benchmark
from shoal.board import standings
from shoal.board.models import Standing
from shoal.board.ranking import ranking_of
from shoal.routes.models import MAIN_NUMBER
from verifiers.fields import Frozen
from verifiers.ranking import Entry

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
    entries = ranking_of(benchmark).entries
    main = [each for each in entries if each.route == MAIN_NUMBER]
    found: dict[str, Entry] = {}
    for each in (*main, *(each for each in entries[: 10 * LEADERS] if not each.same_as)):
        found.setdefault(each.outputs, each)
    chosen = list(found.values())[: len(main) + LEADERS]
    rows = standings.of_entries(benchmark, chosen)
    return Lineup(benchmark.current_id or 0, [_entrant(each, rows[each.route]) for each in chosen])


def _entrant(entry: Entry, row: Standing) -> Entrant:
    uploaded = bool(row.head_check and row.head_check.uploaded)
    kind: Literal["main", "route"] = "main" if row.is_main else "route"
    return Entrant(kind=kind, name=row.route.branch, route=entry.route, check=entry.check, uploaded=uploaded)
