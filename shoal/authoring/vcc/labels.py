"""From a prediction's own columns to the Challenge's two."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import pandas as pd

from shoal.authoring.making import columns
from shoal.authoring.making.controls import is_plain_control
from shoal.authoring.vcc.bundle import CONTEXT, CONTROL, PERTURBATION, Bundle
from verifiers.errors import InvalidOutputs
from verifiers.readers.matrix import Source
from verifiers.text import counted, quoted, some_quoted

_FIRST = "(first)"


@dataclass(frozen=True)
class Naming:
    """What the prediction calls its columns and its control cells. None stands for "tell it from the file"."""

    perturbation: str | None = None
    context: str | None = None
    control: str | None = None

    def columns(self) -> list[str]:
        return [self.context or CONTEXT, self.perturbation or PERTURBATION]


def of_cells(source: Source, naming: Naming, bundle: Bundle | None, notes: list[str]) -> pd.DataFrame:
    """The labels of the cells that are packed, by their places in the file. Raises InvalidOutputs."""
    contexts, names = (set(each) for each in zip(*bundle.cells, strict=True)) if bundle else (set(), set())
    # The reader takes a table's first column for the rows' names. If they repeat, they are labels.
    if source.is_table and any(source.index) and len(set(source.index)) < len(source.index):
        source = replace(source, others=source.others | {_FIRST: source.index})
    chosen = {
        PERTURBATION: _column(source, "perturbation", naming.perturbation, PERTURBATION, columns.PERTURBATIONS, names),
        CONTEXT: _column(source, "context", naming.context, CONTEXT, columns.COVARIATES, contexts),
    }
    if not chosen[PERTURBATION] or (
        not chosen[CONTEXT] and (bundle or _FIRST in source.others.keys() - chosen.values())
    ):
        raise _unknown(source, "context" if chosen[PERTURBATION] else "perturbation", [*source.columns, *source.others])
    found = source.others | source.columns
    frame = pd.DataFrame({theirs: found[ours] for theirs, ours in chosen.items() if ours})
    for theirs, ours in chosen.items():
        if ours and ours != theirs:
            notes.append(f"The column {quoted(ours)} became {theirs}.")
    controls = [
        name
        for name in sorted(set(frame[PERTURBATION]) - names)
        if name in (naming.control, CONTROL) or (naming.control is None and is_plain_control(name))
    ]
    if naming.control is not None and naming.control not in controls:
        raise InvalidOutputs(f"{source.name} has no control cells labelled {quoted(naming.control)}.")
    if controls:
        kept = ~frame[PERTURBATION].isin(controls)
        left_out = counted(int((~kept).sum()), "control cell")
        notes.append(f"Left out {left_out} ({some_quoted(controls)}), since the Challenge uses its own.")
        frame = frame[kept]
    if frame.empty:
        raise InvalidOutputs(f"{source.name} has no perturbed cells.")
    if unlabelled := int((frame == "").any(axis=1).sum()):
        raise InvalidOutputs(f"{source.name} has {counted(unlabelled, 'cell')} with no label. Label or remove them.")
    return frame


def _column(
    source: Source, option: str, given: str | None, theirs: str, usual: Collection[str], wanted: set[str]
) -> str | None:
    """The one that was named, or that has the Challenge's name, its `wanted` labels or a `usual` name."""
    if (given or theirs) in source.columns:
        return given or theirs
    if given:
        raise InvalidOutputs(f"{source.name} has no column {quoted(given)}. It has {some_quoted(source.others, 12)}.")
    likely = [name for name, labels in source.others.items() if wanted and wanted <= set(labels)]
    likely = likely or [name for name in source.others if columns.bare(name) in usual]
    if any(source.others[name] != source.others[likely[0]] for name in likely):
        raise _unknown(source, option, likely)
    return likely[0] if likely else None


def _unknown(source: Source, option: str, candidates: list[str]) -> InvalidOutputs:
    listed = f" Candidates: {some_quoted(candidates, 12)}." if candidates else ""
    return InvalidOutputs(f"{source.name} does not show which column names the {option}. Pass --{option}.{listed}")
