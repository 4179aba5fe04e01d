"""What the user asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shoal.agents.presets.base import Preset
from shoal.client import ShoalError


@dataclass(frozen=True)
class Stops:
    """Each counts all that was done in the folder, in earlier starts too."""

    # For each agent.
    rounds: int | None = None
    seconds: float | None = None
    cost_usd: float | None = None
    # Rounds of all agents together, since the last gain.
    plateau: int | None = None


@dataclass(frozen=True)
class Access:
    """What of its owner's an agent gets, beside what its preset names."""

    variables: Sequence[str] = ()
    # Shown read-only, where they are.
    readable: Sequence[Path] = ()
    # Copied to the same place under its own home.
    home_files: Sequence[Path] = ()
    confined: bool = True


@dataclass(frozen=True)
class Plan:
    preset: Preset
    count: int
    stops: Stops
    access: Access
    name: str = ""
    model: str = ""
    instructions: str = ""
    # In dollars, for a million tokens in, and out.
    prices: tuple[float, float] | None = None
    round_s: float = 3600
    stall_s: float = 1200
    memory_mb: int = 8192

    def require_enforceable(self) -> None:
        reports = self.preset.reports
        if self.stops.cost_usd is None or reports == "cost" or (reports == "tokens" and self.prices):
            return
        if reports == "tokens":
            why = "this program reports tokens and no cost. Give --price IN,OUT, in dollars for a million tokens"
        else:
            why = "nothing says that this command reports its cost. If it prints SHOAL_USAGE lines, pass --reports-cost"
        raise ShoalError(f"--max-cost cannot be enforced: {why}.", code="cap_not_enforceable")
