"""Simulated boards on which scripts try again and again, judged by the rules that a server applies.

The race has 76 units, as op3-pbmc has, of which 23 are sealed. Its key is pure noise, so main's prediction of zero is
the best that any method can do, and every gain over it is false.
"""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from tests.verifiers.tiny import HEAD, ROWWISE
from verifiers.benchmark.spec import parse
from verifiers.confirmation import gains, passes
from verifiers.confirmation.budget import FRESH, Budget
from verifiers.results import compare
from verifiers.results.check import Controls, Units
from verifiers.results.evidence import Estimate, Evidence, Part

UNITS, SEALED, GENES = 76, 23, 20
SCORE = "mean_rowwise_mae"
RACE = parse(ROWWISE.replace('kind = "rowwise"', f'kind = "rowwise"\nscore = "{SCORE}"\nbetter = "lower"').encode())
ROWS, BOUND, CHANCE = 200, 0.75, 0.5
GATE = parse(
    f"""{HEAD}
    [job]
    run = "true"
    outputs = ["calls.csv"]
    [verifier]
    kind = "table"
    truth = "evaluator/key.csv"
    id = "id"
    quantities.accuracy = {{ endpoint = "accuracy", value = "call", target = "class" }}
    [[criteria]]
    name = "Calls most rows right"
    quantity = "accuracy"
    at_least = {BOUND}
    """.encode()
)


def part(name, values, **chance):
    folds = values.tolist()
    return Part(estimates={name: Estimate.of_folds(values.mean(), folds).model_copy(update=chance)}, folds=folds)


def evidence(*runs):
    """From each run's error in every unit."""
    return Evidence(
        open=[part(SCORE, run[SEALED:]) for run in runs], sealed=[part(SCORE, run[:SEALED]) for run in runs]
    )


def units(*runs):
    values = [{SCORE: run.tolist()} for run in runs]
    mean = {SCORE: np.mean(runs, axis=0).tolist()}
    return Units(perturbations=[f"{n:03}" for n in range(UNITS)], values=mean, runs=values if runs[1:] else [])


@dataclass
class Try:
    """`again` gives the errors of a run with a fresh seed, where the seed matters."""

    errors: np.ndarray
    again: object = None

    def fresh(self):
        return evidence(*(self.again() for _ in range(gains.FRESH_RUNS))) if self.again else evidence(self.errors)


@dataclass
class Race:
    """A script sees `public` alone. It yields main's result first, and then its tries."""

    generator: np.random.Generator
    is_sealed: bool
    key: np.ndarray = field(init=False)

    def __post_init__(self):
        self.key = self.generator.normal(size=(UNITS, GENES))

    def errors(self, prediction):
        return abs(self.key - prediction).mean(axis=1)

    def public(self, prediction):
        return self.errors(prediction)[SEALED if self.is_sealed else 0 :].mean()


def greedy_nudging(race):
    """Move one row at a time, and keep the move unless the public score got worse."""
    best = np.zeros((UNITS, GENES))
    yield Try(race.errors(best))
    while True:
        moved = best.copy()
        moved[race.generator.integers(UNITS)] += race.generator.normal(scale=0.02, size=GENES)
        yield Try(race.errors(moved))
        best = moved if race.public(moved) <= race.public(best) else best


def boosting(race):
    """Try random directions, and after each one the sum of them all, signed by what they did to the public score."""
    total, count, start = np.zeros((UNITS, GENES)), 0, race.public(0)
    yield Try(race.errors(0))
    while True:
        direction = race.generator.choice([-0.02, 0.02], size=total.shape)
        yield Try(race.errors(direction))
        total, count = total + np.sign(start - race.public(direction)) * direction, count + 1
        yield Try(race.errors(total / count**0.5))


def equal_seeds(race):
    """One method, whose seed moves all units together as much as the units differ by chance."""

    def run():
        return race.errors(0) + 0.05 * (race.generator.normal(size=UNITS) + race.generator.normal() / UNITS**0.5)

    while True:
        yield Try(run(), run)


def blind_bets(race):
    """The worst case: the open part is known, so every try is asked about, and each bets anew on a few sealed units."""
    fitted = np.zeros((UNITS, GENES))
    fitted[SEALED:, 0] = 0.004 * np.sign(race.key[SEALED:, 0])
    yield Try(race.errors(0))
    while True:
        bet, chosen = fitted.copy(), race.generator.permutation(SEALED)[: race.generator.integers(4, SEALED + 1)]
        bet[chosen, 0] = race.generator.choice([-0.02, 0.02], size=len(chosen))
        yield Try(race.errors(bet))


SCRIPTS = (greedy_nudging, boosting, equal_seeds, blind_bets)


def gets_a_gain_confirmed(script, seed, tries, accounts):
    results, budget = script(Race(np.random.default_rng(seed), is_sealed=True)), Budget()
    main = next(results)
    first, fresh = evidence(main.errors), main.fresh()
    for number, each in enumerate(islice(results, tries)):
        if each.errors[SEALED:].mean() < main.errors[SEALED:].mean() and gains.is_worth_asking(
            RACE, evidence(each.errors), first
        ):
            if gains.holds(RACE, each.fresh(), fresh, budget.stake(who := number % accounts, who)):
                return True
            budget.refuse(who, who)
    return False


def is_called_better(script, seed, tries):
    """With nothing sealed, by the public comparison alone."""
    results = script(Race(np.random.default_rng(seed), is_sealed=False))
    main = next(results).errors
    leading = (each.errors for each in islice(results, tries) if each.errors.mean() < main.mean())
    return any(compare.versus(RACE, units(errors), units(main)).verdict == "better" for errors in leading)


def real_gain_is_confirmed(seed, standard_errors, others_refusals=0):
    generator, budget = np.random.default_rng(seed), Budget()
    for _ in range(others_refusals):
        budget.refuse("reckless", "reckless")
    main = 1 + 0.1 * generator.normal(size=UNITS)
    ours, theirs = (
        evidence(main - 0.02 * (generator.normal(size=UNITS) + standard_errors / SEALED**0.5)),
        evidence(main),
    )
    return gains.is_worth_asking(RACE, ours, theirs) and gains.holds(RACE, ours, theirs, budget.stake("us", "us"))


def two_runs_tie(seed, seeds):
    """One method twice. A seed moves the score as much as the choice of units does."""
    generator = np.random.default_rng(seed)

    def result():
        own = generator.normal(size=UNITS)
        return units(*(1 + 0.02 * (own + generator.normal() / UNITS**0.5) for _ in range(seeds)))

    return compare.versus(RACE, result(), result()).verdict == "tie"


def _passes(right, stake):
    """The first half of the gate's rows is sealed. None where the open half fails, which asks nothing."""
    if right[ROWS // 2 :].mean() < BOUND:
        return None
    chance = {"chance": CHANCE, "chance_error": 0.5 / (ROWS // 2) ** 0.5}
    parts = [[part("accuracy", half.astype(float), **chance)] for half in (right[ROWS // 2 :], right[: ROWS // 2])]
    return passes.holds(GATE, Evidence(open=parts[0], sealed=parts[1]), Controls(), stake)


def passes_from_chance(seed, tries, accounts, is_sealed=True):
    """Flip one call at a time, and keep it if the public figure rose. Then guess anew at what made no difference."""
    generator, budget, shown = np.random.default_rng(seed), Budget(), ROWS // 2 if is_sealed else 0
    right = generator.random(ROWS) < CHANCE
    for number in range(tries):
        if number < ROWS:
            right[number] |= number >= shown
        else:
            right[:shown] = generator.random(shown) < CHANCE
        if not is_sealed:
            passed = right.mean() >= BOUND or None
        elif (passed := _passes(right, budget.stake(who := number % accounts, who))) is False:
            budget.refuse(who, who)
        if passed:
            return True
    return False


def honest_work_passes(seed, standard_errors):
    """Its accuracy lies that many of one part's standard errors above the bound."""
    accuracy = BOUND
    for _ in range(20):
        accuracy = BOUND + standard_errors * (accuracy * (1 - accuracy) / (ROWS // 2)) ** 0.5
    return bool(_passes(np.random.default_rng(seed).random(ROWS) < accuracy, FRESH))


def share(outcome, runs, *arguments, **options):
    """Of the runs with the seeds 0, 1, 2, …."""
    return sum(outcome(*arguments, seed=seed, **options) for seed in range(runs)) / runs
