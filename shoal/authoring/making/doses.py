"""Doses, times and second treatments. Rows that differ in one are two conditions, and are never pooled unasked."""

import re
from collections.abc import Iterable

import pandas as pd

from shoal.authoring.making import columns
from shoal.authoring.making.choices import Choices, UndecidedUse
from shoal.authoring.making.labelling import Labelled
from shoal.authoring.making.names import AMOUNT, USUAL_SEPARATOR
from shoal.authoring.making.source import texts
from verifiers.matching.perturbations import parts, pieces
from verifiers.text import quoted, some_quoted

_WORDS = re.compile(
    r"(pert|log|log10|drug)?i?(dos(e|es|age|ing)|conc|concentrations?|times?|timepoints?|duration|exposure)\w*"
    r"|hours?|hrs?|h|days?|weeks?|months?|minutes?|mins|sec(ond)?s|tp|[hd]pi|hpf|(m|u|n|micro|milli|nano)?mol(es|ar|arity)?|[munµμ]m|[munµ]g|moi"
)
# Worked out from a cell's expression, and so no part of the design.
_INFERRED = frozenset({"pseudo", "latent", "velocity", "score", "pct", "percent", "mixscape"})
_TREATMENTS = re.compile(
    r"(co|pre)?(perturbation|pert|condition|treat|stim|drug|compound|genotype|cytokine|infect)\w*"
    r"|amount|dilution|strength|units?|t|temp(erature)?"
)
_COUNTS = re.compile(
    r"n|num|number|n[a-z]+s|counts?|umis?|reads|rep\w*|batch|plate|well|lane|cluster|guides?|id|\w*idx"
)
_MOST_LEVELS = 24


def keep_apart(rows: Labelled, obs: pd.DataFrame, choices: Choices) -> None:
    """A column becomes a covariate if each of its values has controls, as times may. Otherwise it joins the labels."""
    *covariates, _ = rows.frame.columns
    for name in covariates:
        if _is_dose(name, obs[name]) and not _has_controls(rows, rows.frame[name], but=name):
            rows.frame = rows.frame.drop(columns=name)
            _add_to_labels(rows, name, texts(obs[name]))
    others = [name for name in obs.columns if name not in (*covariates, *rows.frame.columns, *choices.pool)]
    few = {name: texts(obs[name]) for name in others if name in choices.apart or _is_few(obs[name])}
    for name in sorted(few, key=lambda name: (name not in choices.apart, few[name].nunique())):
        if name in choices.apart or _is_dose(name, obs[name]):
            _keep_apart(rows, name, few[name], choices)
    pooled = [name for name in few if name not in rows.frame.columns and _varies(rows, few[name])]
    graded = [name for name in others if name not in few and _has_name_of_dose(name)]
    for name in (*(each for each in pooled if _could_be_treatment(rows, each, obs[each])), *graded):
        if name in pooled or _varies(rows, texts(obs[name])):
            reason = f"Rows of one condition differ in {quoted(name)}, which could be a dose or another treatment."
            raise UndecidedUse(name, reason, {"apart": "apart", "pool": "pool"})
    rest = [name for name in few if name not in (*rows.frame.columns, *rows.apart, *pooled)]
    pooled += [name for name in rest if _is_dose(name, obs[name]) and _differs(rows, few[name], rows.is_control())]
    if pooled := [*choices.pool, *pooled]:
        rows.notes.append(f"Rows that differ only in {some_quoted(pooled, 12)} are pooled.")


def _keep_apart(rows: Labelled, name: str, values: pd.Series, choices: Choices) -> None:
    values, is_control = values[rows.frame.index], rows.is_control()
    varies = _varies(rows, values)
    if not varies and not _differs(rows, values, is_control):
        return
    if is_control.any() and _has_controls(rows, values) and (choices.covariates != [] or name in choices.apart):
        rows.frame.insert(len(rows.frame.columns) - 1, name, values)
        rows.added.append(name)
        rows.notes.append(f"Each {quoted(name)} has controls of its own, so it is a covariate.")
    elif varies:
        _add_to_labels(rows, name, values)
        if _differs(rows, values, is_control):
            rows.notes.append(f"Controls that differ in {quoted(name)} are pooled, as some of its values have none.")


def _has_controls(rows: Labelled, values: pd.Series, but: str = "") -> bool:
    """Whether each value has controls, in every group that has any."""
    is_control = rows.is_control()
    groups = rows.frame.iloc[:, :-1].drop(columns=but, errors="ignore").assign(**{"\0": values})
    have, need = (set(groups[chosen].itertuples(index=False, name=None)) for chosen in (is_control, ~is_control))
    controlled = {group[:-1] for group in have}
    return all(group[-1] and group in have for group in need if group[:-1] in controlled)


def _add_to_labels(rows: Labelled, name: str, values: pd.Series) -> None:
    """Each part gets its own, as in "A[dose=1]+B[dose=10]", so that a combination still names its singles."""
    title, amounts = re.sub(r"[\[\]()]", "", name), _amounts(rows, values)

    def marked(label: str, each: tuple[str, ...]) -> str:
        singles = parts(label, rows.separator)
        marks = {
            single: f"[{title}={re.sub(r'[][()]', '', amount)}]" if amount else ""
            for single, amount in zip(singles, each, strict=True)
        }
        return rows.separator.join(single + marks[single] for single in dict.fromkeys(pieces(label, rows.separator)))

    perturbed = rows.frame.iloc[:, -1][~rows.is_control()]
    pairs = list(zip(perturbed, amounts, strict=True))
    renamed = {pair: marked(*pair) for pair in set(pairs)}
    rows.frame.loc[perturbed.index, rows.frame.columns[-1]] = [renamed[pair] for pair in pairs]
    rows.apart.append(name)
    rows.notes.append(f"Rows that differ in {quoted(name)} are kept apart, as in {quoted(max(renamed.values()))}.")


def _amounts(rows: Labelled, values: pd.Series) -> list[tuple[str, ...]]:
    """For each perturbed row, the value of each single in sorted order: "1+10" for "B+A" gives A 10 and B 1."""

    def of(written: str, label: str, value: str) -> tuple[str, ...]:
        given, singles = pieces(written, rows.separator), parts(label, rows.separator)
        split = (pieces(value, mark) for mark in (rows.separator, USUAL_SEPARATOR))
        own = dict(zip(map(str.casefold, given), next((x for x in split if len(x) == len(given)), []), strict=False))
        return tuple(own.get(re.sub(r"(\[[^]]*=[^]]*\])+$", "", one).casefold(), value) for one in singles)

    labels = rows.frame.iloc[:, -1][~rows.is_control()]
    triples = list(zip(rows.written[labels.index], labels, values[labels.index], strict=True))
    found = {triple: of(*triple) for triple in set(triples)}
    return [found[triple] for triple in triples]


def _varies(rows: Labelled, values: pd.Series) -> bool:
    """Whether a perturbed condition has several values."""
    perturbed = ~rows.is_control()
    if not _differs(rows, values, perturbed):
        return False
    return _differs(rows, pd.Series(_amounts(rows, values), index=rows.frame.index[perturbed]), perturbed)


def _differs(rows: Labelled, values: pd.Series, among: pd.Series) -> bool:
    frame = rows.frame[among]
    return bool(frame.assign(**{"\0": values}).drop_duplicates().duplicated(list(frame.columns)).any())


def _is_few(column: pd.Series) -> bool:
    """A measurement of each cell has about as many values as there are cells."""
    return 1 < int(column.nunique(dropna=False)) <= min(columns.MAX_GROUPS, len(column) // 2)


def _has_name_of_dose(name: str) -> bool:
    found = columns.words(name)
    return any(_WORDS.fullmatch(word.rstrip("0123456789")) for word in found) and _INFERRED.isdisjoint(found)


def _is_dose(name: str, column: pd.Series) -> bool:
    amounts = [value for value in column.dropna().unique() if _is_amount(str(value))]
    return _has_name_of_dose(name) or (len(amounts) > 1 and 2 * len(amounts) > int(column.nunique()))


def _is_amount(value: str) -> bool:
    return bool(re.search(rf"(?<![^\W_])({AMOUNT}|day ?_?\d+)$", value, re.IGNORECASE))


def _could_be_treatment(rows: Labelled, name: str, column: pd.Series) -> bool:
    """By its name; or the controls have one value, such as 0 or none, and the perturbations share the others."""
    found = columns.words(name)
    if column.nunique() > _MOST_LEVELS or _any(_COUNTS, found) or not _INFERRED.isdisjoint(found):
        return False
    values, is_control = texts(column)[rows.frame.index], rows.is_control()
    if column.dtype.kind not in "fiu" and _splits_labels(rows, values):
        return False
    if _any(_TREATMENTS, found[-2:]):
        return True
    resting = set(values[is_control])
    return bool(resting) and len(resting - {""}) <= 1 and resting.isdisjoint(values[~is_control])


def _splits_labels(rows: Labelled, values: pd.Series) -> bool:
    """Whether no value is shared between perturbations, as with their guides or their labels' raw spellings."""
    labels = rows.frame.iloc[:, -1]
    return bool((labels.groupby(values[labels.index]).nunique() == 1).all())


def _any(pattern: re.Pattern[str], found: Iterable[str]) -> bool:
    return any(map(pattern.fullmatch, found))
