"""Reading predicted cells: which condition each stands for, and what is missing."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from verifiers.errors import InvalidOutputs, Unreadable
from verifiers.grading import Conditions, Label
from verifiers.kinds.cells.aggregating import PSEUDOCOUNT
from verifiers.kinds.cells.key import MAX_STORED, describe, spelled
from verifiers.kinds.cells.profiles import Profiles, aggregate, controls_of
from verifiers.kinds.tables import Cells
from verifiers.matching import labels_in, match_genes, respell
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Source, Wanted
from verifiers.text import counted, joined, quoted

# With fewer cells for each condition than this, a file holds means, and their z-scores are far larger than cells' are.
FEW_CELLS = 5


@contextmanager
def opened(table: Cells, path: Path, name: str, genes: list[str]) -> Iterator[Source]:
    wanted = Wanted(layers=["prediction", "X"], columns=table.label_columns(), genes=genes, max_values=MAX_STORED)
    try:
        with open_matrix(path, name, wanted) as source:
            yield source
    except Unreadable as error:
        raise InvalidOutputs(str(error)) from error


def validate(table: Cells, path: Path, name: str, conditions: list[Label], genes: list[str]) -> list[str]:
    """The warnings that the file earns without a key. Raises InvalidOutputs."""
    labels = sorted({(*label[:-1], spelled(table, label[-1])) for label in conditions})
    graded = Conditions(table.group_columns(), [label for label in labels if label[-1] != table.control])
    with opened(table, path, name, genes) as source:
        return read_prediction(table, source, graded, genes)[1]


def read_prediction(
    table: Cells, source: Source, conditions: Conditions, genes: list[str]
) -> tuple[Profiles, list[str]]:
    """The profiles in the order of `conditions` and `genes`, and the warnings that they earned. Raises Unreadable."""
    match = match_genes(source, genes)
    controls = controls_of(table, conditions)
    labels, warnings = _labels(table, source, [*conditions.labels, *conditions.withheld, *controls])
    warnings = [*source.warnings, *match.warnings, *warnings, *_check_conditions(table, source, labels, conditions)]
    profiles = aggregate(table, source, labels, conditions, match.positions)
    return profiles, [*dict.fromkeys(warnings), *_doubts(table, source.name, profiles)]


def _labels(table: Cells, source: Source, wanted: list[Label]) -> tuple[list[Label], list[str]]:
    """Each cell's condition, in the key's spelling where there is one."""
    given, columns, warnings = _columns(table, source, wanted), [], list[str]()
    for place, column in enumerate(table.label_columns()):
        found = {name: spelled(table, name) if column == table.perturbation else name for name in set(given[column])}
        known = respell(sorted(set(found.values())), sorted({w[place] for w in wanted}), what=column, name=source.name)
        names = {name: known.names.get(plain, plain) for name, plain in found.items()}
        columns.append([names[name] for name in given[column]])
        warnings += known.warnings
    return list(zip(*columns, strict=True)), warnings


def _columns(table: Cells, source: Source, wanted: list[Label]) -> dict[str, list[str]]:
    """A column that the file lacks may have only one value in the key, or be told by the rows' names."""
    names, columns = table.label_columns(), dict(source.columns)
    for place, column in enumerate(table.covariates):
        if column not in columns and len(values := {label[place] for label in wanted}) == 1:
            columns[column] = [values.pop()] * len(source.index)
    if not (absent := [column for column in names if column not in columns]):
        return columns
    if len(names) > 1 and (found := labels_in(source.index, wanted, table.combinations)):
        return dict(zip(names, found, strict=True)) | columns
    index = set(source.index)
    perturbations = {label[-1].casefold() for label in wanted}
    if absent == [table.perturbation] and any(spelled(table, name).casefold() in perturbations for name in index):
        return columns | {table.perturbation: source.index}
    raise Unreadable(
        f"{source.name} has no column {joined([quoted(column) for column in absent], 'or')}. "
        f"Label each row with {joined(names)}, in its {source.labels_place}."
    )


def _check_conditions(table: Cells, source: Source, labels: list[Label], conditions: Conditions) -> list[str]:
    present, graded = Counter(labels), {*conditions.labels, *conditions.withheld}
    extra = sorted(label for label in present if label not in graded and label[-1] != table.control)
    others = f" It has others, such as {describe(extra)}." if extra else ""
    if missing := sorted(graded - present.keys()):
        lacks = f"{len(missing):,} of the {counted(len(graded), 'condition')}"
        raise Unreadable(f"{source.name} lacks {lacks}. Missing: {describe(missing)}.{others}")
    if table.uses("logfc") and (missing := [each for each in controls_of(table, conditions) if each not in present]):
        raise Unreadable(
            f"{source.name} lacks control cells, which log fold changes are measured from. Add the public ones, or "
            f"your model's. Missing: {describe(missing)}.{others}"
        )
    return [f"Ignored {counted(len(extra), 'extra condition')} of {source.name}: {describe(extra)}."] if extra else []


def _doubts(table: Cells, name: str, profiles: Profiles) -> list[str]:
    warnings = []
    if missing := profiles.averages.findings.missing:
        warnings.append(f"{name} has {counted(missing, 'missing value')} (NaN), counted as 0.")
    if table.uses("logfc") and (negative := int((profiles.averages.means[:-1] <= -PSEUDOCOUNT).sum())):
        warnings.append(
            f"{name} has {counted(negative, 'mean')} at or below −{PSEUDOCOUNT}, whose log fold changes count as 0."
        )
    if table.uses("scaled") and np.median(profiles.cells) < FEW_CELLS:
        warnings.append(
            f"{name} has fewer than {FEW_CELLS} cells for most conditions. The scaled quantities z-score over cells, "
            "and are fair only to predictions of single cells."
        )
    return warnings
