"""An entry of `regimes` in [verifier]."""

from typing import Literal, Self

from pydantic import model_validator

from verifiers.benchmark.fields import HiddenPath, Name, Table

Derived = Literal["effect_size", "additivity_violation"]


class Regime(Table):
    """It has either a `column`, of the rows or of a `table`, or something to `derive` from the key."""

    name: Name | None = None
    column: Name | None = None
    table: HiddenPath | None = None
    # The values of the column that are its two sides.
    arms: tuple[Name, Name] | None = None
    derive: Derived | None = None

    @property
    def title(self) -> str:
        return self.name or self.column or self.derive or ""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.column) == bool(self.derive):
            raise ValueError("A regime needs either column or derive.")
        if self.derive and (self.table or self.arms):
            raise ValueError("table and arms go with column, not with derive.")
        if self.arms and self.arms[0] == self.arms[1]:
            raise ValueError("arms must be two different values.")
        return self
