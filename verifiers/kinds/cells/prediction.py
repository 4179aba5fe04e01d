"""Reading predicted cells: which condition each stands for, and what is missing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from verifiers.errors import InvalidOutputs, Unreadable, blaming
from verifiers.kinds.cells.key import MAX_STORED, describe, own_cells, read_conditions, spelled
from verifiers.kinds.cells.profiles import Profiles, aggregate_parts, controls_of, joined
from verifiers.kinds.cells.settings import Settings
from verifiers.kinds.profiles import scale
from verifiers.kinds.profiles.aggregating import PSEUDOCOUNT
from verifiers.kinds.profiles.targets import scored_genes
from verifiers.matching import label_cells, match_genes
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Positions, Source, Wanted
from verifiers.results.grading import Conditions, Label
from verifiers.text import counted

# With fewer cells for each condition than this, a file holds means, and their z-scores are far larger than cells' are.
FEW_CELLS = 5


@contextmanager
def opened(table: Settings, path: Path, name: str, genes: list[str], conditions: Conditions) -> Iterator[Source]:
    rows = [label[-1] for label in (*conditions.labels, *conditions.withheld)]
    wanted = Wanted.prediction(table.label_columns(), genes, [*rows, table.control], MAX_STORED)
    with blaming(InvalidOutputs), open_matrix(path, name, wanted) as source:
        yield source


def validate(table: Settings, folder: Path, path: Path, name: str) -> list[str]:
    """The warnings that the file earns against the public data of `folder`. Raises InvalidOutputs."""
    assert table.train is not None
    with own_cells(table, folder, table.train) as (train, _):
        genes, usual = train.genes, scale.of_source(train)[1]
    graded = Conditions(table.group_columns(), read_conditions(table, folder))
    places = np.array(scored_genes(table, folder, graded.perturbations, genes))
    with opened(table, path, name, genes, graded) as source:
        return read_prediction(table, source, [graded], genes, places, usual)[1]


def read_prediction(
    table: Settings, source: Source, parts: Sequence[Conditions], genes: list[str], places: Positions, usual: scale.Rows
) -> tuple[list[Profiles], list[str]]:
    """Each part's profiles over the `genes` at `places`, and the warnings that they earned.

    `usual` is what the benchmark's own cells show of their scale. Raises Unreadable.
    """
    match, conditions = match_genes(source, genes), joined(parts)
    controls = controls_of(table, conditions)
    wanted = [*conditions.labels, *conditions.withheld, *controls]
    found = label_cells(source, table.label_columns(), wanted, table.combinations, partial(spelled, table))
    labels, warnings = found.labels, [*source.warnings, *match.warnings, *found.warnings]
    warnings += _check_conditions(table, source, labels, conditions)
    profiles = aggregate_parts(table, source, _scored(table, labels, conditions), parts, match.positions[places])
    for each in profiles:
        _require_one_scale(source.name, labels, each.averages.findings.rows, usual)
    return profiles, [*dict.fromkeys(warnings), *_warnings(table, source.name, profiles[0])]


def _scored(table: Settings, labels: list[Label], conditions: Conditions) -> list[Label | None]:
    """None for each cell that no quantity depends on."""
    if table.origin == "own" and table.uses("scaled"):
        return list(labels)
    controls = controls_of(table, conditions) if table.origin == "own" and table.uses("logfc") else []
    return list(map({label: label for label in (*conditions.labels, *controls)}.get, labels))


def _require_one_scale(name: str, labels: list[Label], rows: scale.Rows, usual: scale.Rows) -> None:
    """Cell by cell, since a few in another unit hardly move the mean of the file."""
    takes_counts = usual.are_whole or usual.counts.any()
    for found, what in (
        (rows.counts & (not takes_counts), "whole numbers, like raw counts,"),
        (rows.beyond(usual), "values far above any of the data's, like counts with no logarithm,"),
    ):
        if len(places := np.flatnonzero(found)):
            which = describe(sorted({labels[place] for place in places}))
            raise Unreadable(
                f"{name} has {what} in {counted(len(places), 'row')}, of {which}. "
                "Put every row on the scale of the data: log-normalised, with the same total and base."
            )


def _check_conditions(table: Settings, source: Source, labels: list[Label], conditions: Conditions) -> list[str]:
    present, graded = Counter(labels), {*conditions.labels, *conditions.withheld}
    extra = sorted(label for label in present if label not in graded and label[-1] != table.control)
    others = f" It has others, such as {describe(extra)}." if extra else ""
    if missing := sorted(graded - present.keys()):
        lacks = f"{len(missing):,} of the {counted(len(graded), 'condition')}"
        raise Unreadable(f"{source.name} lacks {lacks}. Missing: {describe(missing)}.{others}")
    needs_controls = table.origin == "own" and table.uses("logfc")
    if needs_controls and (missing := [each for each in controls_of(table, conditions) if each not in present]):
        raise Unreadable(
            f"{source.name} lacks control cells, which log fold changes are measured from. Add the public ones, or "
            f"your model's. Missing: {describe(missing)}.{others}"
        )
    return [f"Ignored {counted(len(extra), 'extra condition')} of {source.name}: {describe(extra)}."] if extra else []


def _warnings(table: Settings, name: str, profiles: Profiles) -> list[str]:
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
