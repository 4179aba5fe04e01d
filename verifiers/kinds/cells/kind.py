"""What the cells kind does with data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from verifiers.audit.entries import Trials
from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError
from verifiers.kinds.cells import baselines, entries, prediction
from verifiers.kinds.cells.effects import effects
from verifiers.kinds.cells.key import Key, load_key, load_parts
from verifiers.kinds.cells.profiles import Profiles, compare
from verifiers.kinds.cells.settings import BEYOND_MEANS, OFFERED, Settings
from verifiers.kinds.profiles import prediction_warnings, scale, targets
from verifiers.kinds.profiles.base import ProfileKind
from verifiers.kinds.profiles.cell_labels import open_prediction, own_cells, require_listed
from verifiers.kinds.profiles.regimes import split
from verifiers.output_format import Layout
from verifiers.readers.fingerprint import fingerprint
from verifiers.readers.matrix import Source
from verifiers.results import grading, jackknife
from verifiers.results.check import ControlResult, Controls, Scored, Units
from verifiers.text import quoted

_RANK = "rmse_rank_average"


class Kind(ProfileKind[Settings]):
    def measure_controls(self) -> Controls:
        spec, table, folder = self.spec, self.table, self.folder
        key = load_key(table, folder)
        grading.require_groups(spec, key.conditions)
        require_listed(table, folder, key.conditions)
        training = baselines.load_training(table, folder, key)
        if (
            table.origin == "train"
            and table.needs_control_cells()
            and all(each[-1] != table.control for each in training.means)
        ):
            raise BenchmarkError(f"{table.train} has no control cells to be the origin of changes.")
        results: dict[str, ControlResult] = {}
        units: dict[str, Units] = {}
        aims = targets.by_perturbation(table, folder) if table.train and self.needs_every_rival() else None
        for name, profiles, words in baselines.predictions(table, key, training, aims):
            rival = _is_rival(table, name)
            # With the key's controls on both sides, their noise would pass for a predicted change.
            quantities = [each for each in table.quantity_names() if rival or "logfc" not in each]
            values = compare(key.profiles, profiles, quantities)
            source = "" if name == "linear" else f", from the {'training data' if table.train else 'key itself'}"
            summary = grading.summarise(spec, key.conditions, values, {})
            results[name] = summary.model_copy(update={"rival": rival, "note": f"{words}{source}."})
            units |= {name: grading.units_of(spec, key.conditions, values, {})} if rival else {}
        results |= _replicate(spec, table, folder, key)
        for criterion in spec.criteria:
            if "controls" in criterion.limits().values() and not any(result.rival for result in results.values()):
                raise BenchmarkError(
                    f"The criterion {quoted(criterion.name)} has no baseline to beat. Set verifier.train."
                )
        regimes = split(table, folder, key.conditions, lambda: effects(table, key, training))
        count = len(set(key.conditions.perturbations))
        return Controls(results=results, units=units, regimes=regimes, open_units=count)

    def score(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        key = load_key(self.table, self.folder)
        (profiles,), warnings = self._read(outputs, [key])
        return grade(self.spec, key, profiles, self.prediction_name(outputs), warnings, controls)

    def score_parts(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        other, name = self.of_sealed_part(), self.prediction_name(outputs)
        keys = load_parts(self.folder, [self.table, other.table])
        profiles, warnings = self._read(outputs, keys)
        shown = grade(self.spec, keys[0], profiles[0], name, warnings, controls)
        sealed = grade(other.spec, keys[1], profiles[1], name, warnings, controls.sealed or Controls())
        return jackknife.together(self.spec, shown, sealed, controls)

    def _read(self, outputs: Path, keys: Sequence[Key]) -> tuple[list[Profiles], list[str]]:
        table, key, name = self.table, keys[0], self.prediction_name(outputs)
        origins, parts = baselines.load_origins(table, self.folder, keys), [each.conditions for each in keys]
        # The scale of the open cells judges both parts: a refusal must say nothing of the sealed ones.
        usual = key.profiles.averages.findings.rows
        with open_prediction(table, outputs / name, name, key.all_genes, key.conditions) as source:
            profiles, warnings = prediction.read_prediction(table, source, parts, key.all_genes, key.places, usual)
        return [replace(each, origins=own) for each, own in zip(profiles, origins, strict=True)], warnings

    def try_entries(self, controls: Controls) -> Trials:
        table, key = self.table, load_key(self.table, self.folder)
        (origins,), usual = baselines.load_origins(table, self.folder, [key]), key.profiles.averages.findings.rows

        def graded(source: Source) -> Scored:
            places = np.arange(len(key.genes))
            (profiles,), _ = prediction.read_prediction(table, source, [key.conditions], key.genes, places, usual)
            return grade(self.spec, key, replace(profiles, origins=origins), source.name, [], controls)

        return entries.trials(self.spec, self.folder, key, controls, graded)

    def require_fit(self, controls: Controls) -> None:
        for name in filter(None, (self.table.truth, self.table.train)):
            with own_cells(self.table, self.folder, name) as (source, _):
                found = scale.of_source(source)[0]
            if found in ("counts", "linear", "mixed"):
                looks = "are raw counts in some cells only" if found == "mixed" else scale.LOOKS[found]
                raise BenchmarkError(
                    f"The values of {name} {looks}, and the kind cells scores logarithms: a few large genes and each "
                    "cell's depth would decide the score. Log-normalise them, as `shoal benchmark new --normalise` "
                    "does."
                )

    def warnings(self) -> list[str]:
        if self.table.origin == "train" or not (self.table.uses("logfc") or self.table.uses("scaled")):
            return []
        return [
            'A prediction\'s own control cells move its logfc and scaled quantities. Set origin = "train", unless you '
            "must match PerturBench's figures."
        ]

    @classmethod
    def validate(cls, layout: Layout, folder: Path, files: Mapping[str, Path]) -> list[str]:
        table = cls.public_settings(layout)
        path = files[table.prediction_file(layout.outputs)]
        return prediction.validate(table, folder, path, path.name)


def _is_rival(table: Settings, baseline: str) -> bool:
    return bool(table.train) or baseline == "no_change"


def _replicate(spec: Spec, table: Settings, folder: Path, key: Key) -> dict[str, ControlResult]:
    if not (halves := baselines.halves(table, folder, key)):
        return {}
    conditions = halves[0].conditions
    summary = grading.summarise(spec, conditions, compare(*halves, table.quantity_names()), {})
    part = "" if conditions == key.conditions else f", in the {len(conditions.labels):,} conditions that have two"
    note = (
        f"One half of the key's cells scored against the other{table.how_halved()}{part}. It shows the noise, "
        "which is larger in halves than in the whole key."
    )
    return {"replicate": summary.model_copy(update={"rival": False, "note": note})}


def grade(spec: Spec, key: Key, profiles: Profiles, name: str, warnings: list[str], controls: Controls) -> Scored:
    """`profiles` and `warnings` were read from the file `name`."""
    table, truth = cast(Settings, spec.verifier), key.profiles
    values = compare(truth, profiles, dict.fromkeys([*table.quantity_names(), _RANK]))
    warnings = warnings + prediction_warnings.of_expression_scale(name, truth.average, profiles.average)
    warnings += prediction_warnings.of_collapse(key.conditions, truth.average, profiles.average, values[_RANK])
    listed = {quantity: values[quantity] for quantity in table.quantity_names()}
    of_cells = (each for name, each in listed.items() if OFFERED[name].aggregation in BEYOND_MEANS)
    read = fingerprint(profiles.averages.means, *of_cells)
    return grading.grade(spec, key.conditions, listed, controls, warnings, read)
