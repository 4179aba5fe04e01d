"""An answer's value and interval on each target, and those of random answers."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shoal.authoring.calibration.report import Interval, Target
from verifiers import kinds, scoring
from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError
from verifiers.readers.matrix import Floats
from verifiers.results import figures
from verifiers.results.check import Check, Controls, Scored, Units, within

SEED = 0
DRAWS = 1000
SHUFFLES = 20

_SHUFFLED = f"Chance is the range over {SHUFFLES} shuffles of the first working arm's answer."


def method(spec: Spec) -> str:
    table = spec.verifier
    chance = f"Chance spans 95 % of {DRAWS:,} random answers." if table.draws_answers else _SHUFFLED
    chance += " Every figure is of the open part." if spec.sealed else ""
    if units := table.resampled_units():
        return f"Intervals span 95 % of {DRAWS:,} bootstrap samples of {units}. {chance}"
    return (
        f"A {table.kind} verifier has no units to resample, so an interval is the range over an arm's runs, each "
        f"with its own $SHOAL_SEED. {chance}"
    )


def of_answer(spec: Spec, folder: Path, outputs: Path, scored: Scored, targets: Sequence[Target]) -> list[Interval]:
    """With no units to resample, each interval is a point. Raises BenchmarkError where a target has no value."""
    answers, found = kinds.of(spec, folder).answers(outputs), []
    for target in targets:
        if (value := _value(scored.check, target)) is None:
            raise BenchmarkError(f"The verifier gave it no finite number for {target.label}.")
        # Every arm meets the same samples, and no target's depend on another's.
        generator, drawn = np.random.RandomState(SEED), np.array([])
        if answers:
            drawn = answers[target.quantity].resampled(generator, DRAWS, target.group and target.group[1])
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
    if answers := kinds.of(spec, folder).answers(outputs):
        drawn = (
            answers[target.quantity].by_chance(np.random.RandomState(SEED), DRAWS, target.group and target.group[1])
            for target in targets
        )
        return [_central(float(values.mean()), values) if len(values) else None for values in drawn]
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
    # The first row is what was observed.
    weights, terms = np.vstack([np.ones(len(rows)), weights]), figures.terms(units, [target.quantity])
    drawn = figures.figure(units, target.quantity, lambda term: weights @ terms[term][rows] / weights.sum(axis=1))
    return figures.filled(drawn[1:], drawn[0])
