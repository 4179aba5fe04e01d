"""Which side of each regime a graded condition is on. It is worked out once for a version, with the controls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from verifiers.errors import BenchmarkError, Unreadable
from verifiers.kinds.profiles.settings import ProfileSettings
from verifiers.matching.perturbations import canonical, parts
from verifiers.readers.delimited import read_table
from verifiers.readers.matrix import Floats
from verifiers.regimes.disclosure import withholding
from verifiers.regimes.naming import Derived, Regime
from verifiers.results.check import Split
from verifiers.results.grading import Conditions, Label
from verifiers.text import quoted, some, some_quoted, suggestion

# Each reads well after "40 % of conditions are".
_SIDES = {"effect_size": ("strong", "weak"), "additivity_violation": ("non-additive", "near-additive")}


@dataclass(frozen=True)
class Effects:
    """Changes from control: a row for each graded condition, and those of the training data by their label."""

    graded: Floats
    training: Mapping[Label, Floats]


def split(table: ProfileSettings, folder: Path, conditions: Conditions, effects: Callable[[], Effects]) -> list[Split]:
    found = effects() if any(regime.derive for regime in table.regimes) else None
    splits = []
    for regime in table.regimes:
        if regime.derive and found:
            sides = _SIDES[regime.derive]
            labels = _halves(_covariate(regime.derive, conditions, found, table.combinations), sides)
        else:
            labels = _labels(table, regime, folder, conditions)
            sides = _sides(regime, labels)
        splits.append(Split(name=regime.title, arms=sides, labels=[each if each in sides else "" for each in labels]))
    return withholding(splits, conditions)


def _covariate(what: Derived, conditions: Conditions, effects: Effects, separator: str) -> Floats:
    """‖effect‖, or ‖effect − the sum of its singles‖ / ‖effect‖. That is NaN for a single, or if one is lacking."""
    sizes = np.linalg.norm(effects.graded, axis=1)
    if what == "effect_size":
        return np.asarray(sizes)
    known = {(*label[:-1], canonical(label[-1], separator)): effect for label, effect in effects.training.items()}
    violations = np.full(len(sizes), np.nan)
    for row, label in enumerate(conditions.labels):
        singles = [(*label[:-1], name) for name in parts(label[-1], separator)]
        if len(singles) > 1 and sizes[row] > 0 and all(single in known for single in singles):
            gap = effects.graded[row] - sum(known[single] for single in singles)
            # A gene that a single has no value for is left out.
            if (measured := np.isfinite(gap)).any() and (size := np.linalg.norm(effects.graded[row, measured])):
                violations[row] = np.linalg.norm(gap[measured]) / size
    return violations


def _halves(values: Floats, sides: tuple[str, str]) -> list[str]:
    known = values[np.isfinite(values)]
    median = np.median(known) if len(known) else np.nan
    return [sides[0] if value > median else sides[1] if value <= median else "" for value in values]


def _labels(table: ProfileSettings, regime: Regime, folder: Path, conditions: Conditions) -> list[str]:
    column, path = regime.column or "", regime.table or table.rows
    if not regime.table and column in conditions.groups:
        return conditions.groups[column]
    if path is None:
        raise BenchmarkError(f"The regime {quoted(regime.title)} names no covariate, so it needs rows or a table.")
    try:
        # A folder may link to its own files, which scanning it has checked.
        text = read_table((folder / path).resolve(), path, required=[column], optional=table.label_columns())
    except Unreadable as error:
        raise BenchmarkError(f"The regime {quoted(regime.title)}: {error}") from error
    keys = {place: name for place, name in enumerate(table.label_columns()) if name in text.columns}
    if not keys:
        raise BenchmarkError(f"{path} needs the column {quoted(table.perturbation)}, to say what each label is for.")
    controls = table.control_labels()

    def spelled(name: str, value: str) -> str:
        return canonical(value, table.combinations, controls) if name == table.perturbation else value

    listed: dict[Label, str] = {}
    for row, label in enumerate(text.columns[column]):
        key = tuple(spelled(name, text.columns[name][row]) for name in keys.values())
        if listed.setdefault(key, label) != label:
            raise BenchmarkError(f"{path}, {text.where(row)}: {quoted(', '.join(key))} has a second {column}.")
    wanted = [tuple(spelled(name, label[place]) for place, name in keys.items()) for label in conditions.labels]
    if missing := sorted({quoted(", ".join(key)) for key in wanted if not listed.get(key)}):
        raise BenchmarkError(f"{path} has no {column} for {some(missing)}.")
    return [listed[key] for key in wanted]


def _sides(regime: Regime, labels: list[str]) -> tuple[str, str]:
    known = sorted(set(labels))
    if regime.arms is None and len(known) != 2:
        values = some_quoted(known)
        raise BenchmarkError(f"The regime {quoted(regime.title)} has the values {values}. Name two of them in arms.")
    for side in regime.arms or ():
        if side not in known:
            raise BenchmarkError(f"The regime {quoted(regime.title)} has no {quoted(side)}. {suggestion(side, known)}")
    return regime.arms or (known[0], known[1])
