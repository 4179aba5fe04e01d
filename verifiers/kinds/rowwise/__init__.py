"""The rowwise kind: five metrics for each (context, perturbation), averaged and rescaled between controls."""

from pathlib import Path
from typing import cast

import numpy as np

from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles import additive, prediction_warnings
from verifiers.kinds.profiles.regimes import Effects, split
from verifiers.kinds.rowwise import controls as simple
from verifiers.kinds.rowwise.key import Key, Training, load_key, load_training
from verifiers.kinds.rowwise.prediction import read_prediction
from verifiers.kinds.tables import ERRORS, METRICS, Rowwise
from verifiers.metrics import ranks, rowwise
from verifiers.readers.fingerprint import fingerprint
from verifiers.readers.matrix import Floats
from verifiers.readers.outputs import find_outputs
from verifiers.results import grading
from verifiers.results.check import Bounds, Controls, Scored
from verifiers.results.grading import Conditions, PerCondition

__all__ = ["measure_controls", "read_prediction", "score"]


def measure_controls(spec: Spec, folder: Path) -> Controls:
    table = cast(Rowwise, spec.verifier)
    key = load_key(table, folder)
    conditions = _conditions(table, key)
    grading.require_groups(spec, conditions)
    training = load_training(table, folder, key)
    measured = {name: _measure(key, conditions, values) for name, values in simple.predictions(key, training)}
    bounds = {metric: table.bounds.get(metric) or _extremes(metric, measured) for metric in METRICS}
    # It comes after the bounds, which are the official six controls' alone.
    if additive.has_combinations(conditions.labels, table.combinations):
        measured["additive"] = _measure(key, conditions, simple.added(key, training, table.combinations))
    results = {
        name: grading.summarise(spec, conditions, values, bounds).model_copy(
            update={"rival": name != "ground_truth", "note": f"{simple.NOTES[name]}."}
        )
        for name, values in measured.items()
    }
    units = {name: grading.units_of(conditions, measured[name], bounds) for name in results if results[name].rival}
    regimes = split(table, folder, conditions, lambda: _effects(table, key, training))
    return Controls(bounds=bounds, results=results, units=units, regimes=regimes)


def score(spec: Spec, folder: Path, outputs: Path, scratch: Path, controls: Controls) -> Scored:
    table = cast(Rowwise, spec.verifier)
    if set(controls.bounds) != set(METRICS):
        raise BenchmarkError("The controls have not been measured, so the metrics have no bounds.")
    key = load_key(table, folder)
    conditions, declared = _conditions(table, key), table.prediction_file(spec.job.outputs)
    name = find_outputs(outputs, spec.job.outputs, [declared])[declared]
    prediction, warnings = read_prediction(outputs / name, name, key.rows, key.all_genes)
    prediction = prediction[np.ix_(key.graded, key.places)]
    values = _measure(key, conditions, prediction)
    warnings += prediction_warnings.of_effect_scale(name, key.truth, prediction)
    warnings += prediction_warnings.of_collapse(conditions, key.truth, prediction, values["rmse_rank"])
    return grading.grade(spec, conditions, values, controls, warnings, fingerprint(prediction))


def _effects(table: Rowwise, key: Key, training: Training) -> Effects:
    rows: dict[tuple[str, ...], list[Floats]] = {}
    for context, name, row in zip(training.contexts, training.perturbations, training.values, strict=True):
        rows.setdefault((context, name) if table.context else (name,), []).append(row)
    return Effects(key.truth, {label: sum(own[1:], own[0]) / len(own) for label, own in rows.items()})


def _conditions(table: Rowwise, key: Key) -> Conditions:
    columns = [key.contexts, key.perturbations] if table.context else [key.perturbations]
    return Conditions(table.group_columns(), list(zip(*columns, strict=True)))


def _measure(key: Key, conditions: Conditions, prediction: Floats) -> PerCondition:
    return {
        **rowwise.per_row(key.truth, prediction),
        **{f"{name}_rank": ranks.rank(name, key.truth, prediction, conditions.peers) for name in ("rmse", "cosine")},
        "relative_l2": rowwise.in_blocks(rowwise.relative_l2, key.truth, prediction),
    }


def _extremes(metric: str, measured: dict[str, PerCondition]) -> Bounds:
    means = sorted((float(values[metric].mean()) for values in measured.values()), reverse=metric in ERRORS)
    return Bounds(worst=means[0], best=means[-1])
