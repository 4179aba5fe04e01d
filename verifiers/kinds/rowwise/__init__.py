"""The rowwise kind: five metrics for each (context, perturbation), averaged and rescaled between controls."""

from pathlib import Path
from typing import cast

import numpy as np

from verifiers import criteria, metrics
from verifiers.check import Bounds, Check, ControlResult, Controls, Quantities, Scored, Units
from verifiers.errors import BenchmarkError, InvalidOutputs, Unreadable
from verifiers.kinds.rowwise.controls import predictions
from verifiers.kinds.rowwise.key import LARGEST, Key, load_key, load_training
from verifiers.kinds.tables import ERRORS, METRICS, Rowwise
from verifiers.matching import ID, Rows, match_genes, match_rows
from verifiers.readers.h5ad import read_h5ad
from verifiers.readers.matrix import Floats
from verifiers.spec import Spec
from verifiers.text import counted, quoted, suggestion

# A prediction may carry extra genes and rows: up to this many values, or four times the key's if that is more.
MAX_VALUES = 1 << 25

PerRow = dict[str, Floats]


def measure_controls(spec: Spec, folder: Path) -> Controls:
    table = cast(Rowwise, spec.verifier)
    key = load_key(table, folder)
    _require_groups(spec, table, key)
    training = load_training(table, folder, key)
    measured = {name: metrics.per_row(key.truth, values) for name, values in predictions(key, training)}
    bounds = {metric: table.bounds.get(metric) or _extremes(metric, measured) for metric in METRICS}
    return Controls(
        bounds=bounds, results={name: _summary(table, key, rows, bounds) for name, rows in measured.items()}
    )


def score(spec: Spec, folder: Path, outputs: Path, scratch: Path, controls: Controls) -> Scored:
    table = cast(Rowwise, spec.verifier)
    if set(controls.bounds) != set(METRICS):
        raise BenchmarkError("The controls have not been measured, so the metrics have no bounds.")
    key = load_key(table, folder)
    name = table.prediction_file(spec.job.outputs)
    prediction, warnings = read_prediction(outputs / name, name, key.rows, key.genes)
    per_row = metrics.per_row(key.truth, prediction)
    summary = _summary(table, key, per_row, controls.bounds)
    results = criteria.evaluate(spec, summary.quantities, summary.groups, controls)
    check = Check(verdict=criteria.verdict(results), criteria=results, warnings=warnings, **dict(summary))
    return Scored(check=check, units=_units(key, per_row, controls.bounds))


def _require_groups(spec: Spec, table: Rowwise, key: Key) -> None:
    for criterion in spec.criteria:
        for _, group in criterion.groups():
            if group not in key.contexts:
                raise BenchmarkError(
                    f"The criterion {quoted(criterion.name)} names the {table.context} {quoted(group)}, which no row "
                    f"of {table.rows} has. {suggestion(group, sorted(set(key.contexts)))}"
                )


def _extremes(metric: str, measured: dict[str, PerRow]) -> Bounds:
    means = sorted((float(per_row[metric].mean()) for per_row in measured.values()), reverse=metric in ERRORS)
    return Bounds(worst=means[0], best=means[-1])


def read_prediction(path: Path, name: str, wanted_rows: Rows, wanted_genes: list[str]) -> tuple[Floats, list[str]]:
    """The prediction in the key's order of rows and genes, all finite, and the warnings that it earned."""
    limit = max(MAX_VALUES, 4 * len(wanted_rows.ids) * len(wanted_genes))
    try:
        columns = [*wanted_rows.columns, ID]
        matrix = read_h5ad(path, name, layers=["prediction", "X"], columns=columns, max_values=limit)
        genes, rows = match_genes(matrix, wanted_genes), match_rows(matrix, wanted_rows)
    except Unreadable as error:
        raise InvalidOutputs(str(error)) from error
    values = matrix.values[np.ix_(rows.positions, genes.positions)]
    _refuse_huge_values(values, name, wanted_rows, wanted_genes)
    warnings = [*genes.warnings, *rows.warnings]
    if (missing := np.isnan(values)).any():
        warnings.append(f"{name} has {counted(int(missing.sum()), 'missing value')} (NaN), counted as 0.")
        values[missing] = 0
    return values, warnings


def _refuse_huge_values(values: Floats, name: str, wanted_rows: Rows, wanted_genes: list[str]) -> None:
    if not (huge := np.abs(values) > LARGEST).any():
        return
    infinite = np.isinf(values)
    bad = infinite if infinite.any() else huge
    row, gene = np.unravel_index(bad.argmax(), bad.shape)
    count = int(bad.sum())
    what = counted(count, "infinite value") if infinite.any() else f"{counted(count, 'value')} beyond ±{LARGEST:g}"
    raise InvalidOutputs(
        f"{name} has {what}, the first for id {wanted_rows.ids[row]}, gene {quoted(wanted_genes[gene])}. "
        "Look for a division by zero or a fit that diverged."
    )


def _summary(table: Rowwise, key: Key, per_row: PerRow, bounds: dict[str, Bounds]) -> ControlResult:
    quantities = _quantities(per_row, bounds)
    contexts = np.array(key.contexts)
    groups = {
        context: _quantities({metric: values[contexts == context] for metric, values in per_row.items()}, bounds)
        for context in sorted(set(key.contexts))
    }
    return ControlResult(
        score=quantities[table.score] if table.score else None,
        quantities=quantities,
        groups={table.context: groups},
        rescaled={metric: float(metrics.rescale(quantities[metric], bounds[metric])) for metric in METRICS},
    )


def _quantities(per_row: PerRow, bounds: dict[str, Bounds]) -> Quantities:
    means = {metric: float(values.mean()) for metric, values in per_row.items()}
    return {"overall": float(metrics.overall(means, bounds)), **means}


def _units(key: Key, per_row: PerRow, bounds: dict[str, Bounds]) -> Units:
    places = {name: place for place, name in enumerate(sorted(set(key.perturbations)))}
    unit_of_row = [places[name] for name in key.perturbations]
    sums = {metric: np.bincount(unit_of_row, weights=values).tolist() for metric, values in per_row.items()}
    return Units(names=list(places), rows=np.bincount(unit_of_row).tolist(), sums=sums, bounds=bounds)
