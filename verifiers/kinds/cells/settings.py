"""The [verifier] table of the cells kind."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from verifiers.benchmark.fields import Name
from verifiers.benchmark.verifier_table import require_offered
from verifiers.kinds.profiles.settings import CellSettings
from verifiers.metrics.quantities import QUANTITIES, WEIGHTED, Quantity

OFFERED = {name: each for name, each in QUANTITIES.items() if each.aggregation}
# In these, more of a prediction counts than the means of its cells.
BEYOND_MEANS = ("scaled", "var", "logp", "sample")
# These aggregations compare with the variance of control cells, which a prediction must not choose.
_TESTED = ("logp", "changes")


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
        return self.uses("logfc", *_TESTED)

    def public_keys(self) -> set[str]:
        origin = {"origin"} if self.origin == "train" else set()
        return super().public_keys() | {"quantities"} | origin

    def uses(self, *aggregations: str) -> bool:
        return any(OFFERED[quantity].aggregation in aggregations for quantity in self.quantities)

    def needs_variances(self) -> bool:
        return self.uses("var", *_TESTED) or any(name in WEIGHTED for name in self.quantities)

    @model_validator(mode="after")
    def _has_its_origin(self) -> Self:
        if self.origin == "train" and not self.train:
            raise ValueError('origin = "train" needs train.')
        if self.origin == "own" and (tested := [x for x in self.quantities if OFFERED[x].aggregation in _TESTED]):
            raise ValueError(f'{tested[0]} needs origin = "train", or a prediction\'s own control cells would move it.')
        return self

    @field_validator("quantities")
    @classmethod
    def _are_known(cls, quantities: list[str]) -> list[str]:
        return require_offered(quantities, OFFERED)
