"""Which columns mean what. Only what is unambiguous is guessed."""

import re
from collections.abc import Sequence

import pandas as pd

from shoal.authoring.making.choices import Choices, Undecided
from shoal.authoring.making.source import texts
from verifiers.text import quoted

COMPOUNDS = frozenset({"smname", "compound", "drug", "productname", "compoundname", "drugname"})
PERTURBATIONS = COMPOUNDS | frozenset(
    {"perturbation", "condition", "pert", "pertname", "pertiname", "cmapname", "perturbationname", "treatment"}
    | {"gene", "target", "targetgene", "genetarget", "knockout"}
)
COVARIATES = frozenset({"celltype", "celltypes", "cellline", "celllinename", "celliname", "cellid", "context"})
MAX_GROUPS = 200


def perturbation_of(obs: pd.DataFrame, choices: Choices) -> str:
    if choices.perturbation is not None:
        return require(obs, choices.perturbation, "perturbation", "--perturbation")
    likely = _distinct(obs, [name for name in _labelling(obs) if bare(name) in PERTURBATIONS])
    if len(likely) != 1:
        reason = "The file does not show which column names the perturbation."
        raise Undecided("perturbation", "--perturbation", reason, likely or _labelling(obs))
    return likely[0]


def covariates_of(obs: pd.DataFrame, choices: Choices, perturbation: str) -> list[str]:
    if choices.covariates is not None:
        return [require(obs, name, "covariates", "--covariate") for name in dict.fromkeys(choices.covariates)]
    named = [name for name in _labelling(obs) if name != perturbation and bare(name) in COVARIATES]
    # cell_id is a cell line in LINCS, and elsewhere a barcode.
    few = [name for name in named if obs[name].nunique() <= min(MAX_GROUPS, len(obs) // 2)]
    likely = _distinct(obs, [name for name in few if name not in choices.pool])
    if len(likely) > 1:
        reason = "Several columns could name the groups, such as cell types, that are predicted apart."
        raise Undecided("covariates", "--covariate for each, or --no-covariates", reason, likely)
    return likely


def require(obs: pd.DataFrame, name: str, field: str, option: str) -> str:
    if name not in obs.columns:
        raise Undecided(field, option, f"The file has no column {quoted(name)} in obs.", list(obs.columns))
    return name


def bare(name: str) -> str:
    """Its letters and digits alone, and without the prefix that Cell Painting gives every annotation."""
    return re.sub(r"[\W_]", "", name.casefold()).removeprefix("metadata")


def words(name: str) -> list[str]:
    """Those of "pert_dose", "PertDose" or "pert dose (uM)", in lower case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


def _labelling(obs: pd.DataFrame) -> list[str]:
    return [name for name in obs.columns if not pd.api.types.is_float_dtype(obs[name]) and obs[name].nunique() > 1]


def _distinct(obs: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Of columns that are copies of one another, the first."""
    kept: list[str] = []
    for name in names:
        if not any(texts(obs[name]).equals(texts(obs[other])) for other in kept):
            kept.append(name)
    return kept
