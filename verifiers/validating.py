"""Checking the format of outputs from the public data alone, with the readers that scoring uses."""

from pathlib import Path
from typing import Literal

from verifiers import kinds
from verifiers.benchmark.fields import Frozen
from verifiers.errors import InvalidOutputs
from verifiers.output_format import Layout
from verifiers.readers.outputs import find_outputs, require_the_output


class Validation(Frozen):
    """`unchecked` means that the files are there, and that only the server can say more. `scope` says what was read."""

    result: Literal["valid", "invalid", "unchecked"]
    scope: str
    problems: list[str] = []
    warnings: list[str] = []


def validate(layout: Layout, folder: Path, outputs: Path) -> Validation:
    """`folder` holds data/. `outputs` is a folder, or the one output under any name. Raises BenchmarkError."""
    kind = kinds.load(layout.kind) if layout.is_known else None
    why = "only its hidden scorer knows the format" if layout.has_hidden_scorer else "its rows or genes are not public"
    unchecked = f"This benchmark's outputs cannot be validated here: {why}. Only their presence was checked."
    scope = kind.validation_scope(layout) if kind else unchecked
    try:
        files = _files(layout, outputs)
        if not kind:
            return Validation(result="unchecked", scope=scope)
        return Validation(result="valid", scope=scope, warnings=kind.validate(layout, folder, files))
    except InvalidOutputs as invalid:
        return Validation(result="invalid", scope=scope, problems=invalid.problems)


def _files(layout: Layout, outputs: Path) -> dict[str, Path]:
    if outputs.is_dir():
        return {name: outputs / left for name, left in find_outputs(outputs, layout.outputs, layout.by_content).items()}
    require_the_output(outputs, layout.outputs)
    return {layout.outputs[0]: outputs}
