"""The table kind: submitted tables join their keys by id, and each quantity is one endpoint of such a pair."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from verifiers import criteria
from verifiers.check import Check, ControlResult, Controls, Groups, Scored
from verifiers.errors import BenchmarkError, InvalidOutputs, Unreadable
from verifiers.kinds.table.answers import aligned, read_answers
from verifiers.kinds.table.key import load_key
from verifiers.kinds.table.measuring import Joined, random_answers
from verifiers.kinds.tables import Tabular
from verifiers.outputs import find_outputs
from verifiers.spec import Spec
from verifiers.text import quoted, suggestion

SEED = 0
# Chance is the mean of this many random answers, or fewer where the key is so long that each says more.
DRAWS = 200
_DRAWN_VALUES = 1 << 22


def measure_controls(spec: Spec, folder: Path) -> Controls:
    drawn = {}
    for name, measure in cast(Tabular, spec.verifier).measures().items():
        key = load_key(measure, folder)
        _require_defined(spec, name, Joined(measure, key, key.targets))
        draws = max(1, min(DRAWS, _DRAWN_VALUES // len(key.listed or key.ids)))
        drawn[name] = list(random_answers(measure, key, np.random.RandomState(SEED), draws))
    chance = _summary(spec, drawn).model_copy(update={"note": "The mean of random answers."})
    return Controls(results={"chance": chance} if chance.quantities else {})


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


def join(spec: Spec, folder: Path, outputs: Path) -> tuple[dict[str, Joined], list[str]]:
    """Each quantity's pair of output and key, and the warnings. Raises InvalidOutputs."""
    files = find_outputs(outputs, spec.job.outputs, spec.read_by_content)
    joined, warnings, problems = {}, [], []
    for quantity, measure in cast(Tabular, spec.verifier).measures().items():
        key, name = load_key(measure, folder), files[measure.output or spec.job.outputs[0]]
        try:
            answers, found = read_answers(measure, outputs / name, name, key.listed)
            joined[quantity] = Joined(measure, key, aligned(measure, name, answers, key))
            warnings += found
        except Unreadable as error:
            problems.append(str(error))
    if problems:
        raise InvalidOutputs(*dict.fromkeys(problems))
    return joined, list(dict.fromkeys(warnings))


def score(spec: Spec, folder: Path, outputs: Path, scratch: Path, controls: Controls) -> Scored:
    joined, warnings = join(spec, folder, outputs)
    summary = _summary(spec, {name: [each] for name, each in joined.items()})
    results = criteria.evaluate(spec, summary.quantities, summary.groups, controls)
    measured = summary.model_dump(include={"score", "quantities", "groups"})
    return Scored(check=Check(verdict=criteria.verdict(results), criteria=results, warnings=warnings, **measured))


def _summary(spec: Spec, answers: Mapping[str, Sequence[Joined]]) -> ControlResult:
    """Each quantity's mean over its answers. It is left out of a group in which the key does not define it."""
    quantities: dict[str, float] = {}
    groups: Groups = {}
    for name, each in answers.items():
        for group in [None, *each[0].key.groups] if each else []:
            if values := [value for joined in each if (value := joined.value(group)) is not None]:
                into = groups.setdefault(each[0].measure.group or "", {}).setdefault(group, {}) if group else quantities
                into[name] = float(np.mean(values))
    return ControlResult(score=quantities.get(spec.verifier.score or ""), quantities=quantities, groups=groups)
