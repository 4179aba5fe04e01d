"""The [verifier] table of each kind: its keys, and what can be known of it without reading any data."""

import posixpath
import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from verifiers.fields import Bounds, HiddenPath, InputPath, Name, Seconds, Table, Text, Words
from verifiers.text import quoted, suggestion

Better = Literal["higher", "lower"]

ERRORS = ("mean_rowwise_rmse", "mean_rowwise_mae")
METRICS = (*ERRORS, "mean_rowwise_pearson", "mean_rowwise_spearman", "mean_rowwise_cosine")
CONTROLS = ("ground_truth", "zeros", "mean_outcome", "mean_across_celltypes", "mean_across_compounds", "sample")


class VerifierTable(Table):
    score: Name | None = None
    better: Better = "higher"
    timeout_s: Seconds = 300

    def quantity_names(self) -> tuple[str, ...]:
        """The quantities of every valid check."""
        return ()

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


class Rowwise(VerifierTable):
    kind: Literal["rowwise"]
    score: Name | None = "overall"
    truth: HiddenPath
    train: InputPath
    rows: InputPath
    layer: Name
    context: Name
    perturbation: Name
    bounds: dict[str, Bounds] = {}

    def quantity_names(self) -> tuple[str, ...]:
        return ("overall", *METRICS)

    def group_columns(self) -> tuple[str, ...]:
        return (self.context,)

    def control_names(self) -> tuple[str, ...]:
        return CONTROLS

    def input_files(self) -> tuple[str, ...]:
        return (self.truth, self.train, self.rows)

    def key_files(self) -> tuple[str, ...]:
        return (self.truth,)

    def check_outputs(self, outputs: list[str]) -> None:
        self.prediction_file(outputs)

    def prediction_file(self, outputs: list[str]) -> str:
        for output in outputs:
            if output.lower().endswith(".h5ad"):
                return output
        raise ValueError("job.outputs must name an .h5ad file, such as 'prediction.h5ad', for a rowwise verifier.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.context == self.perturbation:
            raise ValueError("context and perturbation must name two different columns.")
        if len(set(self.input_files())) < 3:
            raise ValueError("truth, train and rows must name three different files.")
        if self.score in ERRORS and "better" not in self.model_fields_set:
            raise ValueError(f'{self.score} is an error, and would rank the worst first. Add better = "lower".')
        for metric, bounds in self.bounds.items():
            if metric not in METRICS:
                raise ValueError(f"bounds has the unknown metric {quoted(metric)}. {suggestion(metric, METRICS)}")
            if not (bounds.best < bounds.worst if metric in ERRORS else bounds.best > bounds.worst):
                raise ValueError(f"bounds.{metric}: best must be {'below' if metric in ERRORS else 'above'} worst.")
        return self


class Script(VerifierTable):
    kind: Literal["script"]
    command: Words
    env: dict[str, Text] = {}
    result: Words | None = None
    quantities: list[Name] = []

    def quantity_names(self) -> tuple[str, ...]:
        return tuple(self.quantities)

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


Verifier = Annotated[Rowwise | Script, Field(discriminator="kind")]
