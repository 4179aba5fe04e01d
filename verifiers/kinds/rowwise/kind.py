"""What the rowwise kind does with data."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from verifiers.audit.entries import Contrast, Trials
from verifiers.errors import BenchmarkError, blaming
from verifiers.kinds.profiles import additive, prediction_warnings, scale, targets
from verifiers.kinds.profiles.base import ProfileKind
from verifiers.kinds.profiles.regimes import Effects, split
from verifiers.kinds.rowwise import controls as simple
from verifiers.kinds.rowwise import entries, replicates
from verifiers.kinds.rowwise.key import Key, Training, load_key, load_parts, load_training, read_rows
from verifiers.kinds.rowwise.prediction import read_prediction
from verifiers.kinds.rowwise.settings import RESCALED, Settings
from verifiers.output_format import Layout
from verifiers.readers.fingerprint import fingerprint
from verifiers.readers.matrices import open_matrix
from verifiers.readers.matrix import Floats, Wanted
from verifiers.results import grading, jackknife
from verifiers.results.check import Bounds, Controls, Scored
from verifiers.results.grading import Conditions, PerCondition


class Kind(ProfileKind[Settings]):
    def measure_controls(self) -> Controls:
        spec, table, folder = self.spec, self.table, self.folder
        key = load_key(table, folder)
        conditions = _conditions(table, key)
        grading.require_groups(spec, conditions)
        training = load_training(table, folder, key)
        measured = {
            name: _measure(table, key, conditions, values) for name, values in simple.predictions(key, training)
        }
        bounds = {metric: table.bounds.get(metric) or _extremes(table, metric, measured) for metric in RESCALED}
        notes = simple.NOTES | {"replicate": replicates.NOTE}
        # These come after the bounds, which are the official six controls' alone.
        if additive.has_combinations(conditions.labels, table.combinations):
            measured["additive"] = _measure(table, key, conditions, simple.added(key, training, table.combinations))
        if self.needs_every_rival() and (
            line := simple.fitted(key, training, table.combinations, targets.by_perturbation(table, folder))
        ):
            measured["linear"], notes["linear"] = _measure(table, key, conditions, line.effects), line.note
        if not self.for_verdicts and (halves := replicates.halves(table, folder, key)):
            measured["replicate"] = _measure(table, replace(key, truth=halves[0]), conditions, halves[1])
        results = {
            name: grading.summarise(spec, conditions, values, bounds).model_copy(
                update={"rival": name not in ("ground_truth", "replicate"), "note": f"{notes[name]}."}
            )
            for name, values in measured.items()
        }
        units = {
            name: grading.units_of(spec, conditions, measured[name], bounds) for name in results if results[name].rival
        }
        regimes = split(table, folder, conditions, lambda: _effects(table, key, training))
        count = len(set(key.perturbations))
        return Controls(bounds=bounds, results=results, units=units, regimes=regimes, open_units=count)

    def score(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        key, name = load_key(self.table, self.folder), self.prediction_name(outputs)
        return self._grade(key, name, *read_prediction(outputs / name, name, key.rows, key.all_genes), controls)

    def score_parts(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        other, name = self.of_sealed_part(), self.prediction_name(outputs)
        key, sealed_key = load_parts(self.folder, [self.table, other.table])
        prediction, warnings = read_prediction(outputs / name, name, key.rows, key.all_genes)
        shown = self._grade(key, name, prediction, warnings, controls)
        sealed = other._grade(sealed_key, name, prediction, warnings, controls.sealed or Controls())
        return jackknife.together(self.spec, shown, sealed, controls)

    def _grade(self, key: Key, name: str, all_rows: Floats, warnings: list[str], controls: Controls) -> Scored:
        if set(controls.bounds) != set(RESCALED):
            raise BenchmarkError("The controls have not been measured, so the metrics have no bounds.")
        conditions, prediction = _conditions(self.table, key), all_rows[np.ix_(key.graded, key.places)]
        values = _measure(self.table, key, conditions, prediction)
        warnings = [
            *warnings,
            *prediction_warnings.of_effect_scale(name, key.truth, prediction),
            *prediction_warnings.of_collapse(conditions, key.truth, prediction, values["rmse_rank"]),
        ]
        return grading.grade(self.spec, conditions, values, controls, warnings, fingerprint(prediction))

    def try_entries(self, controls: Controls) -> Trials:
        table, key = self.table, load_key(self.table, self.folder)
        training = load_training(table, self.folder, key)
        trials = entries.trials(table, key, training, lambda rows: self._grade(key, "The entry", rows, [], controls))
        if not (halves := replicates.halves(table, self.folder, key)):
            return trials
        first, conditions = replace(key, truth=halves[0]), _conditions(table, key)
        ends = (_measure(table, first, conditions, each) for each in (halves[1], entries.mean_response(key, training)))
        return replace(trials, contrast=Contrast(*({name: [*x] for name, x in each.items()} for each in ends)))

    def require_fit(self, controls: Controls) -> None:
        if scale.are_levels(load_key(self.table, self.folder).truth):
            raise BenchmarkError(
                f"The values of {self.table.truth} look like expression, and the kind rowwise scores effects: one "
                "profile for every row would get nearly full marks. Subtract the controls, as `shoal benchmark new` "
                "does."
            )

    @classmethod
    def validate(cls, layout: Layout, folder: Path, files: Mapping[str, Path]) -> list[str]:
        table = cls.public_settings(layout)
        with blaming(BenchmarkError):
            rows = read_rows(table, folder)
            wanted = Wanted([table.layer], table.label_columns())
            with open_matrix((folder / table.train).resolve(), table.train, wanted) as source:
                genes = source.genes
        path = files[table.prediction_file(layout.outputs)]
        return read_prediction(path, path.name, rows, genes)[1]


def _effects(table: Settings, key: Key, training: Training) -> Effects:
    rows: dict[tuple[str, ...], list[Floats]] = {}
    for context, name, row in zip(training.contexts, training.perturbations, training.values, strict=True):
        rows.setdefault((context, name) if table.context else (name,), []).append(row)
    return Effects(key.truth, {label: sum(own[1:], own[0]) / len(own) for label, own in rows.items()})


def _conditions(table: Settings, key: Key) -> Conditions:
    columns = [key.contexts, key.perturbations] if table.context else [key.perturbations]
    return Conditions(table.group_columns(), list(zip(*columns, strict=True)))


def _measure(table: Settings, key: Key, conditions: Conditions, prediction: Floats) -> PerCondition:
    names = (name for name in table.quantity_names() if name != "overall")
    return {name: grading.measure(name, key.truth, prediction, conditions) for name in names}


def _extremes(table: Settings, metric: str, measured: dict[str, PerCondition]) -> Bounds:
    is_error = table.direction(metric) == "lower"
    means = sorted((float(values[metric].mean()) for values in measured.values()), reverse=is_error)
    return Bounds(worst=means[0], best=means[-1])
