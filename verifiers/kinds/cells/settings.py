"""The [verifier] table of the cells kind."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from verifiers.benchmark.fields import Name
from verifiers.benchmark.verifier_table import require_offered
from verifiers.kinds.profiles.settings import CellSettings
from verifiers.metrics.quantities import QUANTITIES, Quantity

OFFERED = {
    name: each for name, each in QUANTITIES.items() if each.aggregation and (each.metric.misfit or not each.is_rank)
}


class Settings(CellSettings):
    revision = 4
    lists_quantities = True

    kind: Literal["cells"]
    quantities: Annotated[list[Name], Field(min_length=1)]
    # Whose control cells a prediction's changes are measured from.
    origin: Literal["own", "train"] = "own"

    def quantity_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.quantities))

    def quantity(self, name: str) -> Quantity | None:
        return OFFERED.get(name)

    def control_names(self) -> tuple[str, ...]:
        return ("no_change", "mean_perturbed", "additive", "linear", "replicate")

    def needs_control_cells(self) -> bool:
        return self.uses("logfc")

    def public_keys(self) -> set[str]:
        origin = {"origin"} if self.origin == "train" else set()
        return super().public_keys() | {"quantities"} | origin

    def uses(self, aggregation: str) -> bool:
        return any(OFFERED[quantity].aggregation == aggregation for quantity in self.quantities)

    @model_validator(mode="after")
    def _has_its_origin(self) -> Self:
        if self.origin == "train" and not self.train:
            raise ValueError('origin = "train" needs train.')
        return self

    @field_validator("quantities")
    @classmethod
    def _are_known(cls, quantities: list[str]) -> list[str]:
        return require_offered(quantities, OFFERED)
