"""The keys and the facts that the [verifier] tables of these kinds share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from verifiers.benchmark.fields import Bounds, HiddenPath, InputPath, Name
from verifiers.benchmark.verifier_table import VerifierTable
from verifiers.readers.outputs import SUFFIXES
from verifiers.regimes.naming import Regime
from verifiers.text import joined, quoted, suggestion

Separator = Annotated[str, Field(max_length=8)]

_PUBLIC = {"kind", "score", "better", "train", "rows", "perturbation", "combinations"}


class ProfileSettings(VerifierTable):
    """A kind that compares a predicted profile of genes with an observed one, for each condition."""

    gives_units = True
    # The key has many cells for each condition, and control cells. Otherwise it has a row for each line of `rows`.
    holds_cells: ClassVar[bool] = False
    # The gene of a perturbation's very name is left out of its score, even with no `targets`.
    knows_targets: ClassVar[bool] = False

    truth: HiddenPath
    perturbation: Name
    # What joins the parts of a combination. Empty where no name stands for one.
    combinations: Separator = ""
    # A table of each perturbation's target genes, which are not scored.
    targets: InputPath | None = None
    regimes: Annotated[list[Regime], Field(max_length=8)] = []
    if TYPE_CHECKING:  # Each kind declares these, as some require them.
        train: str | None
        rows: str | None

    def graded(self, perturbations: Iterable[str]) -> set[str]:
        """Those that this table grades, out of all that the key has."""
        return self.sealed.graded(perturbations) if self.sealed else set(perturbations)

    def label_columns(self) -> tuple[str, ...]:
        """Together they name a condition. The perturbation is the last."""
        return (*self.group_columns(), self.perturbation)

    def control_labels(self) -> list[str]:
        """The perturbations that mark control cells."""
        return []

    def needs_control_cells(self) -> bool:
        """Whether a condition can be scored only where its group has some."""
        return False

    def matrix_layer(self) -> str:
        """Where the benchmark's own h5ad files have their values."""
        return "X"

    def resampled_units(self) -> str:
        return "the perturbations"

    def has_regimes(self) -> bool:
        return bool(self.regimes)

    def cannot_seal(self) -> str:
        return ""

    def of_sealed_part(self) -> Self:
        return super().of_sealed_part().model_copy(update={"regimes": []})

    def key_files(self) -> tuple[str, ...]:
        return (self.truth,)

    def input_files(self) -> tuple[str, ...]:
        tables = dict.fromkeys([self.targets, *(regime.table for regime in self.regimes)])
        return tuple(filter(None, [*self.key_files(), self.train, self.rows, *tables]))

    def public_keys(self) -> set[str]:
        """The keys that validating and the holdout need, and that anyone may know."""
        return _PUBLIC | ({"targets"} if (self.targets or "").startswith("data/") else set())

    def public_format(self) -> dict[str, Any]:
        is_public = all((path or "").startswith("data/") for path in (self.train, self.rows))
        return {"public": self.model_dump(include=self.public_keys())} if is_public else {}

    def check_outputs(self, outputs: list[str]) -> None:
        self.prediction_file(outputs)

    def read_by_content(self, outputs: list[str]) -> list[str]:
        return [self.prediction_file(outputs)]

    def prediction_file(self, outputs: list[str]) -> str:
        for suffix in SUFFIXES:
            for output in outputs:
                if output.lower().endswith(suffix):
                    return output
        raise ValueError(
            f"job.outputs must name the prediction, such as 'prediction.h5ad': a {joined(SUFFIXES, 'or')}."
        )

    def require_sound(self, pinned: dict[str, Bounds]) -> None:
        for metric, bounds in pinned.items():
            if metric not in (known := self.rescaled_names()):
                raise ValueError(f"bounds has the unknown metric {quoted(metric)}. {suggestion(metric, known)}")
            is_error = self.direction(metric) == "lower"
            if not (bounds.best < bounds.worst if is_error else bounds.best > bounds.worst):
                raise ValueError(f"bounds.{metric}: best must be {'below' if is_error else 'above'} worst.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if len(set(self.label_columns())) < len(self.label_columns()):
            raise ValueError(f"{joined(self.label_columns())} must be different columns.")
        if len(set(self.input_files())) < len(self.input_files()):
            raise ValueError("truth, replicates, train, rows and targets must name different files.")
        if len({regime.title for regime in self.regimes}) < len(self.regimes):
            raise ValueError("Two regimes have the same name. Give one of them its own.")
        additivity = any(regime.derive == "additivity_violation" for regime in self.regimes)
        if additivity and not (self.combinations and self.train):
            raise ValueError("A regime of additivity_violation needs combinations, and train for the singles.")
        if self.regimes and not self.score:
            raise ValueError("regimes need a score.")
        if self.direction(self.score or "") == "lower" and "better" not in self.model_fields_set:
            raise ValueError(f'{self.score} is an error, and would rank the worst first. Add better = "lower".')
        return self


class CellSettings(ProfileSettings):
    """A kind whose files hold single cells."""

    holds_cells = True

    covariates: list[Name] = []
    control: Name
    combinations: Separator = "+"
    train: InputPath | None = None
    rows: InputPath | None = None
    # A column of the key that the ceiling's halves follow. Unset, it is not stored, and changes no digest.
    replicate: Name | None = Field(None, exclude_if=lambda name: name is None)

    def group_columns(self) -> tuple[str, ...]:
        return tuple(self.covariates)

    def control_labels(self) -> list[str]:
        return [self.control]

    def how_halved(self) -> str:
        """To follow "one half scored against the other" in the ceiling's note."""
        return f", divided by {self.replicate}" if self.replicate else ""

    def key_as_outputs(self, outputs: list[str]) -> dict[str, str]:
        return {self.prediction_file(outputs): self.truth}

    def public_keys(self) -> set[str]:
        return super().public_keys() | {"covariates", "control"}

    @model_validator(mode="after")
    def _has_replicates_within_conditions(self) -> Self:
        if self.replicate in self.label_columns():
            raise ValueError("replicate must be a column other than the perturbation and the covariates.")
        return self
