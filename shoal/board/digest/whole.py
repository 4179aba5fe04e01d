from dataclasses import dataclass
from datetime import datetime

from django.utils.http import urlencode

from shoal.apps.accounts.services import find_account
from shoal.apps.benchmarks.models import Benchmark
from shoal.board.digest import failures, gains, needs
from shoal.board.digest.cost import Cost, cost
from shoal.board.digest.window import Section, Window, start_of


@dataclass(frozen=True)
class Digest:
    since: datetime
    headline: str
    sections: list[Section]
    cost: Cost
    path: str


def digest(benchmark: Benchmark, *, since: str = "", owner: str = "") -> Digest:
    window = Window(benchmark, start_of(since or "12h"), find_account(owner).name if owner else "")
    parts = (
        needs.needs_a_person,
        gains.adopted,
        gains.confirmed,
        gains.looked_better,
        failures.failed,
        failures.dead_ends,
    )
    asked = {"since": window.since.strftime("%Y-%m-%dT%H:%M:%SZ"), **({"owner": window.owner} if owner else {})}
    path = f"{benchmark.get_absolute_url()}digest/?{urlencode(asked, doseq=False).replace('%3A', ':')}"
    return Digest(window.since, gains.headline(window), [part(window) for part in parts], cost(window), path)
