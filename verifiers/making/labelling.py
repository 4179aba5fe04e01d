"""From a lab's labels to conditions: one spelling for each, one control, and no row that cannot be used."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from verifiers.errors import BenchmarkError
from verifiers.making import columns
from verifiers.making.choices import Choices, Kind, Undecided
from verifiers.making.source import texts
from verifiers.making.splitting import Condition, named
from verifiers.perturbations import parts
from verifiers.text import counted, joined, quoted, some

MISSING = frozenset({"", "nan", "na", "n/a", "<na>", "null", "unassigned"})
# "none" is a sound value of a covariate such as a treatment, but names no perturbation.
_UNASSIGNED = MISSING | {"none", "unknown", "not assigned", "no_guide", "doublet", "multiplet", "ambiguous", "*", "-"}
_SINGLE_CELLS = 5
_SETTINGS = ("dose", "dosage", "concentration", "time")


@dataclass
class Labelled:
    """`frame` has the covariates, then the perturbation. Its index is each kept row's place in the file."""

    frame: pd.DataFrame
    control: str
    kind: Kind = Kind.CELLS
    notes: list[str] = field(default_factory=list)

    def labels(self) -> list[Condition]:
        return list(self.frame.itertuples(index=False, name=None))

    def conditions(self) -> set[Condition]:
        return {label for label in self.labels() if label[-1] != self.control}

    def drop(self, unwanted: Iterable[bool], why: str) -> None:
        mask = pd.Series(list(unwanted), index=self.frame.index, dtype=bool)
        if mask.any():
            self.notes.append(f"Dropped {counted(int(mask.sum()), 'row')} {why}.")
            self.frame = self.frame[~mask]


def label(obs: pd.DataFrame, choices: Choices) -> Labelled:
    perturbation = columns.perturbation_of(obs, choices)
    covariates = columns.covariates_of(obs, choices, perturbation)
    if perturbation in covariates:
        raise BenchmarkError(f"{quoted(perturbation)} cannot be both the perturbation and a covariate.")
    frame = pd.DataFrame({name: texts(obs[name]) for name in (*covariates, perturbation)})
    names = list(frame[perturbation].value_counts().index)
    controls = columns.controls_of(names, choices)
    rows = Labelled(frame, controls[0] if controls and controls[0].casefold() not in _UNASSIGNED else "control")
    groups = f"groups by {joined([quoted(name) for name in covariates])}" if covariates else "there are no covariates"
    rows.notes.append(f"The perturbation is the column {quoted(perturbation)}; {groups}.")
    _drop_unassigned(rows, names, controls, choices)
    _respell(rows, controls, choices.combinations)
    rows.kind = _kind(rows, choices)
    if rows.kind is Kind.ROWWISE:
        rows.drop(rows.frame[perturbation] == rows.control, "of controls, which have no effect to predict")
    elif not (rows.frame[perturbation] == rows.control).any():
        raise Undecided("controls", "--control", "No label is plainly that of the control cells.", names)
    _note_pooling(rows, obs)
    return rows


def drop_small(rows: Labelled, min_cells: int) -> None:
    """For single cells. A group needs a control cell for each side."""
    sizes, earlier = Counter(rows.labels()), len(rows.notes)
    tiny = {each for each, size in sizes.items() if size < min_cells and each[-1] != rows.control}
    why = f"of {counted(len(tiny), 'condition')} with fewer than {min_cells} cells: {named(tiny)}"
    rows.drop((each in tiny for each in rows.labels()), why)
    bare = {each[:-1] for each in sizes if sizes[(*each[:-1], rows.control)] < 2}
    rows.drop((each[:-1] in bare for each in rows.labels()), f"of groups with under 2 control cells: {named(bare)}")
    if not rows.conditions():
        raise BenchmarkError(" ".join(["No perturbed cells are left.", *rows.notes[earlier:], "See --min-cells."]))


def _drop_unassigned(rows: Labelled, names: list[str], controls: list[str], choices: Choices) -> None:
    *covariates, perturbation = rows.frame.columns
    if absent := [name for name in choices.drop if name not in names]:
        raise BenchmarkError(f"--drop names {_listed(absent)}, which no row has as its {perturbation}.")
    unwanted = (_UNASSIGNED - {name.casefold() for name in controls}) | {name.casefold() for name in choices.drop}
    found = [name for name in names if name.casefold() in unwanted]
    rows.drop(rows.frame[perturbation].isin(found), f"with no usable perturbation: {_listed(found)}")
    for name in covariates:
        rows.drop(rows.frame[name].str.casefold().isin(MISSING), f"with no {quoted(name)}")
    if rows.frame.empty:
        raise BenchmarkError(f"No row has a value in {joined([quoted(name) for name in rows.frame.columns])}.")


def _respell(rows: Labelled, controls: list[str], separator: str) -> None:
    """Names that differ in letter case alone take the commonest spelling."""
    *covariates, perturbation = rows.frame.columns
    nothing, spellings = {name.casefold() for name in controls}, dict[str, str]()
    # A control such as "NT+NT" shows what fills an unused slot.
    nothing |= {found[0] for name in nothing if len(found := parts(name, separator)) == 1}

    def spell(name: str) -> str:
        singles = () if name.casefold() in nothing else parts(name, separator)
        usual = {spellings.setdefault(one.casefold(), one) for one in singles if one.casefold() not in nothing}
        return separator.join(sorted(usual, key=str.casefold)) or rows.control

    renamed = {perturbation: {name: spell(name) for name in rows.frame[perturbation].value_counts().index}}
    for column in covariates:
        first: dict[str, str] = {}
        renamed[column] = {n: first.setdefault(n.casefold(), n) for n in rows.frame[column].value_counts().index}
    rows.frame = pd.DataFrame({column: rows.frame[column].map(renamed[column]) for column in rows.frame.columns})
    if merged := [old for old, new in renamed[perturbation].items() if new == rows.control]:
        now = "" if merged == [rows.control] else f", here {quoted(rows.control)}"
        rows.notes.append(f"Controls are the rows labelled {_listed(merged)}{now}.")
    singles = {one for name in renamed[perturbation].values() for one in parts(name, separator, [rows.control])}
    if others := columns.control_like(singles):
        rows.notes.append(f"Taken for perturbations, though they sound like controls: {_listed(sorted(others))}.")
    changes = [(old, new) for names in renamed.values() for old, new in names.items() if new not in (old, rows.control)]
    if changes:
        examples = some([f"{quoted(old)} is {quoted(new)}" for old, new in sorted(changes)], 3)
        rows.notes.append(f"Gave {counted(len(changes), 'label')} one spelling: {examples}.")


def _kind(rows: Labelled, choices: Choices) -> Kind:
    if choices.kind:
        rows.notes.append(f"The kind is {choices.kind}, as chosen.")
        return Kind(choices.kind)
    sizes = Counter(rows.labels())
    typical = float(pd.Series(list(sizes.values())).median())
    if typical >= _SINGLE_CELLS:
        rows.notes.append(f"The kind is cells: a typical condition has {typical:g} rows, taken for single cells.")
        return Kind.CELLS
    if typical == 1 and not any(each[-1] == rows.control for each in sizes):
        rows.notes.append("The kind is rowwise: one row for each condition and no controls, taken for effects.")
        return Kind.ROWWISE
    reason = f"With {typical:g} for a typical condition, the rows could be expression (cells) or effects (rowwise)."
    raise Undecided("kind", "--kind", reason, list(Kind))


def _note_pooling(rows: Labelled, obs: pd.DataFrame) -> None:
    for name in obs.columns.difference(rows.frame.columns):
        if name.casefold().startswith(_SETTINGS):
            values = texts(obs[name])[rows.frame.index]
            if (values.groupby([rows.frame[column] for column in rows.frame.columns]).nunique() > 1).any():
                rows.notes.append(f"Rows that differ in {quoted(name)} are pooled, as it is not a covariate.")


def _listed(names: Iterable[str]) -> str:
    return some([quoted(name) for name in names])
