"""Which labels are those of controls. Two kinds, such as a solvent and a scrambled guide, are never pooled unasked."""

import re
from collections.abc import Callable, Collection, Container

import pandas as pd

from shoal.authoring.making.choices import Choices, Undecided
from shoal.authoring.making.columns import bare, words
from shoal.authoring.making.source import texts
from verifiers.text import quoted

_PLAIN = frozenset(
    {"control", "ctrl", "ctl", "nt", "ntc", "nontargeting", "nontargetingcontrol", "nontarget", "negctrl", "negcon"}
    | {"negativecontrol", "negcontrol", "dmso", "dimethylsulfoxide", "vehicle", "untreated", "unperturbed", "scramble"}
    | {"scrambled", "safeharbor", "safeharbour", "safetargeting", "unstimulated", "unstim", "notarget"}
)
# Controls in one experiment, and perturbations in another.
_POSSIBLE = frozenset(
    {"pbs", "water", "h2o", "saline", "etoh", "ethanol", "media", "medium", "mock", "sham", "blank", "baseline", "wt"}
    | {"wildtype", "parental", "empty", "emptyvector", "ev", "gfp", "egfp", "mcherry", "rfp", "bfp", "lacz", "luc"}
    | {"luciferase", "aavs1", "rosa26", "intergenic", "nosite", "safe", "scr", "neg", "nc", "veh", "untransduced"}
    | {"untransfected", "uninfected", "notreatment", "igg", "isotype", "poscon", "posctrl", "untrt"}
)
_MARKING = frozenset({"control", "iscontrol", "isctrl", "controltype", "perttype", "perturbationtype", "welltype"})
_MARKS = frozenset({"true", "yes", "control", "ctl", "ctrl", "negcon", "poscon", "vehicle"})
_NUMBERING = re.compile(r"^(?:sg|sh|si)[-_]?(?=[A-Z])|(?:[-_. ]?(?:sg|(?<![a-z])g|guide)?[-_]?\d+)$")


def is_plain_control(label: str) -> bool:
    return _kind(label) in _PLAIN


def _kind(label: str) -> str:
    """The guides of one control are numbered, as "NTC_3" is, or come in pairs, as in "NT+NT"."""
    for marks in ("[+|;,_]+", "[+|;,]"):
        if len(found := {bare(_NUMBERING.sub("", piece)) for piece in re.split(marks, label)}) == 1:
            return found.pop()
    return bare(label)


def sounds_like_control(label: str) -> bool:
    if is_plain_control(label) or not _POSSIBLE.isdisjoint({bare(label), _kind(label)}):
        return True
    return any(_kind(word) in _PLAIN for word in words(label)) or bare(label).startswith("nontarget")


def controls_of(
    column: pd.Series, obs: pd.DataFrame, choices: Choices, is_filled: Callable[[str], bool], genes: Container[str]
) -> list[str]:
    """The labels of `column` that are controls. `is_filled` tells a perturbation beside an unused slot: "A+NT"."""
    labels = [name for name in column.value_counts().index if name and name not in choices.drop]
    marked = _marked(column, obs)
    likely = [name for name in labels if name in marked or (sounds_like_control(name) and not is_filled(name))]
    likely = [name for name in likely if name not in choices.real]
    if choices.controls is not None:
        return _given(choices.controls, labels, likely, genes)
    plain = [name for name in likely if is_plain_control(name)]
    # CTRL is also a gene.
    is_one_kind = len({_kind(name) for name in likely}) == 1 and not any(name in genes for name in likely)
    if plain and len(likely) > 1 and not is_one_kind:
        reason = "Several labels could be controls. Those that you name are pooled, and the rest are perturbations."
        raise Undecided("controls", "--control for each, and --drop for any to leave out", reason, likely)
    return plain


def _given(controls: Collection[str], labels: list[str], likely: list[str], genes: Container[str]) -> list[str]:
    """A control may be a part of labels only, as in "A+NT". Another case counts, unless it could be another thing."""
    found = []
    for name in controls:
        alike = [label for label in labels if label.casefold() == name.casefold()]
        if name in alike:
            alike = [name, *(label for label in alike if is_plain_control(label) and label not in genes)]
        within = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])")
        if not alike and not any(map(within.search, labels)):
            raise Undecided("controls", "--control", f"No row has the label {quoted(name)}.", likely or labels)
        found += alike or [name]
    return list(dict.fromkeys(found))


def _marked(column: pd.Series, obs: pd.DataFrame) -> set[str]:
    """The labels that another column calls controls, as pert_type does in LINCS."""
    found: set[str] = set()
    for name in obs.columns:
        if bare(name) in _MARKING and name != column.name:
            values = texts(obs[name])
            marks = values.isin([value for value in set(values) if not _MARKS.isdisjoint(words(value))])
            if not marks.all():
                found |= set(column[marks]) - set(column[~marks])
    return found
