"""The choices of an analysis, under the names of the source's policy file. Its other keys are skipped."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from verifiers.benchmark.fields import Frozen, Name
from verifiers.errors import Unreadable
from verifiers.readers.decoding import decode
from verifiers.readers.files import require_regular
from verifiers.readers.matrix import Floats

MAX_BYTES = 1 << 22
MAX_STEPS = 10_000
_REQUIRED = {
    "registered_run_ids": (),
    "primary_arms": (),
    "composition_grid": ("step",),
    "resampling": ("draws", "seed"),
    "permutation": ("draws", "seed"),
}
Share = Annotated[float, Field(ge=0, le=1)]


class Grid(Frozen):
    start: Share = 0
    stop: Share = 1
    step: Annotated[float, Field(ge=1 / MAX_STEPS, le=1)] = 0.001

    def shares(self) -> Floats:
        steps = np.arange(round((self.stop - self.start) / self.step) + 1)
        return np.asarray(np.minimum(self.start + steps * self.step, 1.0))

    @model_validator(mode="after")
    def _ends_at_its_stop(self) -> Self:
        steps = (self.stop - self.start) / self.step
        if round(steps) < 1 or abs(steps - round(steps)) > 1e-6:
            raise ValueError(f"whole steps of {self.step:g} do not lead up from {self.start:g} to {self.stop:g}")
        return self


class Permutation(Frozen):
    generator: Literal["PCG64"] = "PCG64"
    draws: Annotated[int, Field(ge=1, le=100_000)] = 10_000
    seed: Annotated[int, Field(ge=0)] = 0


class Resampling(Permutation):
    quantiles: tuple[Share, Share] = (0.025, 0.975)

    @model_validator(mode="after")
    def _goes_up(self) -> Self:
        if self.quantiles[0] >= self.quantiles[1]:
            raise ValueError("the lower of the quantiles must come first")
        return self


class Collapse(Frozen):
    seed_aggregation: Literal["arithmetic_mean"] = "arithmetic_mean"


class Policy(Frozen):
    """Without `registered_run_ids` all runs count. Without `primary_arms` there must be just two labels."""

    registered_run_ids: list[Name] | None = None
    focal_seed_run_ids: list[Name] | None = None
    model_level_collapse: Collapse = Collapse()
    primary_metric: Name | None = None
    secondary_metric: Name | None = None
    primary_arms: tuple[Name, Name] | None = None
    composition_grid: Grid = Grid()
    tie_absolute_tolerance: Annotated[float, Field(ge=0)] = 1e-12
    resampling: Resampling = Resampling()
    permutation: Permutation = Permutation()


def policy_of(document: Any, name: str) -> Policy:
    try:
        return Policy.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the whole"
        raise Unreadable(f"{name}, {place}: {first['msg'].removeprefix('Value error, ')}.") from error


def read_policy(path: Path) -> Policy:
    if require_regular(path.resolve(), path.name) > MAX_BYTES:
        raise Unreadable(f"{path.name} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    try:
        document = json.loads(decode(path.read_bytes(), path.name))
    except (OSError, ValueError, RecursionError) as error:
        raise Unreadable(f"{path.name} cannot be read as JSON: {error}.") from error
    policy = policy_of(document, path.name)
    # As unknown keys are skipped, a misspelt one would otherwise leave its default in force.
    for key, inner in _REQUIRED.items():
        if not document.get(key):
            raise Unreadable(f"{path.name} has no {key}.")
        if missing := [name for name in inner if name not in document[key]]:
            raise Unreadable(f"{path.name} has no {key}.{missing[0]}.")
    return policy
