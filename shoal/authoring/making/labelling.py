"""From a lab's labels to conditions: one spelling for each, one control, and no row that cannot be used."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from shoal.authoring.making import columns, controls, names
from shoal.authoring.making.choices import Choices, Undecided, UndecidedUse
from shoal.authoring.making.genes import Genes
from shoal.authoring.making.source import texts
from shoal.authoring.making.splitting import Condition, named
from verifiers.errors import BenchmarkError
from verifiers.matching.perturbations import FILLERS, canonical, parts, pieces
from verifiers.text import counted, joined, quoted, some, some_quoted

# In any case, these can be the name of nothing.
MISSING = frozenset({"", "n/a", "<na>", "#n/a", "unassigned"})
_UNASSIGNED = MISSING | {"not assigned", "not_assigned", "no_guide", "doublet", "multiplet", "ambiguous", "*", "-"}
# What pandas, R and SQL write for a missing value. But nan is a gene of the fly, and NA one of influenza.
MAYBE_MISSING = frozenset({"nan", "NaN", "NA", "null", "NULL"})
# "none" is a sound value of a covariate such as a treatment. As a perturbation, it could also be the control.
_MAYBE_UNASSIGNED = MAYBE_MISSING | {"none", "None", "NONE", "unknown", "Unknown", "UNKNOWN"}


@dataclass
class Labelled:
    """`frame` has the covariates, then the perturbation. Its index is each kept row's place in the file.

    `written` has each row's perturbation as the file spells it. `apart` are the columns of doses and times that
    joined the labels, and `added` those that became covariates unasked. `replicates` has each row's value of
    the column that `--replicate` names.
    """

    frame: pd.DataFrame
    written: pd.Series
    notes: list[str]
    control: str = "control"
    separator: str = ""
    apart: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    replicates: pd.Series | None = None

    def labels(self) -> list[Condition]:
        return list(self.frame.itertuples(index=False, name=None))

    def conditions(self) -> set[Condition]:
        return {label for label in self.labels() if label[-1] != self.control}

    def is_control(self) -> pd.Series:
        return self.frame.iloc[:, -1] == self.control

    def drop(self, unwanted: Iterable[bool], why: str) -> None:
        mask = pd.Series(list(unwanted), index=self.frame.index, dtype=bool)
        if mask.any():
            self.notes.append(f"Dropped {counted(int(mask.sum()), 'row')} {why}.")
            self.frame = self.frame[~mask].copy()


def label(obs: pd.DataFrame, genes: Genes, choices: Choices, notes: list[str]) -> Labelled:
    perturbation = columns.perturbation_of(obs, choices)
    covariates = columns.covariates_of(obs, choices, perturbation)
    if perturbation in covariates:
        raise BenchmarkError(f"{quoted(perturbation)} cannot be both the perturbation and a covariate.")
    frame = pd.DataFrame({name: texts(obs[name]) for name in (*covariates, perturbation)})
    rows = Labelled(frame, frame[perturbation], notes)
    groups = f"groups by {joined([quoted(name) for name in covariates])}" if covariates else "there are no covariates"
    notes.append(f"The perturbation is the column {quoted(perturbation)}; {groups}.")
    _drop_unassigned(rows, genes, choices)
    rows.separator = _separator(rows, genes, choices)

    def is_filled(name: str) -> bool:
        found = [controls.sounds_like_control(piece) for piece in pieces(name, rows.separator)]
        return not controls.is_plain_control(name) and not all(found)

    found = controls.controls_of(rows.frame[perturbation], obs, choices, is_filled, genes)
    if found and found[0].casefold() not in _UNASSIGNED and found[0] not in _MAYBE_UNASSIGNED:
        rows.control = found[0]
    _respell(rows, found, choices)
    return rows


def unknown_control(rows: Labelled, reason: str) -> Undecided:
    found = rows.written[rows.frame.index].value_counts().index
    return Undecided("controls", "--control", reason, sorted(found, key=controls.sounds_like_control, reverse=True))


def require_controls(rows: Labelled) -> None:
    if not rows.is_control().any():
        raise unknown_control(rows, "No label is plainly that of the control cells.")


def drop_small(rows: Labelled, min_cells: int) -> None:
    """For single cells. A group needs a control cell for the training data, and one for the key."""
    sizes, earlier = Counter(rows.labels()), len(rows.notes)
    tiny = {each for each, size in sizes.items() if size < min_cells and each[-1] != rows.control}
    why = f"of {counted(len(tiny), 'condition')} with fewer than {min_cells} cells: {named(tiny)}"
    rows.drop((each in tiny for each in rows.labels()), why)
    bare = {each[:-1] for each in sizes if sizes[(*each[:-1], rows.control)] < 2}
    rows.drop((each[:-1] in bare for each in rows.labels()), f"of groups with under 2 control cells: {named(bare)}")
    if not rows.conditions():
        raise BenchmarkError(" ".join(["No perturbed cells are left.", *rows.notes[earlier:], "See --min-cells."]))


def _drop_unassigned(rows: Labelled, genes: Genes, choices: Choices) -> None:
    *_, perturbation = rows.frame.columns
    present = {column: list(rows.frame[column].value_counts().index) for column in rows.frame.columns}
    for option, given in (("--drop", choices.drop), ("--real", choices.real)):
        if absent := [name for name in given if not any(name in found for found in present.values())]:
            raise BenchmarkError(f"{option} names {some_quoted(absent)}, which no row has as its {perturbation}.")
    for column, found in reversed(present.items()):
        is_perturbation = column == perturbation
        real = {*choices.real, *((choices.controls or ()) if is_perturbation else ())} - {""}
        sure, unsure = (_UNASSIGNED, _MAYBE_UNASSIGNED) if is_perturbation else (MISSING, MAYBE_MISSING)
        unwanted = [name for name in found if name in choices.drop or (name.casefold() in sure and name not in real)]
        what = "usable perturbation" if is_perturbation else quoted(column)
        rows.drop(rows.frame[column].isin(unwanted), f"with no {what}: {some_quoted(unwanted)}")
        for name in sorted(unsure.intersection(rows.frame[column]) - real):
            if not (is_perturbation and name in genes):
                reason = f"{quoted(name)} in {quoted(column)} could be a name, or stand for a missing one."
                uses = {"drop": "drop", "real": "real"} | ({"control": "controls"} if is_perturbation else {})
                raise UndecidedUse(name, reason, uses)
    if rows.frame.empty:
        raise BenchmarkError(f"No row has a value in {joined([quoted(name) for name in rows.frame.columns])}.")


def _separator(rows: Labelled, genes: Genes, choices: Choices) -> str:
    if choices.combinations is not None:
        return choices.combinations
    found = {name for name in set(rows.frame.iloc[:, -1]) if not controls.is_plain_control(name)}
    separator = names.separator_of(found - set(choices.controls or ()), genes.__contains__)
    if examples := sorted(name for name in found if len(pieces(name, separator)) > 1):
        rows.notes.append(f"{quoted(separator)} joins the parts of combinations, as in {quoted(examples[0])}.")
    return separator


def _respell(rows: Labelled, found: list[str], choices: Choices) -> None:
    """Labels with the same parts take the commonest spelling. A label that has no rival stays as it is."""
    *covariates, perturbation = rows.frame.columns
    mark, written = rows.separator, _commonest_first(rows.frame[perturbation], rows.separator)
    # A control such as "NT+NT" shows what fills an unused slot.
    nothing = {*found, *(slots[0] for name in found if len(slots := parts(name, mark)) == 1)}
    usual = _cases((piece for name in written for piece in pieces(name, mark)), merge=bool(choices.merge_case))
    spellings: dict[frozenset[str], str] = {frozenset(): rows.control}

    def spell(name: str) -> str:
        given = [] if name in nothing else pieces(name, mark)
        is_slot = len(given) > 1
        singles = [usual[one] for one in given if one not in nothing and not (is_slot and one.casefold() in FILLERS)]
        is_plain = singles == list(dict.fromkeys(given))
        return spellings.setdefault(frozenset(singles), name if is_plain else mark.join(dict.fromkeys(singles)))

    renamed = {perturbation: {name: spell(name) for name in written}}
    renamed |= {column: _covariate_cases(rows.frame[column], choices) for column in covariates}
    rows.frame = pd.DataFrame({column: rows.frame[column].map(renamed[column]) for column in rows.frame.columns})
    if merged := [old for old, new in renamed[perturbation].items() if new == rows.control]:
        now = "" if merged == [rows.control] else f", here {quoted(rows.control)}"
        rows.notes.append(f"Controls are the rows labelled {some_quoted(merged)}{now}.")
    singles = {one for name in renamed[perturbation].values() for one in parts(name, mark, [rows.control])}
    if others := sorted(filter(controls.sounds_like_control, singles)):
        rows.notes.append(f"Taken for perturbations, though they sound like controls: {some_quoted(others)}.")
    if twins := _twins(singles):
        rows.notes.append(f"Kept apart, though they differ in case alone: {some_quoted(twins)}.")
    changes = [(old, new) for each in renamed.values() for old, new in each.items() if new not in (old, rows.control)]
    if changes:
        examples = some([f"{quoted(old)} is {quoted(new)}" for old, new in sorted(changes)], 3)
        rows.notes.append(f"Gave {counted(len(changes), 'label')} one spelling: {examples}.")


def _commonest_first(column: pd.Series, separator: str = "") -> list[str]:
    counts = Counter(column)
    return sorted(counts, key=lambda name: (-counts[name], name != canonical(name, separator), name))


def _cases(found: Iterable[str], *, merge: bool) -> dict[str, str]:
    first: dict[str, str] = {}
    return {name: first.setdefault(name.casefold(), name) if merge else name for name in found}


def _covariate_cases(column: pd.Series, choices: Choices) -> dict[str, str]:
    """k562 can only be K562. Elsewhere, case may tell two things apart."""
    found, merge = _commonest_first(column), choices.merge_case
    if merge is None and columns.bare(str(column.name)) not in columns.COVARIATES and (twins := _twins(found)):
        raise case_question(twins)
    return _cases(found, merge=merge is not False)


def case_question(twins: Iterable[str]) -> Undecided:
    reason = f"Some labels differ in case alone, and could be one or two: {some_quoted(twins)}."
    return Undecided("merge_case", "--merge-case or --keep-case", reason)


def _twins(found: Iterable[str]) -> list[str]:
    alike = defaultdict(list)
    for name in sorted(found):
        alike[name.casefold()].append(name)
    return [name for each in alike.values() if len(each) > 1 for name in each]
