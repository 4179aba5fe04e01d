"""What the counts kind does with data."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from verifiers.audit.entries import Trials
from verifiers.errors import BenchmarkError
from verifiers.kinds.counts import baselines, ends, entries, metrics, replicate
from verifiers.kinds.counts.key import File, Key, load_key, restore, save
from verifiers.kinds.counts.metrics import Side
from verifiers.kinds.counts.settings import Settings
from verifiers.kinds.counts.threads import in_parallel
from verifiers.kinds.profiles.base import ProfileKind
from verifiers.kinds.profiles.cell_labels import (
    open_prediction,
    own_cells,
    predicted_labels,
    read_conditions,
    require_listed,
)
from verifiers.kinds.profiles.regimes import Effects, split
from verifiers.matching import match_genes
from verifiers.metrics.of_counts import SIX
from verifiers.output_format import Layout
from verifiers.readers.fingerprint import fingerprint
from verifiers.results import grading, jackknife, parts
from verifiers.results.check import ControlResult, Controls, Scored, within
from verifiers.results.grading import Conditions, PerCondition
from verifiers.text import quoted

_NOTES = {
    "mean_response": "Control cells, scaled to the mean of the key's perturbations",
    "replicate": "One half of the key's cells scored against the other{}, the mean of five splits",
}


class Kind(ProfileKind[Settings]):
    # The open part's ends, once they are measured.
    _ends: Controls | None = None

    @cached_property
    def key(self) -> Key:
        return restore(self.prepared) if self.prepared else load_key(self.table, self.folder)

    @cached_property
    def conditions(self) -> Conditions:
        return self.key.conditions(self.table)

    @cached_property
    def training(self) -> baselines.Training:
        return baselines.load_training(self.table, self.folder, self.key) if self.table.train else self._own_cells

    @cached_property
    def _own_cells(self) -> baselines.Training:
        return baselines.of_key(self.table, self.folder, self.key, self.conditions)

    def prepare(self, target: Path) -> None:
        save(self.key, target)

    def of_sealed_part(self) -> Self:
        other = super().of_sealed_part()
        other.key, other._ends = self.key, self._ends
        if self.table.train and "training" in vars(self):
            other.training = self.training
        return other

    def compare(self, prediction: Side) -> PerCondition:
        return metrics.compare(self.key.genes, self.conditions, self.key, prediction)

    def measure_controls(self) -> Controls:
        spec, table, folder, key, conditions = self.spec, self.table, self.folder, self.key, self.conditions
        grading.require_groups(spec, conditions)
        require_listed(table, folder, conditions)
        rivals, references = {}, {}
        if self.needs_every_rival():
            found = baselines.rivals(table, folder, key, conditions, self.training)
            rivals = {name: (self.compare(side), note) for name, side, note in found}
        if len(table.bounds) < len(SIX) or not self.for_verdicts:
            references["mean_response"] = baselines.mean_response(key, conditions, self._own_cells)
            del self._own_cells
            references |= {"replicate": halves} if (halves := replicate.measure(table, folder, key, conditions)) else {}
        scale = self._ends = ends.of(
            table, conditions, references.get("mean_response"), references.get("replicate"), self._ends
        )

        def summary(conditions: Conditions, values: PerCondition, note: str, *, rival: bool) -> ControlResult:
            found = grading.summarise(spec, conditions, values, scale.bounds, scale.bounds_by_stratum)
            return found.model_copy(update={"rival": rival, "note": f"{note}."})

        results = {name: summary(conditions, *each, rival=True) for name, each in rivals.items()}
        results |= {
            name: summary(*each, _NOTES[name].format(table.how_halved()), rival=False)
            for name, each in references.items()
        }
        units = {
            name: grading.units_of(spec, conditions, values, scale.bounds, scale.bounds_by_stratum)
            for name, (values, _) in rivals.items()
        }
        regimes = [] if self.for_verdicts else split(table, folder, conditions, self._effects)
        count = len(set(conditions.perturbations))
        return scale.model_copy(update={"results": results, "units": units, "regimes": regimes, "open_units": count})

    def _effects(self) -> Effects:
        """A target's own change is no part of the response."""
        key, kept = self.key, self.key.genes.untargeted
        graded = [
            key.measured[label].bulk.profile - key.origins[label[:-1]].bulk.profile for label in self.conditions.labels
        ]
        return Effects(
            np.stack(graded)[:, kept], {label: each[kept] for label, each in self.training.effects().items()}
        )

    def score(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        return self.grade(*self._read(outputs), controls)

    def score_parts(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        prediction, warnings = self._read(outputs)
        sealed = self.of_sealed_part().grade(prediction, warnings, controls.sealed or Controls())
        return jackknife.together(self.spec, self.grade(prediction, warnings, controls), sealed, controls)

    def _read(self, outputs: Path) -> tuple[Side, list[str]]:
        key, name = self.key, self.prediction_name(outputs)
        with _predicted(self.table, outputs / name, name, key.genes.names, self.conditions) as (file, warnings):
            return Side(file.measure(sorted(key.measured), key.origins), key.origins), warnings

    def grade(self, prediction: Side, warnings: list[str], controls: Controls) -> Scored:
        if not controls.bounds:
            raise BenchmarkError("The controls have not been measured, so the metrics have no bounds.")
        found = (prediction.measured[label] for label in self.conditions.labels)
        read = fingerprint(*(array for each in found for array in (each.bulk.means, each.p)))
        return grading.grade(
            self.spec, self.conditions, self.compare(prediction), controls, [*warnings, *ends.warnings(controls)], read
        )

    def require_fit(self, controls: Controls) -> None:
        results = controls.results.values()
        for name, group in parts.asked_about(self.spec):
            if not any(name in within(each.quantities, each.groups, group) for each in results):
                where = f" in {quoted(group[1])}" if group else ""
                raise BenchmarkError(
                    f"No open perturbation{where} has a value of {name}, as too few of their genes change, or none has "
                    "a peer. So it can be neither the score nor a required criterion's quantity."
                )

    def try_entries(self, controls: Controls) -> Trials:
        grade = partial(self.grade, warnings=[], controls=controls)
        return entries.trials(self.table, self.key, self.conditions, self.training, controls, grade)

    @classmethod
    def validate(cls, layout: Layout, folder: Path, files: Mapping[str, Path]) -> list[str]:
        table = cls.public_settings(layout)
        assert table.train is not None
        with own_cells(table, folder, table.train) as (train, _):
            genes = train.genes
        graded, path = (
            Conditions(table.group_columns(), read_conditions(table, folder)),
            files[table.prediction_file(layout.outputs)],
        )
        with _predicted(table, path, path.name, genes, graded) as (file, warnings):
            sum(in_parallel(lambda found: len(found.cells()), file.perturbed(graded.labels)))
        return warnings


@contextmanager
def _predicted(
    table: Settings, path: Path, name: str, genes: list[str], conditions: Conditions
) -> Iterator[tuple[File, list[str]]]:
    """With the warnings that it earns. Whatever is wrong with it, then or while it is read, raises InvalidOutputs."""
    with open_prediction(table, path, name, genes, conditions) as source:
        match = match_genes(source, genes)
        labels, warnings = predicted_labels(table, source, conditions)
        yield (
            File(source, labels, match.positions, table.control),
            list(dict.fromkeys([*source.warnings, *match.warnings, *warnings])),
        )
