"""The baselines of a new benchmark as methods of its starter, which anyone can read, run and copy."""

import inspect
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template
from types import ModuleType

from shoal.methods.layout import CONFIG, FOLDER, folder_of
from verifiers.kinds.profiles import additive, linear
from verifiers.matching import perturbations
from verifiers.metrics.of_counts import PROFILE_TOTAL
from verifiers.results.check import Controls

_TEMPLATES = Path(__file__).parent / "templates/methods"
# By the name of the control that it repeats: its template, and for a mean, which conditions share one.
_BASELINES = {
    "zeros": ("nothing", ""),
    "no_change": ("nothing", ""),
    "mean_outcome": ("mean", "None"),
    "mean_across_celltypes": ("mean", "label[:-1]"),
    "mean_perturbed": ("mean", "label[:-1]"),
    "mean_across_compounds": ("mean", "label[-1]"),
    "additive": ("additive", ""),
    "linear": ("linear", ""),
}
_MODELS = {"additive": additive, "linear": linear}


def files(kind: str, settings: Mapping[str, str], controls: Controls) -> dict[str, str]:
    """By their paths in the starter. `settings` are as Python writes them."""
    if not (names := [name for name in _BASELINES if name in controls.results]):
        return {}

    def filled(template: str, **more: str) -> str:
        text = (_TEMPLATES / f"{template}.py.in").read_text(encoding="utf-8")
        return Template(text).substitute({**settings, "profile_total": repr(PROFILE_TOTAL), **more})

    shared = {"task": filled("task"), "files": filled(kind)}
    if "methods.means" in shared["files"]:
        shared["means"] = filled("means")
    if _MODELS.keys() & set(names):
        shared["perturbations"] = _copy_of(perturbations)
    made = {f"{FOLDER}/{name}.py": text for name, text in shared.items()}
    for name in names:
        template, key = _BASELINES[name]
        made[f"{folder_of(name)}/run.py"] = filled(template, key=key, note=controls.results[name].note)
        made[f"{folder_of(name)}/{CONFIG}"] = "# This file makes its folder a method.\n"
        if name in _MODELS:
            made[f"{folder_of(name)}/{name}.py"] = _copy_of(_MODELS[name])
    return made


def _copy_of(module: ModuleType) -> str:
    """The verifier's own code, for a job, which cannot import that."""
    source = inspect.getsource(module).replace(f"from {perturbations.__name__} ", f"from {FOLDER}.perturbations ")
    return re.sub(r"(?m)^from verifiers\S+ ", f"from {FOLDER}.task ", source)
