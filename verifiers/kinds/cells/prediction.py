"""Reading predicted cells: which condition each stands for, and what is missing."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from verifiers.errors import Unreadable
from verifiers.kinds.cells.profiles import Profiles, aggregate_parts
from verifiers.kinds.cells.settings import OFFERED, Settings
from verifiers.kinds.profiles import scale
from verifiers.kinds.profiles.aggregating import PSEUDOCOUNT
from verifiers.kinds.profiles.cell_labels import (
    controls_of,
    describe,
    joined,
    open_prediction,
    own_cells,
    predicted_labels,
    read_conditions,
)
from verifiers.kinds.profiles.targets import scored_genes
from verifiers.matching import match_genes
from verifiers.readers.matrix import Positions, Source
from verifiers.results.grading import Conditions, Label
from verifiers.text import counted, some

# With fewer cells for each condition than this, a file holds means, and their z-scores are far larger than cells' are.
FEW_CELLS = 5


def validate(table: Settings, folder: Path, path: Path, name: str) -> list[str]:
    """The warnings that the file earns against the public data of `folder`. Raises InvalidOutputs."""
    assert table.train is not None
    with own_cells(table, folder, table.train) as (train, _):
        genes, usual = train.genes, scale.of_source(train)[1]
    graded = Conditions(table.group_columns(), read_conditions(table, folder))
    places = np.array(scored_genes(table, folder, graded.perturbations, genes))
    with open_prediction(table, path, name, genes, graded) as source:
        return read_prediction(table, source, [graded], genes, places, usual)[1]


def read_prediction(
    table: Settings, source: Source, parts: Sequence[Conditions], genes: list[str], places: Positions, usual: scale.Rows
) -> tuple[list[Profiles], list[str]]:
    """Each part's profiles over the `genes` at `places`, and the warnings that they earned.

    `usual` is what the benchmark's own cells show of their scale. Raises Unreadable.
    """
    match, conditions = match_genes(source, genes), joined(parts)
    needed = controls_of(table, conditions) if table.origin == "own" and table.uses("logfc") else []
    labels, of_labels = predicted_labels(table, source, conditions, needed)
    warnings = [*source.warnings, *match.warnings, *of_labels]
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
    if table.uses("var", "logp", "sample") and np.median(profiles.cells) < FEW_CELLS:
        listed = [each for each in table.quantity_names() if OFFERED[each].aggregation in ("var", "logp", "sample")]
        warnings.append(
            f"{name} has fewer than {FEW_CELLS} cells for most conditions. How cells vary counts in {some(listed)}, "
            "so predict single cells."
        )
    return warnings
