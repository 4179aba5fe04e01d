"""Which columns and labels mean what. Only what is unambiguous is guessed."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from verifiers.making.choices import Choices, Undecided
from verifiers.making.source import texts
from verifiers.text import quoted

_PERTURBATIONS = frozenset(
    {"perturbation", "condition", "pert", "pertname", "perturbationname", "smname", "compound", "drug", "treatment"}
    | {"gene", "target", "targetgene", "genetarget", "knockout", "productname"}
)
_COVARIATES = frozenset({"celltype", "celltypes", "cellline", "celllinename", "context"})
_CONTROLS = frozenset(
    {"control", "ctrl", "ctl", "nt", "ntc", "nontargeting", "nontargetingcontrol", "negctrl", "negativecontrol"}
    | {"dmso", "dimethylsulfoxide", "vehicle", "untreated", "unperturbed", "scramble", "scrambled", "safeharbor"}
)
_MAX_GROUPS = 200


def perturbation_of(obs: pd.DataFrame, choices: Choices) -> str:
    if choices.perturbation is not None:
        return require(obs, choices.perturbation, "perturbation", "--perturbation")
    likely = _distinct(obs, [name for name in _labelling(obs) if _bare(name) in _PERTURBATIONS])
    if len(likely) != 1:
        reason = "The file does not show which column names the perturbation."
        raise Undecided("perturbation", "--perturbation", reason, likely or _labelling(obs))
    return likely[0]


def covariates_of(obs: pd.DataFrame, choices: Choices, perturbation: str) -> list[str]:
    if choices.covariates is not None:
        return [require(obs, name, "covariates", "--covariate") for name in dict.fromkeys(choices.covariates)]
    few = [name for name in _labelling(obs) if name != perturbation and obs[name].nunique() <= _MAX_GROUPS]
    likely = _distinct(obs, [name for name in few if _bare(name) in _COVARIATES])
    if len(likely) > 1:
        reason = "Several columns could name the groups, such as cell types, that are predicted apart."
        raise Undecided("covariates", "--covariate for each, or --no-covariates", reason, likely)
    return likely


def controls_of(labels: Collection[str], choices: Choices) -> list[str]:
    """Of `labels`, the commonest first. A control that is given may be a part of labels only, as in "A+NT"."""
    likely = control_like(labels)
    if choices.controls is None:
        if len({name.casefold() for name in likely}) > 1:
            raise Undecided("controls", "--control for each", "Several labels could be controls.", likely)
        return likely
    known = {name.casefold() for name in labels}
    if choices.combinations:
        known |= {part.strip() for name in known for part in name.split(choices.combinations)}
    for name in choices.controls:
        if name.casefold() not in known:
            raise Undecided("controls", "--control", f"No row has the label {quoted(name)}.", likely or list(labels))
    return list(choices.controls)


def control_like(labels: Collection[str]) -> list[str]:
    """Numbered control guides count too, such as "NTC_3"."""
    return [name for name in labels if _bare(name) in _CONTROLS or _bare(re.sub(r"[-_ ]\d+$", "", name)) in _CONTROLS]


def require(obs: pd.DataFrame, name: str, field: str, option: str) -> str:
    if name not in obs.columns:
        raise Undecided(field, option, f"The file has no column {quoted(name)} in obs.", list(obs.columns))
    return name


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _labelling(obs: pd.DataFrame) -> list[str]:
    return [name for name in obs.columns if not pd.api.types.is_float_dtype(obs[name]) and obs[name].nunique() > 1]


def _distinct(obs: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Of columns that are copies of one another, the first."""
    kept: list[str] = []
    for name in names:
        if not any(texts(obs[name]).equals(texts(obs[other])) for other in kept):
            kept.append(name)
    return kept
