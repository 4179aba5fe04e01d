import numpy as np
import pytest

from tests.verifiers.tiny import DRUGS, NOISE, TRUTH, spec_of, write_h5ad
from verifiers.kinds.rowwise.settings import RESCALED
from verifiers.results import compare
from verifiers.results.check import Bounds, Units
from verifiers.results.compare import DRAWS, SEED, Comparison, caveat, differences, interval, versus

ROWS = np.array([1, 2, 3] * 10)
MEANS = np.random.default_rng(0).uniform(0.2, 0.8, size=30)
GAINS = np.random.default_rng(1).normal(0, 0.05, size=30)


def units(means):
    return Units(
        perturbations=[f"u{number:02}" for number in np.repeat(range(len(means)), ROWS[: len(means)])],
        values=dict.fromkeys(RESCALED, np.repeat(means, ROWS[: len(means)]).tolist()),
        bounds=dict.fromkeys(RESCALED, Bounds(worst=0, best=0.52)),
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


@pytest.mark.parametrize("factor", [1, 1 + 1e-15, 1 + 5e-8, 1 - 5e-8])
def test_the_same_result_ties(factor):
    assert versus(spec_of(), units(MEANS * factor), units(MEANS)) == Comparison(verdict="tie", delta=0, low=0, high=0)


def test_delta_is_the_difference_of_the_two_checks(tiny):
    scored = []
    for noise in (0.1, 0.8):
        write_h5ad(tiny.prediction, TRUTH + noise * NOISE)
        scored.append(tiny.score())
    route, main = scored
    assert route.units.perturbations == DRUGS
    apart = [each.units.model_copy(update={"perturbations": list("abcdef")}) for each in scored]
    assert versus(spec_of(), *apart).delta == pytest.approx(route.check.score - main.check.score)


@pytest.mark.parametrize("count", [1, 2, 4, 5])
def test_fewer_than_five_units_have_no_interval_and_no_winner(count):
    route, main = units(MEANS[:count] / 2), units(MEANS[:count] / 3)
    assert (interval(spec_of(), route) is None, versus(spec_of(), route, main) is None) == (count < 5, count < 5)


def test_units_of_different_verifiers_are_not_compared():
    with pytest.raises(ValueError, match="different verifier versions"):
        versus(spec_of(), units(MEANS), units(MEANS[:-1]))


def trial(generator, count, gain):
    """Two methods that share each unit's difficulty, with two conditions in each unit that share their luck."""
    hard, names = generator.normal(0.4, 0.1, size=count), np.repeat(np.arange(count), 2).astype(str).tolist()
    pair = (
        np.repeat(hard + shift + generator.normal(0, 0.03, size=count), 2) + generator.normal(0, 0.02, size=2 * count)
        for shift in (gain, 0)
    )
    return [Units(perturbations=names, values={"mean_rowwise_cosine": values.tolist()}) for values in pair]


@pytest.mark.parametrize("count", [50, 150])
def test_equally_good_methods_tie_19_times_in_20_and_a_planted_gain_is_found(count):
    spec, generator = spec_of('score = "mean_rowwise_cosine"'), np.random.default_rng(count)
    equal, gaining = (
        np.array([versus(spec, *trial(generator, count, gain)).verdict for _ in range(trials)])
        for gain, trials in ((0, 1000), (0.03, 100))
    )
    assert 0.92 <= (equal == "tie").mean() <= 0.98
    assert (gaining == "better").mean() >= 0.95


def test_a_scores_interval_is_that_of_a_plain_loop_however_the_draws_are_batched(monkeypatch):
    draws = np.random.RandomState(SEED).randint(30, size=(DRAWS, 30))
    expected = np.quantile([np.average(MEANS[draw], weights=ROWS[draw]) for draw in draws], [0.025, 0.975])
    for at_once in (1 << 21, 1000):
        monkeypatch.setattr(compare, "_WEIGHTS_AT_ONCE", at_once)
        found = interval(spec_of('score = "mean_rowwise_cosine"'), units(MEANS))
        assert (found.low, found.high, found.units) == pytest.approx((*expected, 30))
    assert caveat(found) == ""
    assert "too narrow" in caveat(interval(spec_of(), units(MEANS[:19])))


def test_a_group_is_compared_on_its_own_units_unless_it_has_fewer_than_five():
    labels = {"cell_type": np.repeat(["few"] * 4 + ["many"] * 26, ROWS).tolist()}
    route, main = (
        units(x).model_copy(update={"groups": labels}) for x in (MEANS + np.repeat([9, 0.01], [4, 26]), MEANS)
    )
    assert differences(spec_of(), route, main, RESCALED, ("cell_type", "few")) == {}
    found = differences(spec_of(), route, main, RESCALED, ("cell_type", "many"))
    assert (found["mean_rowwise_rmse"].verdict, found["mean_rowwise_cosine"].high) == ("worse", pytest.approx(0.01))
