from itertools import product

import numpy as np
import pytest

from tests.support.trying import BOUND, GATE, RACE, SEALED, UNITS, evidence
from verifiers.confirmation import gains, passes
from verifiers.confirmation.budget import FRESH, TOTAL, Budget, Stake
from verifiers.results import tails
from verifiers.results.check import ControlResult, Controls
from verifiers.results.evidence import Estimate, Evidence, Part, pseudo_values

MAIN = 1 + 0.1 * np.random.default_rng(0).normal(size=UNITS)
NOISE = np.random.default_rng(1).normal(size=UNITS)


@pytest.mark.parametrize("persons", [1, 3, 500])
def test_the_levels_of_any_refusals_stay_within_the_budget(persons):
    generator, budget, spent = np.random.default_rng(persons), Budget(), 0
    for person, account in generator.integers([persons, 10], size=(2000, 2)).tolist():
        spent += budget.stake(person, account).level
        budget.refuse(person, account)
    assert spent < TOTAL
    assert budget.left == pytest.approx(TOTAL - spent)


def test_an_agents_refusals_cost_the_others_no_more_than_its_first():
    budget = Budget()
    budget.refuse("lab", "reckless")
    before = budget.stake("lab", "careful").level, budget.stake("other", "other").level
    for _ in range(500):
        budget.refuse("lab", "reckless")
    assert (budget.stake("lab", "careful").level, budget.stake("other", "other").level) == before
    for number in range(50):
        budget.refuse("lab", number)
    assert budget.stake("other", "other").level == before[1]


@pytest.mark.parametrize("values", [[1, 1, 1, 1], [3, -1, 2, 0, 5, -2, 1], [-1, -2], [0, 0]])
def test_the_chance_of_signs_is_that_of_counting_them_all(values):
    sums = [np.dot(signs, np.abs(values)) for signs in product((-1, 1), repeat=len(values))]
    expected = np.mean(np.array(sums) >= sum(values))
    assert tails.chance_of_signs(values) == pytest.approx(expected)


def test_the_pseudo_values_of_a_mean_are_its_values():
    values = np.array([1.0, 4, 10])
    assert pseudo_values(5, [np.delete(values, at).mean() for at in range(3)]) == pytest.approx(values)


def test_a_bet_on_four_units_is_no_gain_though_a_t_test_takes_it():
    bet = MAIN - np.r_[[0.05] * 4, np.zeros(SEALED - 4), np.full(UNITS - SEALED, 0.01)]
    assert not gains.holds(RACE, evidence(bet), evidence(MAIN), FRESH)


def test_a_small_real_gain_does_not_carry_a_large_fitted_one():
    real, fitted = 0.01 + 0.002 * NOISE, np.r_[np.zeros(SEALED), np.full(UNITS - SEALED, 0.1)]
    assert gains.holds(RACE, evidence(MAIN - real), evidence(MAIN), FRESH)
    assert not gains.holds(RACE, evidence(MAIN - real - fitted), evidence(MAIN), FRESH)


def test_fresh_runs_do_not_carry_a_far_better_first_run():
    fresh = evidence(*(MAIN - 0.01 - 0.001 * np.roll(NOISE, seed) for seed in range(5)))
    assert gains.holds(RACE, fresh, evidence(MAIN), FRESH, claimed=evidence(MAIN - 0.012))
    assert not gains.holds(RACE, fresh, evidence(MAIN), FRESH, claimed=evidence(MAIN - 0.2))


def test_rounding_is_no_gain():
    assert not gains.holds(RACE, evidence(MAIN - 1e-6), evidence(MAIN), FRESH)


def test_a_gain_within_the_spread_of_seeds_is_not_confirmed():
    runs = [MAIN - 0.01 + shift for shift in (-0.04, -0.02, 0, 0.02, 0.04)]
    assert gains.holds(RACE, evidence(np.mean(runs, axis=0)), evidence(MAIN), FRESH)
    assert not gains.holds(RACE, evidence(*runs), evidence(MAIN), FRESH)


def holds(value, error=0.02, *, open_error=0.02, spec=GATE, controls=None, stake=FRESH, **chance):
    shown = Part(estimates={"accuracy": Estimate(value=0.8, error=open_error, units=100)})
    found = Part(estimates={"accuracy": Estimate(value=value, error=error, units=100, **chance)})
    rivals = {"best": ControlResult(score=None, quantities={"accuracy": controls})} if controls else {}
    return passes.holds(spec, Evidence(open=[shown], sealed=[found]), Controls(results=rivals), stake)


def with_bounds(**bounds):
    return GATE.model_copy(update={"criteria": [GATE.criteria[0].model_copy(update={"at_least": None, **bounds})]})


def test_the_sealed_part_may_fall_two_errors_short_and_less_after_refusals():
    assert (holds(BOUND - 0.039), holds(BOUND - 0.041)) == (True, False)
    assert (holds(BOUND - 0.01, stake=Stake(1e-5)), holds(BOUND + 0.02, stake=Stake(1e-5))) == (False, True)


def test_wild_answers_widen_no_allowance():
    assert not holds(BOUND - 0.05, error=10)


def test_the_allowance_reaches_neither_chance_nor_the_controls():
    assert not holds(BOUND - 0.02, chance=0.7, chance_error=0.02)
    assert (holds(BOUND - 0.01, controls=0.74), holds(BOUND, controls=0.74)) == (False, True)
    spec = with_bounds(above="controls")
    assert (holds(0.6, spec=spec, controls=0.6), holds(0.61, spec=spec, controls=0.6)) == (False, True)


def test_a_band_has_the_allowance_at_both_ends():
    spec = with_bounds(at_least=0.7, at_most=0.9)
    assert [holds(value, spec=spec) for value in (0.65, 0.67, 0.93, 0.95)] == [False, True, True, False]


def test_a_scorer_that_gives_no_errors_gets_no_allowance_and_few_tries():
    unknown = {"error": None, "open_error": None}
    assert (holds(BOUND - 0.001, **unknown), holds(BOUND, **unknown)) == (False, True)
    assert not holds(1, stake=Stake(FRESH.level, passes.MOST_REFUSALS), **unknown)
