"""The [verifier] table of the counts kind."""

import math
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from verifiers.benchmark.fields import Bounds, Name, OpenBounds, Seconds
from verifiers.benchmark.verifier_table import require_offered
from verifiers.kinds.profiles.settings import CellSettings
from verifiers.metrics.of_counts import NMAE, SIX
from verifiers.metrics.quantities import QUANTITIES, SEE_THROUGH, Quantity
from verifiers.metrics.table import Better


class Settings(CellSettings):
    prepares_key = True
    knows_targets = True

    kind: Literal["counts"]
    score: Name | None = "overall"
    # Its baselines and five replicates each take as long as a check.
    timeout_s: Seconds = 3600
    bounds: dict[str, Bounds] = {}
    # See-through metrics to record as well. An empty list is not stored.
    quantities: list[Name] = Field([], exclude_if=lambda names: not names)

    def quantity_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(["overall", *SIX, *self.quantities]))

    def quantity(self, name: str) -> Quantity | None:
        return SEE_THROUGH.get(name)

    def direction(self, name: str) -> Better | None:
        return SIX[name].better if name in SIX else super().direction(name) or "higher"

    def extent(self, name: str) -> tuple[float, float]:
        return (0, 1) if name in SIX and SIX[name].better == "higher" else (-math.inf, math.inf)

    def watched(self, name: str) -> Quantity | None:
        """An absolute error, which the key's own noise keeps far from 0 for any prediction."""
        return QUANTITIES["mae"] if name == NMAE else None

    def rescaled_names(self) -> tuple[str, ...]:
        return tuple(SIX)

    def pinned_bounds(self) -> dict[str, Bounds]:
        return {
            name: between(name, self.bounds[name].worst, self.bounds[name].best) for name in SIX if name in self.bounds
        }

    def control_names(self) -> tuple[str, ...]:
        return ("no_change", "mean_perturbed", "linear", "additive", "mean_response", "replicate")

    def needs_control_cells(self) -> bool:
        return True

    def public_keys(self) -> set[str]:
        return super().public_keys() | {"quantities"}

    @field_validator("quantities")
    @classmethod
    def _are_known(cls, quantities: list[str]) -> list[str]:
        return require_offered(quantities, SEE_THROUGH)

    @model_validator(mode="after")
    def _has_sound_bounds(self) -> Self:
        self.require_sound(self.bounds)
        return self


def between(metric: str, worst: float, best: float) -> Bounds:
    return OpenBounds(worst=worst, best=best, least=SIX[metric].least, most=SIX[metric].most)
