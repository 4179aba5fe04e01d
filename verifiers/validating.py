"""Checking the format of outputs from the public data alone, with the readers that scoring uses."""

from pathlib import Path
from typing import Literal

from verifiers.benchmark.fields import Frozen
from verifiers.benchmark.spec import Cells, Rowwise
from verifiers.errors import BenchmarkError, InvalidOutputs, Unreadable
from verifiers.kinds.cells import prediction as cells
from verifiers.kinds.rowwise.key import read_rows
from verifiers.kinds.rowwise.prediction import read_prediction
from verifiers.kinds.script.columns import check_columns
from verifiers.kinds.table.answers import read_answers
from verifiers.kinds.table.key import listed_ids
from verifiers.kinds.table.measures import Measure
from verifiers.output_format import Layout
from verifiers.readers.files import require_given
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Wanted
from verifiers.readers.outputs import find_outputs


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
        if layout.columns or layout.measures:
            return Validation(result="valid", scope=scope, warnings=_read_tables(layout, folder, files))
        if not (table := layout.table()):
            return Validation(result="unchecked", scope=scope)
        prediction = files[table.prediction_file(layout.outputs)]
        return Validation(result="valid", scope=scope, warnings=_read(table, folder, prediction))
    except InvalidOutputs as invalid:
        return Validation(result="invalid", scope=scope, problems=invalid.problems)


def _scope(layout: Layout) -> str:
    if table := layout.table():
        return f"Only the format was checked: against the rows of {table.rows} and the genes of {table.train}."
    if layout.columns or layout.measures:
        return "Only the format was checked: the columns, their values, and the rows as far as they are public."
    why = "its rows or genes are not public" if layout.kind != "script" else "only its hidden scorer knows the format"
    return f"This benchmark's outputs cannot be validated here: {why}. Only their presence was checked."


def _files(layout: Layout, outputs: Path) -> dict[str, Path]:
    if outputs.is_dir():
        return {name: outputs / left for name, left in find_outputs(outputs, layout.outputs, layout.by_content).items()}
    try:
        require_given(outputs)
    except Unreadable as error:
        raise InvalidOutputs(str(error)) from error
    if len(layout.outputs) > 1:
        raise InvalidOutputs(f"This benchmark has several outputs. Give a folder with {', '.join(layout.outputs)}.")
    return {layout.outputs[0]: outputs}


def _read(table: Rowwise | Cells, folder: Path, prediction: Path) -> list[str]:
    assert table.train is not None
    if isinstance(table, Cells):
        return cells.validate(table, folder, prediction, prediction.name)
    try:
        rows = read_rows(table, folder)
        wanted = Wanted([table.layer], table.label_columns())
        with open_matrix((folder / table.train).resolve(), table.train, wanted) as source:
            genes = source.genes
    except Unreadable as error:
        raise BenchmarkError(str(error)) from error
    return read_prediction(prediction, prediction.name, rows, genes)[1]


def _read_tables(layout: Layout, folder: Path, files: dict[str, Path]) -> list[str]:
    warnings: list[str] = []
    try:
        for output, columns in layout.columns.items():
            warnings += check_columns(files[output], files[output].name, columns).warnings
        for asked in layout.measures:
            # The half that concerns the key is missing, so it would not validate.
            measure = Measure.model_construct(**asked)
            path = files[measure.output or layout.outputs[0]]
            warnings += read_answers(measure, folder, path, path.name, listed_ids(measure, folder))[1]
    except Unreadable as error:
        raise InvalidOutputs(str(error)) from error
    return list(dict.fromkeys(warnings))
