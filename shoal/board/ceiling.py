"""How much of the way from the best baseline to the ceiling a score has come. It uses public figures only."""

from dataclasses import dataclass

from shoal.apps.benchmarks.models import Verifier
from verifiers.ranking import sort_key
from verifiers.results.check import Group, within
from verifiers.results.rounding import slack

CEILING = "replicate"
# It has seen the key, so it is no rival. But it knows only the average, and the way starts no lower.
FLOOR = "mean_response"


@dataclass(frozen=True)
class Way:
    """From the score of the control `baseline` to that of the ceiling, which is better."""

    baseline: str
    start: float
    end: float

    def share(self, score: float | None) -> float | None:
        """0 at the baseline and 1 at the ceiling. A score may lie beyond either."""
        return None if score is None else (score - self.start) / (self.end - self.start) + 0.0


def way_of(verifier: Verifier, group: Group | None) -> Way | None:
    """None without a ceiling, or with one that is not beyond the best baseline. A group has a way of its own."""
    table, results = verifier.spec.verifier, verifier.controls.results
    scores = {
        name: within(each.quantities, each.groups, group).get(table.score or "") for name, each in results.items()
    }
    keys = {name: key for name, score in scores.items() if (key := sort_key(score, table.better)) is not None}
    rivals = [name for name in keys if results[name].rival or name == FLOOR]
    if CEILING not in keys or not rivals:
        return None
    best = min(rivals, key=keys.__getitem__)
    start, end = scores[best], scores[CEILING]
    assert start is not None
    assert end is not None
    return Way(best, start, end) if keys[best] - keys[CEILING] > slack(table, table.score or "", start) else None
