"""The [verifier] table of each kind: its keys, and what can be known of it without reading any data."""

import posixpath
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from verifiers.benchmark.fields import Bounds, HiddenPath, InputPath, Name, Seconds, Table, Text, Words
from verifiers.benchmark.sealing import Sealed
from verifiers.kinds.table.measures import Joining, Measure
from verifiers.readers.outputs import SUFFIXES
from verifiers.regimes.naming import Regime
from verifiers.text import joined, quoted, suggestion

Better = Literal["higher", "lower"]

ERRORS = ("mean_rowwise_rmse", "mean_rowwise_mae")
METRICS = (*ERRORS, "mean_rowwise_pearson", "mean_rowwise_spearman", "mean_rowwise_cosine")
RECORDED = ("rmse_rank", "cosine_rank", "relative_l2")
CONTROLS = ("ground_truth", "zeros", "mean_outcome", "mean_across_celltypes", "mean_across_compounds", "sample")

AGGREGATIONS = ("average", "logfc", "scaled")
CELL_METRICS: dict[str, Better] = {
    **dict.fromkeys(("rmse", "mse", "mae", "relative_l2"), "lower"),
    **dict.fromkeys(("pearson", "cosine", "r2"), "higher"),
}
# For each quantity: its metric, whether it is that metric's rank, and its aggregation.
CELL_QUANTITIES = {
    f"{metric}{'_rank' * rank}_{aggregation}": (metric, rank, aggregation)
    for aggregation in AGGREGATIONS
    for metric in CELL_METRICS
    for rank in (False, True)
    if not (rank and metric == "relative_l2")
}

ColumnType = Literal["any", "text", "id", "number", "number or empty"]
Separator = Annotated[str, Field(max_length=8)]


class VerifierTable(Table):
    score: Name | None = None
    better: Better = "higher"
    timeout_s: Seconds = 300

    def quantity_names(self) -> tuple[str, ...]:
        """The quantities of every valid check."""
        return ()

    def direction(self, quantity: str) -> Better | None:
        """Which values of a quantity are good by its nature, if that is known."""
        return None

    def good(self, quantity: str) -> Better | None:
        """The same, but the score goes by `better`."""
        return self.better if quantity == self.score else self.direction(quantity)

    def group_columns(self) -> tuple[str, ...]:
        """What a criterion's `where` may name."""
        return ()

    def control_names(self) -> tuple[str, ...]:
        return ()

    def input_files(self) -> tuple[str, ...]:
        """The files of the folder that the table names."""
        return ()

    def key_files(self) -> tuple[str, ...]:
        """Those of the input files that hold answers."""
        return ()

    def mentioned_paths(self) -> tuple[str, ...]:
        """Files or folders that a command of the table refers to."""
        return ()

    def check_outputs(self, outputs: list[str]) -> None:
        """Raise ValueError if the kind cannot score a job that leaves these files."""

    def read_by_content(self, outputs: list[str]) -> list[str]:
        """Those of the outputs that Shoal's own readers take, and that may therefore come in another format."""
        return []


class Profiles(VerifierTable):
    """A kind that compares a predicted profile of genes with an observed one, for each condition."""

    truth: HiddenPath
    perturbation: Name
    # What joins the parts of a combination. Empty where no name stands for one.
    combinations: Separator = ""
    # A table of each perturbation's target genes, which are not scored.
    targets: InputPath | None = None
    sealed: Sealed | None = None
    regimes: Annotated[list[Regime], Field(max_length=8)] = []

    def graded(self, perturbations: Iterable[str]) -> set[str]:
        """Those that this table grades, out of all that the key has."""
        return self.sealed.graded(perturbations) if self.sealed else set(perturbations)

    def label_columns(self) -> tuple[str, ...]:
        """Together they name a condition. The perturbation is the last."""
        return (*self.group_columns(), self.perturbation)

    def key_files(self) -> tuple[str, ...]:
        return (self.truth,)

    def table_files(self) -> tuple[str, ...]:
        """The tables that say more of the conditions."""
        return tuple(dict.fromkeys(filter(None, [self.targets, *(regime.table for regime in self.regimes)])))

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

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if len(set(self.label_columns())) < len(self.label_columns()):
            raise ValueError(f"{joined(self.label_columns())} must be different columns.")
        if len(set(self.input_files())) < len(self.input_files()):
            raise ValueError("truth, train, rows and targets must name different files.")
        if len({regime.title for regime in self.regimes}) < len(self.regimes):
            raise ValueError("Two regimes have the same name. Give one of them its own.")
        additivity = any(regime.derive == "additivity_violation" for regime in self.regimes)
        if additivity and not (self.combinations and getattr(self, "train", None)):
            raise ValueError("A regime of additivity_violation needs combinations, and train for the singles.")
        if self.regimes and not self.score:
            raise ValueError("regimes need a score.")
        if self.direction(self.score or "") == "lower" and "better" not in self.model_fields_set:
            raise ValueError(f'{self.score} is an error, and would rank the worst first. Add better = "lower".')
        return self


class Rowwise(Profiles):
    kind: Literal["rowwise"]
    score: Name | None = "overall"
    train: InputPath
    rows: InputPath
    layer: Name
    context: Name | None = None
    bounds: dict[str, Bounds] = {}

    def quantity_names(self) -> tuple[str, ...]:
        return ("overall", *METRICS, *RECORDED)

    def direction(self, quantity: str) -> Better | None:
        return "lower" if quantity in (*ERRORS, *RECORDED) else "higher"

    def group_columns(self) -> tuple[str, ...]:
        return (self.context,) if self.context else ()

    def control_names(self) -> tuple[str, ...]:
        return CONTROLS

    def input_files(self) -> tuple[str, ...]:
        return (self.truth, self.train, self.rows, *self.table_files())

    @model_validator(mode="after")
    def _has_sound_bounds(self) -> Self:
        for metric, bounds in self.bounds.items():
            if metric not in METRICS:
                raise ValueError(f"bounds has the unknown metric {quoted(metric)}. {suggestion(metric, METRICS)}")
            if not (bounds.best < bounds.worst if metric in ERRORS else bounds.best > bounds.worst):
                raise ValueError(f"bounds.{metric}: best must be {'below' if metric in ERRORS else 'above'} worst.")
        return self


class Cells(Profiles):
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

    def direction(self, quantity: str) -> Better | None:
        if quantity not in CELL_QUANTITIES:
            return None
        metric, rank, _ = CELL_QUANTITIES[quantity]
        return "lower" if rank else CELL_METRICS[metric]

    def group_columns(self) -> tuple[str, ...]:
        return tuple(self.covariates)

    def control_names(self) -> tuple[str, ...]:
        return ("no_change", "mean_perturbed", "additive", "replicate")

    def input_files(self) -> tuple[str, ...]:
        return tuple(path for path in (self.truth, self.train, self.rows, *self.table_files()) if path)

    def uses(self, aggregation: str) -> bool:
        return any(CELL_QUANTITIES[quantity][2] == aggregation for quantity in self.quantities)

    @model_validator(mode="after")
    def _has_its_origin(self) -> Self:
        if self.origin == "train" and not self.train:
            raise ValueError('origin = "train" needs train.')
        return self

    @field_validator("quantities")
    @classmethod
    def _are_known(cls, quantities: list[str]) -> list[str]:
        for name in quantities:
            if name not in CELL_QUANTITIES:
                raise ValueError(f"There is no quantity {quoted(name)}. {suggestion(name, CELL_QUANTITIES)}")
        return quantities


class Tabular(VerifierTable, Joining):
    kind: Literal["table"]
    quantities: Annotated[dict[Name, Measure], Field(min_length=1, max_length=100)]

    def measures(self) -> dict[str, Measure]:
        return {name: measure.within(self, name) for name, measure in self.quantities.items()}

    def quantity_names(self) -> tuple[str, ...]:
        return tuple(self.quantities)

    def direction(self, quantity: str) -> Better | None:
        measure = self.quantities.get(quantity)
        return "higher" if measure and measure.endpoint != "mean" else None

    def group_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.group for each in self.measures().values() if each.group))

    def input_files(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(path for each in self.measures().values() for path in (each.truth, each.rows) if path)
        )

    def key_files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.truth for each in self.measures().values() if each.truth))

    def check_outputs(self, outputs: list[str]) -> None:
        for name, measure in self.measures().items():
            if measure.output is None and len(outputs) > 1:
                raise ValueError(f"verifier.quantities.{name} needs output, as the job has several.")
            _require_declared(measure.output or outputs[0], outputs)

    def read_by_content(self, outputs: list[str]) -> list[str]:
        return list(dict.fromkeys(each.output or outputs[0] for each in self.measures().values()))

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        self.measures()
        return self


def _require_declared(output: str, outputs: list[str]) -> None:
    if output not in outputs:
        raise ValueError(f"[verifier] names {quoted(output)}, which job.outputs lacks. {suggestion(output, outputs)}")


class Script(VerifierTable):
    kind: Literal["script"]
    command: Words
    env: dict[str, Text] = {}
    result: Words | None = None
    quantities: list[Name] = []
    # For some outputs, the columns that the scorer needs.
    columns: dict[str, Annotated[dict[Name, ColumnType], Field(min_length=1)]] = {}

    def quantity_names(self) -> tuple[str, ...]:
        return tuple(self.quantities)

    def check_outputs(self, outputs: list[str]) -> None:
        for output in self.columns:
            _require_declared(output, outputs)
            if not output.lower().endswith(SUFFIXES[1:]):
                raise ValueError(f"verifier.columns is for {joined(SUFFIXES[1:])} files, not for {quoted(output)}.")

    def read_by_content(self, outputs: list[str]) -> list[str]:
        return list(self.columns)

    @field_validator("columns", mode="before")
    @classmethod
    def _may_be_lists(cls, columns: Any) -> Any:
        if not isinstance(columns, dict):
            return columns
        return {
            output: dict.fromkeys(map(str, names), "any") if isinstance(names, list) else names
            for output, names in columns.items()
        }

    def mentioned_paths(self) -> tuple[str, ...]:
        # Only whole, unquoted words: what the shell expands or quotes cannot be known from here.
        plain = re.compile(r"(?:^|[\s=])\{(evaluator|data)\}(/[\w./+-]+)(?=$|[\s;&|)])")
        unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "''", self.command)
        return tuple(posixpath.normpath(top + rest) for top, rest in plain.findall(unquoted))

    @model_validator(mode="after")
    def _names_variables(self) -> Self:
        for name in self.env:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise ValueError(f"env has {quoted(name)}, which is not the name of an environment variable.")
        return self


Verifier = Annotated[Rowwise | Cells | Tabular | Script, Field(discriminator="kind")]
