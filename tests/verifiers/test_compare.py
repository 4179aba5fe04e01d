import numpy as np
import pytest

from tests.verifiers.tiny import DRUGS, NOISE, TRUTH, spec_of, write_h5ad
from verifiers.check import Bounds, Units
from verifiers.compare import DRAWS, SEED, Comparison, versus
from verifiers.kinds.tables import METRICS

ROWS = np.array([1, 2, 3] * 10)
MEANS = np.random.default_rng(0).uniform(0.2, 0.8, size=30)
GAINS = np.random.default_rng(1).normal(0, 0.05, size=30)


def units(means):
    return Units(
        perturbations=[f"u{number:02}" for number in np.repeat(range(len(means)), ROWS[: len(means)])],
        values=dict.fromkeys(METRICS, np.repeat(means, ROWS[: len(means)]).tolist()),
        bounds=dict.fromkeys(METRICS, Bounds(worst=0, best=0.52)),
    )


def test_the_interval_is_that_of_a_plain_loop():
    def score(means, draw):
        return min(1, np.average(means[draw], weights=ROWS[draw]) / 0.52)

    draws = np.random.RandomState(SEED).randint(30, size=(DRAWS, 30))
    gains = [score(MEANS + GAINS, draw) - score(MEANS, draw) for draw in draws]
    result = versus(spec_of(), units(MEANS + GAINS), units(MEANS))
    assert [result.low, result.high] == pytest.approx(np.quantile(gains, [0.025, 0.975]), abs=1e-12)
    assert result.verdict == "tie"


@pytest.mark.parametrize(("better", "verdict", "delta"), [("higher", "better", 0.001), ("lower", "worse", -0.001)])
def test_pairing_shows_a_gain_far_smaller_than_the_spread_of_units(better, verdict, delta):
    spec = spec_of(f'score = "mean_rowwise_mae"\nbetter = "{better}"')
    result = versus(spec, units(MEANS + 0.001), units(MEANS))
    assert (result.verdict, result.delta, result.low) == (verdict, pytest.approx(delta), pytest.approx(delta))


@pytest.mark.parametrize("factor", [1, 1 + 1e-15])
def test_the_same_result_ties(factor):
    assert versus(spec_of(), units(MEANS * factor), units(MEANS)) == Comparison(verdict="tie", delta=0, low=0, high=0)


def test_delta_is_the_difference_of_the_two_checks(tiny):
    scored = []
    for noise in (0.1, 0.8):
        write_h5ad(tiny.prediction, TRUTH + noise * NOISE)
        scored.append(tiny.score())
    route, main = scored
    assert route.units.perturbations == DRUGS
    assert versus(spec_of(), route.units, main.units).delta == pytest.approx(route.check.score - main.check.score)


def test_units_of_different_verifiers_are_not_compared():
    with pytest.raises(ValueError, match="different verifier versions"):
        versus(spec_of(), units(MEANS), units(MEANS[:-1]))
