"""What the table kind does with data."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError, InvalidOutputs, Unreadable, blaming
from verifiers.kinds.base import BaseKind
from verifiers.kinds.table import figures
from verifiers.kinds.table.answers import Answers, aligned, read_answers
from verifiers.kinds.table.columns import Id
from verifiers.kinds.table.key import listed_ids, load_key
from verifiers.kinds.table.measures import Measure
from verifiers.kinds.table.measuring import Joined, random_answers
from verifiers.kinds.table.settings import Settings
from verifiers.output_format import Layout
from verifiers.readers.fingerprint import fingerprint
from verifiers.readers.outputs import find_outputs
from verifiers.results import criteria
from verifiers.results.check import Check, Controls, CriterionResult, Scored
from verifiers.text import quoted, suggestion

SEED = 0
# Chance is the mean of this many random answers, or fewer where the key is so long that each says more.
DRAWS = 200
_DRAWN_VALUES = 1 << 22


class Kind(BaseKind[Settings]):
    def measure_controls(self) -> Controls:
        spec, drawn = self.spec, {}
        for name, measure in self.table.measures().items():
            key = load_key(measure, self.folder)
            _require_defined(spec, name, Joined(measure, key, key.targets))
            _require_reachable(spec, name, measure)
            draws = max(1, min(DRAWS, _DRAWN_VALUES // len(key.listed or key.ids)))
            drawn[name] = list(random_answers(measure, key, np.random.RandomState(SEED), draws))
        chance = figures.summary(spec, drawn, figures.public).model_copy(update={"note": "The mean of random answers."})
        return Controls(results={"chance": chance} if chance.quantities else {})

    def score(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        spec = self.spec
        joined, warnings = self._join(outputs)
        answers = {name: [each] for name, each in joined.items()}

        def judged(figure: figures.Figure) -> list[CriterionResult]:
            summary = figures.summary(spec, answers, figure)
            return criteria.evaluate(spec, summary.quantities, summary.groups, controls)

        shown = figures.summary(spec, answers, figures.public)
        results = criteria.evaluate(spec, shown.quantities, shown.groups, controls)
        unrounded = None
        if any(each.measure.endpoint == "mean" for each in joined.values()):
            unrounded, exact = figures.summary(spec, answers, figures.exact), judged(figures.exact)
            _refuse_outliers(exact, judged(figures.without_outliers))
            results = [result.model_copy(update={"met": each.met}) for result, each in zip(results, exact, strict=True)]
        measured = shown.model_dump(include={"score", "quantities", "groups"})
        check = Check(verdict=criteria.verdict(results), criteria=results, warnings=warnings, **measured)
        return Scored(
            check=check, exact=unrounded, fingerprint=fingerprint(*(each.fingerprint for each in joined.values()))
        )

    def answers(self, outputs: Path) -> dict[str, Joined]:
        return self._join(outputs)[0]

    def _join(self, outputs: Path) -> tuple[dict[str, Joined], list[str]]:
        """Each quantity's pair of output and key, and the warnings. Raises InvalidOutputs."""
        spec, folder = self.spec, self.folder
        files = find_outputs(outputs, spec.job.outputs, spec.read_by_content)
        joined, warnings, problems = {}, [], []
        for quantity, measure in self.table.measures().items():
            key, name = load_key(measure, folder), files[measure.output or spec.job.outputs[0]]
            try:
                answers, found = read_answers(measure, folder, outputs / name, name, key.listed)
                joined[quantity] = Joined(
                    measure,
                    key,
                    aligned(measure, name, answers, key),
                    len(answers),
                    _fingerprint(answers, key.listed if measure.lists_publicly else None),
                )
                warnings += found
            except Unreadable as error:
                problems.append(str(error))
        if problems:
            raise InvalidOutputs(*dict.fromkeys(problems))
        return joined, list(dict.fromkeys(warnings))

    def require_fit(self, controls: Controls) -> None:
        """Where most of a key's signs or classes agree, one answer for every row is far above chance."""
        spec, best = self.spec, {}
        for name, measure in self.table.measures().items():
            if measure.endpoint in ("signed_auroc", "accuracy"):
                key = load_key(measure, self.folder)
                values = np.unique(key.targets) if measure.endpoint == "accuracy" else (-1.0, 1.0)
                answers = (Joined(measure, key, np.full(len(key.ids), value)) for value in values)
                best[name] = [max(answers, key=lambda each: each.value() or 0)]
        required = [each.quantity for each in spec.criteria if each.role == "required"]
        if not required or not {*required} <= best.keys():
            return
        summary = figures.summary(spec, best, figures.exact)
        only_required = spec.model_copy(
            update={"criteria": [each for each in spec.criteria if each.role == "required"]}
        )
        if criteria.verdict(criteria.evaluate(only_required, summary.quantities, summary.groups, controls)) == "passed":
            gets = f"{required[0]} = {summary.quantities[required[0]]:.3g}"
            raise BenchmarkError(f"The same answer for every row passes, with {gets}. Set the bound above that.")

    @classmethod
    def validate(cls, layout: Layout, folder: Path, files: Mapping[str, Path]) -> list[str]:
        warnings: list[str] = []
        with blaming(InvalidOutputs):
            for asked in layout.measures:
                # The half that concerns the key is missing, so it would not validate.
                measure = Measure.model_construct(**asked)
                path = files[measure.output or layout.outputs[0]]
                warnings += read_answers(measure, folder, path, path.name, listed_ids(measure, folder))[1]
        return list(dict.fromkeys(warnings))


def _require_defined(spec: Spec, name: str, perfect: Joined) -> None:
    measure, known = perfect.measure, perfect.key.groups
    named = [group for each in spec.criteria if each.quantity == name for group in each.groups()]
    for column, group in named:
        if column != measure.group or group not in known:
            lacks = f"{name} has no {column} {quoted(group)}."
            raise BenchmarkError(f"A criterion names a group, but {lacks} {suggestion(group, known)}")
    for within in [None, *(group for _, group in named)]:
        if perfect.value(within) is None:
            raise BenchmarkError(
                f"{name} is undefined{f' for {quoted(within)}' if within else ''}: {measure.truth} must have "
                f"{'different values' if measure.endpoint == 'spearman' else 'both positives and negatives'} "
                f"in {quoted(measure.target)}."
            )


def _require_reachable(spec: Spec, name: str, measure: Measure) -> None:
    least, most = measure.extent
    for criterion in (each for each in spec.criteria if each.quantity == name):
        for relation, limit in criterion.limits().items():
            if not isinstance(limit, str) and (limit > most if relation in ("above", "at_least") else limit < least):
                raise BenchmarkError(
                    f"No output can meet the criterion {quoted(criterion.name)}: {measure.endpoint} lies between "
                    f"{least:g} and {most:g}. Give it a bound in that range."
                )


def _fingerprint(answers: Answers, listed: list[Id] | None) -> str:
    """Of all the answers that might count, since which of them the key holds must not show."""
    ids = sorted(answers if listed is None else answers.keys() & set(listed))
    values = [answers[each] for each in ids]
    return fingerprint(ids, values if values and isinstance(values[0], str) else np.array(values))


def _refuse_outliers(exact: list[CriterionResult], without: list[CriterionResult]) -> None:
    if criteria.verdict(exact) == "passed" and criteria.verdict(without) != "passed":
        name = next(each.name for each in without if each.role == "required" and not each.met)
        raise InvalidOutputs(
            f"The criterion {quoted(name)} is met only through a few values that are over ten times the size of "
            "all the rest. Look for a division by zero or a fit that diverged."
        )
