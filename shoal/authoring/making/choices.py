"""What the maker of a benchmark may choose. None stands for "tell it from the file"."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from verifiers.errors import BenchmarkError
from verifiers.text import joined, some_quoted


class Kind(StrEnum):
    CELLS = "cells"
    COUNTS = "counts"
    ROWWISE = "rowwise"


class Task(StrEnum):
    TRANSFER = "transfer"
    COMBINATIONS = "combinations"
    PERTURBATIONS = "perturbations"


TASKS = {
    Task.TRANSFER: "perturbations that were seen only in other groups",
    Task.COMBINATIONS: "unseen combinations of perturbations",
    Task.PERTURBATIONS: "unseen perturbations",
}


@dataclass(frozen=True)
class Choices:
    perturbation: str | None = None
    covariates: Sequence[str] | None = None
    controls: Sequence[str] | None = None
    drop: Sequence[str] = ()
    real: Sequence[str] = ()
    apart: Sequence[str] = ()
    pool: Sequence[str] = ()
    merge_case: bool | None = None
    targets: str | None = None
    no_targets: bool = False
    keep: Sequence[str] = ()
    describe: Sequence[str] = ()
    combinations: str | None = None
    kind: str | None = None
    pseudobulk: bool = False
    replicate: str | None = None
    layer: str | None = None
    normalise: bool | None = None
    subtract_controls: bool | None = None
    genes: int | None = None
    min_cells: int = 10
    split: str | None = None
    test_in: Sequence[str] = ()
    split_column: str | None = None
    test_values: Sequence[str] | None = None
    fraction: float = 0.3
    seed: int = 0
    slug: str | None = None
    title: str | None = None


class Undecided(BenchmarkError):
    """The file does not settle the choice `field`. A terminal can ask; elsewhere the text names the option."""

    def __init__(self, field: str, option: str, reason: str, candidates: Sequence[str] = ()) -> None:
        listed = f" Candidates: {some_quoted(candidates, 12)}." if candidates else ""
        super().__init__(f"{reason} Pass {option}.{listed}")
        self.field, self.reason, self.candidates = field, reason, list(candidates)


class UndecidedUse(Undecided):
    """The file does not settle which choice the label or column `name` belongs in. `uses` has each option's field."""

    def __init__(self, name: str, reason: str, uses: dict[str, str]) -> None:
        options = joined([f"--{option} {shlex.quote(name)}" for option in uses], "or")
        super().__init__(next(iter(uses.values())), options, reason)
        self.candidates, self.uses = [name], uses


class UndecidedWay(Undecided):
    """The file allows several benchmarks. `ways` has, for each answer, the choices that it stands for."""

    def __init__(self, option: str, reason: str, ways: dict[str, dict[str, Any]]) -> None:
        super().__init__("kind", option, reason)
        self.candidates, self.ways = list(ways), ways
