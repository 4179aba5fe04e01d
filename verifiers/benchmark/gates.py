"""The tables of benchmark.toml that keep a gate honest: calibration arms and archived submissions."""

from collections.abc import Collection, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from verifiers.benchmark.fields import HiddenPath, Name, Number, Table, Words
from verifiers.text import quoted


class Arm(Table):
    """A pipeline that does the work, or one that `skips` a step of it."""

    name: Name
    run: Words
    skips: Name | None = None
    # The folder that it runs in, and all that it sees of evaluator/.
    code: HiddenPath = "evaluator/arms"
    runs: Annotated[int, Field(strict=True, gt=0, le=1000)] | None = None


class Archived(Table):
    """Outputs, as a folder or the one file, and what the verifier must make of them."""

    outputs: HiddenPath
    score: Number | None = None
    quantities: dict[str, Number] = {}
    verdict: Literal["passed", "failed", "invalid"] | None = None
    tolerance: Annotated[Number, Field(ge=0)] = 1e-6

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if self.score is None and not self.quantities and not self.verdict:
            raise ValueError("Say what these outputs must get: score, quantities or verdict.")
        return self

    def files(self, declared: Sequence[str], paths: Collection[str]) -> dict[str, str]:
        """By the name that a job would give each output, its path among `paths`. Raises ValueError if there is none."""
        if self.outputs in paths and len(declared) == 1:
            return {declared[0]: self.outputs}
        inside = {path.removeprefix(f"{self.outputs}/"): path for path in paths if path.startswith(f"{self.outputs}/")}
        if not inside:
            what = "no such file or folder" if len(declared) == 1 else "no such folder, and a job has several outputs"
            raise ValueError(f"The archived outputs are to be at {quoted(self.outputs)}, but there is {what}.")
        return inside
