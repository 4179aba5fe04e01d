"""What the table kind does with data."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from verifiers.audit.entries import Trials
from verifiers.benchmark.sealing import CannotSeal
from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError, InvalidOutputs, Unreadable, blaming
from verifiers.kinds.base import BaseKind
from verifiers.kinds.table import entries, estimating, figures, splitting
from verifiers.kinds.table.answers import Answers, aligned, read_answers
from verifiers.kinds.table.columns import Id
from verifiers.kinds.table.key import listed_ids
from verifiers.kinds.table.measures import Measure
from verifiers.kinds.table.measuring import Joined, random_answers
from verifiers.kinds.table.settings import Settings
from verifiers.output_format import Layout
from verifiers.readers.fingerprint import fingerprint
from verifiers.readers.outputs import find_outputs
from verifiers.results import criteria, parts
from verifiers.results.check import Check, Controls, Scored
from verifiers.text import quoted, suggestion

SEED = 0
# Chance is the mean of this many random answers, or fewer where the key is so long that each says more.
DRAWS = 200
_DRAWN_VALUES = 1 << 22
_TOO_SMALL = (
    f"The key is too small to split: each part needs {splitting.FEWEST} units of each class, "
    "and must be able to meet the criteria."
)


class Kind(BaseKind[Settings]):
    def measure_controls(self) -> Controls:
        for name, perfect in self._perfect(sealed=False).items():
            _require_defined(self.spec, name, perfect)
            _require_reachable(self.spec, name, perfect.measure)
        return self._controls(sealed=False)

    def measure_parts(self) -> Controls:
        keys = self._keys
        if not (names := splitting.deciding(self.spec)):
            raise CannotSeal("There is no score and no required endpoint for a sealed part to decide.")
        if not (split := [keys[name] for name in names if keys[name].sealed]):
            raise CannotSeal(_TOO_SMALL)
        counts = dict(zip(("open_units", "sealed_units"), split[0].units, strict=True))
        return self.measure_controls().model_copy(update={"sealed": self._controls(sealed=True), **counts})

    def _controls(self, *, sealed: bool) -> Controls:
        spec, perfect, drawn = self.spec, self._perfect(sealed=sealed), {}
        for name, each in perfect.items():
            draws = max(1, min(DRAWS, _DRAWN_VALUES // len(each.key.listed or each.key.ids)))
            drawn[name] = list(random_answers(each.measure, each.key, np.random.RandomState(SEED), draws))
        chance = figures.summary(spec, drawn, figures.public).model_copy(update={"note": "The mean of random answers."})
        by_chance = estimating.by_chance(spec, perfect) if sealed else {}
        return Controls(results={"chance": chance} if chance.quantities else {}, by_chance=by_chance)

    @cached_property
    def _keys(self) -> dict[str, splitting.Parts]:
        return splitting.keys_of(self.spec, self.folder)

    def _perfect(self, *, sealed: bool) -> dict[str, Joined]:
        """The key as its own answer, for each quantity that the part has."""
        keys = {name: parts.sealed if sealed else parts.open for name, parts in self._keys.items()}
        measures = self.table.measures()
        return {name: Joined(measures[name], key, key.targets) for name, key in keys.items() if key and key.ids}

    def score(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        joined, _, warnings = self._join(outputs)
        return _graded(self.spec, joined, controls, warnings)

    def score_parts(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        spec, own = self.spec, controls.sealed or Controls()
        joined, read, warnings = self._join(outputs)
        shown, evidence = _graded(spec, joined, controls, warnings), estimating.part(spec, joined, controls)
        try:
            hidden = {
                name: replace(joined[name], key=each.key, values=aligned(each.measure, "", read[name], each.key))
                for name, each in self._perfect(sealed=True).items()
            }
        except Unreadable:
            # To say that a sealed row is missing would tell which rows the key has there.
            return parts.unscored(shown, evidence, "invalid")
        found = estimating.part(spec, hidden, own, accepted=not _met_through_outliers(spec, hidden, own))
        return parts.together(shown, _graded(spec.of_sealed_part(), hidden, own, warnings), (evidence, found))

    def answers(self, outputs: Path) -> dict[str, Joined]:
        return self._join(outputs)[0]

    def _join(self, outputs: Path) -> tuple[dict[str, Joined], dict[str, Answers], list[str]]:
        """Each quantity's pair of output and open key, all its answers, and the warnings. Raises InvalidOutputs."""
        spec, folder = self.spec, self.folder
        files = find_outputs(outputs, spec.job.outputs, spec.read_by_content)
        joined, read, warnings, problems = {}, {}, [], []
        for quantity, measure in self.table.measures().items():
            key, name = self._keys[quantity].open, files[measure.output or spec.job.outputs[0]]
            try:
                answers, found = read_answers(measure, folder, outputs / name, name, key.listed)
                joined[quantity] = Joined(
                    measure,
                    key,
                    aligned(measure, name, answers, key),
                    len(answers),
                    _fingerprint(answers, key.listed if measure.lists_publicly else None),
                )
                read[quantity] = answers
                warnings += found
            except Unreadable as error:
                problems.append(str(error))
        if problems:
            raise InvalidOutputs(*dict.fromkeys(problems))
        return joined, read, list(dict.fromkeys(warnings))

    def try_entries(self, controls: Controls) -> Trials:
        return entries.trials(self.spec, self._perfect(sealed=False), controls)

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


def _graded(spec: Spec, joined: dict[str, Joined], controls: Controls, warnings: list[str]) -> Scored:
    answers = {name: [each] for name, each in joined.items()}
    shown, exact = figures.summary(spec, answers, figures.public), None
    if any(each.measure.endpoint == "mean" for each in joined.values()):
        exact = figures.summary(spec, answers, figures.exact)
    results = criteria.evaluate(spec, shown.quantities, shown.groups, controls, exact=exact)
    if criteria.verdict(results) == "passed" and (name := _met_through_outliers(spec, joined, controls)):
        raise InvalidOutputs(
            f"The criterion {quoted(name)} is met only through a few values that are over ten times the size of "
            "all the rest. Look for a division by zero or a fit that diverged."
        )
    measured = shown.model_dump(include={"score", "quantities", "groups"})
    check = Check(verdict=criteria.verdict(results), criteria=results, warnings=warnings, **measured)
    return Scored(check=check, exact=exact, fingerprint=fingerprint(*(each.fingerprint for each in joined.values())))


def _met_through_outliers(spec: Spec, joined: dict[str, Joined], controls: Controls) -> str | None:
    """The name of the first required criterion that is."""
    means = {name: [each] for name, each in joined.items() if each.measure.endpoint == "mean"}
    summaries = (figures.summary(spec, means, figure) for figure in (figures.exact, figures.without_outliers))
    exact, without = (criteria.evaluate(spec, each.quantities, each.groups, controls) for each in summaries)
    pairs = zip(exact, without, strict=True)
    return next((one.name for one, other in pairs if one.role == "required" and one.met and not other.met), None)
