"""The [verifier.quantities.NAME] tables of the table kind: which endpoint to compute, from which columns."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from verifiers.benchmark.fields import Flag, HiddenPath, InputPath, Name, Number, RelativePath, Table
from verifiers.text import joined

Endpoint = Literal["auroc", "signed_auroc", "spearman", "recall", "overlap", "accuracy", "separation", "mean"]


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Columns = Annotated[list[Name], BeforeValidator(_listed), Field(min_length=1, max_length=8)]
Count = Annotated[int, Field(strict=True, gt=0)]

# The keys that only some endpoints take.
_OPTIONS: dict[str, tuple[str, ...]] = {
    "positive": ("auroc", "recall", "separation"),
    "classes": ("accuracy",),
    "absolute": ("auroc", "spearman", "recall", "separation", "mean"),
    **dict.fromkeys(("top", "fraction", "tails"), ("recall",)),
    **dict.fromkeys(("most", "most_per_sign", "accepted"), ("overlap",)),
}
_EXTENTS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("auroc", "signed_auroc", "recall", "accuracy"), (0, 1)),
    **dict.fromkeys(("spearman", "separation"), (-1, 1)),
    "overlap": (0, math.inf),
}


class Joining(Table):
    """Which files meet, and on what. [verifier] sets these for all quantities, and each may set its own."""

    output: RelativePath | None = None
    truth: HiddenPath | None = None
    rows: InputPath | None = None
    id: Columns | None = None
    unordered: Flag | None = None
    group: Name | None = None
    unit: Name | None = None


class Measure(Joining):
    """`value` is a column of the output, and `target` one of the key."""

    endpoint: Endpoint
    value: Name | None = None
    target: Name | None = None
    among: dict[Name, Columns] = {}
    positive: Columns | None = None
    classes: list[Name] = []
    absolute: Flag = False
    top: Count | None = None
    fraction: Annotated[Number, Field(gt=0, lt=1)] | None = None
    tails: Literal["high", "low", "both"] = "high"
    most: Count | None = None
    most_per_sign: Count | None = None
    accepted: Name | None = None

    @property
    def ids(self) -> list[str]:
        return self.id or []

    @property
    def lists_publicly(self) -> bool:
        """Only then may a message name an id that the output does not."""
        return (self.rows or "").startswith("data/")

    @property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest value that the endpoint can have."""
        return _EXTENTS.get(self.endpoint, (-math.inf, math.inf))

    @model_validator(mode="after")
    def _fits_its_endpoint(self) -> Self:
        for key in self.model_dump(exclude_defaults=True):
            if self.endpoint not in _OPTIONS.get(key, (self.endpoint,)):
                raise ValueError(f"{key} is for {joined(_OPTIONS[key])}, not for {self.endpoint}.")
        if self.top and self.fraction:
            raise ValueError("Give top or fraction, not both.")
        if self.endpoint == "overlap":
            return self._is_a_sound_overlap()
        if not self.value:
            raise ValueError(f"{self.endpoint} needs value, the output's column.")
        if bool(self.target) == (self.endpoint == "mean"):
            raise ValueError(
                "mean takes no target." if self.target else f"{self.endpoint} needs target, the key's column."
            )
        return self

    def _is_a_sound_overlap(self) -> Self:
        if bool(self.value) != bool(self.target):
            raise ValueError("A signed overlap needs both value and target, and a plain one neither.")
        if not (self.most or self.most_per_sign):
            raise ValueError("overlap needs most, the size of set that an output may name: else all of them would win.")
        if self.most_per_sign and not self.value:
            raise ValueError("most_per_sign needs value and target, the columns of signs.")
        return self

    def within(self, shared: Joining, name: str) -> Self:
        """With what it leaves to [verifier] filled in. Raises ValueError if it still lacks something."""
        inherited = {key: getattr(shared, key) for key in Joining.model_fields if getattr(self, key) is None}
        whole = self.model_copy(update=inherited)
        if missing := [key for key in ("truth", "id") if not getattr(whole, key)]:
            raise ValueError(f"quantities.{name} needs {joined(missing)}, there or under [verifier].")
        if whole.unordered and len(whole.ids) != 2 + (whole.group in whole.ids):
            raise ValueError(f"quantities.{name} is of unordered pairs, so id must name two columns beside the group.")
        if whole.endpoint == "overlap" and whole.group and whole.group not in whole.ids:
            raise ValueError(f"quantities.{name} is an overlap for each group, so id must include {whole.group}.")
        if whole.value in whole.ids:
            raise ValueError(f"quantities.{name}: value must not be one of the id columns.")
        return whole
