"""The [verifier] table of the rowwise kind."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from verifiers.benchmark.fields import Bounds, HiddenPath, InputPath, Name
from verifiers.benchmark.verifier_table import require_offered
from verifiers.kinds.profiles.settings import ProfileSettings
from verifiers.metrics.quantities import MEAN_ROWWISE, QUANTITIES, SEE_THROUGH, Quantity
from verifiers.metrics.table import METRICS, Better

# Open Problems' five make up `overall`. Every check has them, and the three that are only recorded.
RESCALED = tuple(MEAN_ROWWISE + name for name in ("rmse", "mae", "pearson", "spearman", "cosine"))
RECORDED = ("rmse_rank", "cosine_rank", "relative_l2")
OFFERED = (
    *(MEAN_ROWWISE + name for name in METRICS),
    *RECORDED,
    "rmse_normalised_rank",
    "cosine_normalised_rank",
    *(name for name, each in SEE_THROUGH.items() if each.aggregation != "sample"),
)
CONTROLS = ("ground_truth", "zeros", "mean_outcome", "mean_across_celltypes", "mean_across_compounds", "sample")


class Settings(ProfileSettings):
    revision = 4

    kind: Literal["rowwise"]
    score: Name | None = "overall"
    train: InputPath
    rows: InputPath
    layer: Name
    context: Name | None = None
    # The key's effects again, from two halves of its measurements. Unset, it is not stored, and changes no digest.
    replicates: HiddenPath | None = Field(None, exclude_if=lambda path: path is None)
    bounds: dict[str, Bounds] = {}
    # More metrics to record. An empty list is not stored, so publishing a folder without it again changes nothing.
    quantities: list[Name] = Field([], exclude_if=lambda names: not names)

    def quantity_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(["overall", *RESCALED, *RECORDED, *self.quantities]))

    def quantity(self, name: str) -> Quantity | None:
        return QUANTITIES.get(name) if name in self.quantity_names() else None

    def direction(self, name: str) -> Better | None:
        return super().direction(name) or "higher"

    def watched(self, name: str) -> Quantity | None:
        """Its errors alone."""
        return super().watched(name) if self.direction(name) == "lower" else None

    def rescaled_names(self) -> tuple[str, ...]:
        return RESCALED

    def pinned_bounds(self) -> dict[str, Bounds]:
        return self.bounds

    def group_columns(self) -> tuple[str, ...]:
        return (self.context,) if self.context else ()

    def control_names(self) -> tuple[str, ...]:
        return CONTROLS

    def key_files(self) -> tuple[str, ...]:
        return (self.truth, self.replicates) if self.replicates else (self.truth,)

    def matrix_layer(self) -> str:
        return self.layer

    def public_keys(self) -> set[str]:
        return super().public_keys() | {"layer", "context", "quantities"}

    @field_validator("quantities")
    @classmethod
    def _are_known(cls, quantities: list[str]) -> list[str]:
        return require_offered(quantities, OFFERED)

    @model_validator(mode="after")
    def _has_sound_bounds(self) -> Self:
        self.require_sound(self.bounds)
        return self
