"""The [verifier] table of the script kind."""

import posixpath
import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from verifiers.benchmark.fields import Name, Text, Words
from verifiers.benchmark.verifier_table import VerifierTable, require_declared
from verifiers.readers.outputs import TABLE_SUFFIXES
from verifiers.text import joined, quoted

ColumnType = Literal["any", "text", "id", "number", "number or empty"]


class Settings(VerifierTable):
    revision = 3
    runs_scorer = True
    lists_quantities = True

    kind: Literal["script"]
    command: Words
    env: dict[str, Text] = {}
    result: Words | None = None
    quantities: list[Name] = []
    # For some outputs, the columns that the scorer needs.
    columns: dict[str, Annotated[dict[Name, ColumnType], Field(min_length=1)]] = {}

    def quantity_names(self) -> tuple[str, ...]:
        return tuple(self.quantities)

    def cannot_seal(self) -> str:
        texts = [self.command, self.result or "", *self.env.values()]
        has_parts = any(re.search(r"(?<!\$)\{part\}", text) for text in texts)
        return "" if has_parts else "The scorer has no parts: its command lacks the placeholder {part}."

    @model_validator(mode="after")
    def _has_a_part_to_name(self) -> Self:
        if self.sealed is False and not self.cannot_seal():
            raise ValueError("{part} needs a sealed part. Set sealed = true, or leave the placeholder out.")
        return self

    def check_outputs(self, outputs: list[str]) -> None:
        for output in self.columns:
            require_declared(output, outputs)
            if not output.lower().endswith(TABLE_SUFFIXES):
                raise ValueError(f"verifier.columns is for {joined(TABLE_SUFFIXES)} files, not for {quoted(output)}.")

    def read_by_content(self, outputs: list[str]) -> list[str]:
        return list(self.columns)

    def public_format(self) -> dict[str, Any]:
        return {"columns": self.columns}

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
