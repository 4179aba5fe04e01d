"""What the rounds have cost, and whether a cap allows another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from shoal.agents.journal import Round
from verifiers.text import counted


@dataclass(frozen=True)
class Spending:
    """`charged` also has the rounds of unknown cost. It is None if there are only such."""

    known_usd: float | None
    unknown: int
    charged: float | None

    @classmethod
    def of(cls, rounds: Sequence[Round]) -> Self:
        """An unknown cost counts as the dearest round's, or as the fastest spending over its time if that is more."""
        ended = [each for each in rounds if each.ending]
        known = [(cost, max(each.seconds, 1)) for each in ended if (cost := each.usage.cost_usd) is not None]
        silent = [each.seconds for each in ended if each.usage.cost_usd is None]
        if not known:
            return cls(None, len(silent), None if silent else 0)
        paid, dearest = sum(cost for cost, _ in known), max(cost for cost, _ in known)
        # A round that failed before it reached its model says nothing of what the others cost.
        if silent and not paid and all(each.went_wrong for each in ended if each.usage.cost_usd is not None):
            return cls(paid, len(silent), None)
        fastest = max(cost / seconds for cost, seconds in known)
        return cls(paid, len(silent), paid + sum(max(dearest, fastest * seconds) for seconds in silent))

    @property
    def words(self) -> str:
        if self.known_usd is None:
            return "unknown" if self.unknown else "-"
        return f"${self.known_usd:,.2f}" + f" and {counted(self.unknown, 'round')} unknown" * bool(self.unknown)
