"""An answer's value and interval on each target, and those of random answers."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shoal.authoring.calibration.report import Interval, Target
from verifiers import scoring
from verifiers.benchmark.spec import Spec, Tabular
from verifiers.errors import BenchmarkError
from verifiers.kinds import table
from verifiers.kinds.table.measuring import random_answers
from verifiers.metrics import rowwise
from verifiers.readers.matrix import Floats
from verifiers.results.check import Check, Controls, Scored, Units, within

SEED = 0
DRAWS = 1000
SHUFFLES = 20

_BOOTSTRAP = f"Intervals span 95 % of {DRAWS:,} bootstrap samples of"
_SHUFFLED = f"Chance is the range over {SHUFFLES} shuffles of the first working arm's answer."


def method(spec: Spec) -> str:
    if isinstance(spec.verifier, Tabular):
        return f"{_BOOTSTRAP} the key's units. Chance spans 95 % of {DRAWS:,} random answers."
    if spec.verifier.kind != "script":
        return f"{_BOOTSTRAP} the perturbations. {_SHUFFLED}"
    return (
        "A script verifier has no units to resample, so an interval is the range over an arm's runs, each with "
        f"its own $SHOAL_SEED. {_SHUFFLED}"
    )


def of_answer(spec: Spec, folder: Path, outputs: Path, scored: Scored, targets: Sequence[Target]) -> list[Interval]:
    """With no units to resample, each interval is a point. Raises BenchmarkError where a target has no value."""
    joined = table.join(spec, folder, outputs)[0] if isinstance(spec.verifier, Tabular) else {}
    found = []
    for target in targets:
        if (value := _value(scored.check, target)) is None:
            raise BenchmarkError(f"The verifier gave it no finite number for {target.label}.")
        # Every arm meets the same samples, and no target's depend on another's.
        generator, drawn = np.random.RandomState(SEED), np.array([])
        if joined:
            drawn = joined[target.quantity].resampled(generator, DRAWS, target.group and target.group[1])
        elif scored.units:
            drawn = _resampled(scored.units, target, generator)
        found.append(_central(value, drawn if len(drawn) else np.array([value])))
    return found


def of_runs(runs: Sequence[Interval]) -> Interval:
    low, high = min(run.low for run in runs), max(run.high for run in runs)
    return Interval(value=min(high, max(low, sum(run.value / len(runs) for run in runs))), low=low, high=high)


def of_chance(
    spec: Spec, folder: Path, outputs: Path, scored: Scored, controls: Controls, targets: Sequence[Target]
) -> list[Interval | None]:
    """`outputs` and `scored` are a working arm's. None where no random answer can be made."""
    if isinstance(spec.verifier, Tabular):
        joined, found = table.join(spec, folder, outputs)[0], list[Interval | None]()
        for target in targets:
            each = joined[target.quantity]
            answers = random_answers(each.measure, each.key, np.random.RandomState(SEED), DRAWS)
            values = np.array([answer.value(target.group and target.group[1]) for answer in answers], dtype=float)
            found.append(_central(float(values.mean()), values) if len(values) else None)
        return found
    checks = _of_shuffles(spec, folder, outputs, controls)
    return [_range([_value(check, target) for check in checks], _value(scored.check, target)) for target in targets]


def _of_shuffles(spec: Spec, folder: Path, outputs: Path, controls: Controls) -> list[Check]:
    from shoal.authoring.calibration.shuffling import shuffle

    generator, checks = np.random.RandomState(SEED), []
    names = scoring.find_outputs(outputs, spec.job.outputs, spec.read_by_content).values()
    for _ in range(SHUFFLES):
        with tempfile.TemporaryDirectory(prefix="shoal-chance-") as work:
            if not sum(shuffle(outputs / name, Path(work) / "outputs" / name, generator) for name in names):
                break
            checks.append(scoring.score(spec, folder, Path(work) / "outputs", Path(work) / "scratch", controls).check)
    return checks


def _range(values: Sequence[float | None], unshuffled: float | None) -> Interval | None:
    known = [value for value in values if value is not None]
    # A quantity that ignores order, such as a set's overlap or a mean, was not randomised at all.
    if unshuffled is None or np.allclose(known, unshuffled, rtol=1e-9, atol=0):
        return None
    return of_runs([Interval(value=value, low=value, high=value) for value in known])


def _value(check: Check, target: Target) -> float | None:
    return within(check.quantities, check.groups, target.group).get(target.quantity)


def _central(value: float, drawn: Floats) -> Interval:
    low, high = np.quantile(drawn, [0.025, 0.975]).tolist()
    return Interval(value=value, low=min(low, value), high=max(high, value))


def _resampled(units: Units, target: Target, generator: np.random.RandomState) -> Floats:
    rows = np.arange(len(units.perturbations))
    if target.group:
        rows = rows[np.array(units.groups[target.group[0]]) == target.group[1]]
    names, unit_of = np.unique(np.array(units.perturbations)[rows], return_inverse=True)
    weights = generator.multinomial(len(names), np.full(len(names), 1 / len(names)), size=DRAWS)[:, unit_of]
    means = {name: weights @ np.array(values)[rows] / weights.sum(axis=1) for name, values in units.values.items()}
    return np.asarray(rowwise.overall(means, units.bounds) if target.quantity == "overall" else means[target.quantity])
