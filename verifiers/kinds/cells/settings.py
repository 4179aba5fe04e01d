"""The [verifier] table of the cells kind."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from verifiers.benchmark.fields import InputPath, Name
from verifiers.benchmark.verifier_table import require_offered
from verifiers.kinds.profiles.settings import ProfileSettings, Separator
from verifiers.metrics.quantities import QUANTITIES, Quantity

OFFERED = {
    name: each for name, each in QUANTITIES.items() if each.aggregation and (each.metric.misfit or not each.is_rank)
}


class Settings(ProfileSettings):
    revision = 3
    lists_quantities = True
    holds_cells = True

    kind: Literal["cells"]
    covariates: list[Name] = []
    control: Name
    quantities: Annotated[list[Name], Field(min_length=1)]
    combinations: Separator = "+"
    train: InputPath | None = None
    rows: InputPath | None = None
    # Whose control cells a prediction's changes are measured from.
    origin: Literal["own", "train"] = "own"

    def quantity_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.quantities))

    def quantity(self, name: str) -> Quantity | None:
        return OFFERED.get(name)

    def group_columns(self) -> tuple[str, ...]:
        return tuple(self.covariates)

    def control_names(self) -> tuple[str, ...]:
        return ("no_change", "mean_perturbed", "additive", "replicate")

    def control_labels(self) -> list[str]:
        return [self.control]

    def needs_control_cells(self) -> bool:
        return self.uses("logfc")

    def key_as_outputs(self, outputs: list[str]) -> dict[str, str]:
        return {self.prediction_file(outputs): self.truth}

    def public_keys(self) -> set[str]:
        origin = {"origin"} if self.origin == "train" else set()
        return super().public_keys() | {"covariates", "control", "quantities"} | origin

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
