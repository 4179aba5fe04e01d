"""Checking the format of outputs from the public data alone, with the readers that scoring uses."""

from pathlib import Path
from typing import Literal

from verifiers.errors import BenchmarkError, InvalidOutputs, Unreadable
from verifiers.fields import Frozen
from verifiers.kinds.rowwise import read_prediction
from verifiers.kinds.rowwise.key import read_rows
from verifiers.layout import Layout, RowwiseLayout
from verifiers.readers import hdf5
from verifiers.readers.files import require_output, require_regular
from verifiers.readers.h5ad_labels import read_index


class Validation(Frozen):
    """`unchecked` means that the files are there, and that only the server can say more. `scope` says what was read."""

    result: Literal["valid", "invalid", "unchecked"]
    scope: str
    problems: list[str] = []
    warnings: list[str] = []


def validate(layout: Layout, folder: Path, outputs: Path) -> Validation:
    """`folder` holds data/. `outputs` is a folder, or the one output under any name. Raises BenchmarkError."""
    scope = _scope(layout)
    try:
        files = _files(layout, outputs)
        if not (table := layout.rowwise):
            return Validation(result="unchecked", scope=scope)
        return Validation(result="valid", scope=scope, warnings=_read(table, folder, files[table.prediction]))
    except InvalidOutputs as invalid:
        return Validation(result="invalid", scope=scope, problems=invalid.problems)


def _scope(layout: Layout) -> str:
    if table := layout.rowwise:
        return f"Only the format was checked: against the rows of {table.rows} and the genes of {table.train}."
    why = "its rows or genes are not public" if layout.kind == "rowwise" else "only its hidden scorer knows the format"
    return f"This benchmark's outputs cannot be validated here: {why}. Only their presence was checked."


def _files(layout: Layout, outputs: Path) -> dict[str, Path]:
    try:
        if outputs.is_dir():
            for name in layout.outputs:
                require_output(outputs, name)
            return {name: outputs / name for name in layout.outputs}
        require_regular(outputs, str(outputs))
    except Unreadable as error:
        raise InvalidOutputs(str(error)) from error
    if len(layout.outputs) > 1:
        raise InvalidOutputs(f"This benchmark has several outputs. Give a folder with {', '.join(layout.outputs)}.")
    return {layout.outputs[0]: outputs}


def _read(table: RowwiseLayout, folder: Path, prediction: Path) -> list[str]:
    try:
        rows = read_rows(table, folder)
        with hdf5.opened((folder / table.train).resolve(), table.train) as file:
            genes = read_index(file, "var")
    except Unreadable as error:
        raise BenchmarkError(str(error)) from error
    return read_prediction(prediction, prediction.name, rows, genes)[1]
