import numpy as np
import pytest
from scipy import spatial, stats

from verifiers.metrics import ranks
from verifiers.metrics.table import METRICS

# Lower is better in each.
PLAIN = {
    "rmse": lambda t, p: spatial.distance.euclidean(t, p) / len(t) ** 0.5,
    "mse": lambda t, p: spatial.distance.sqeuclidean(t, p) / len(t),
    "mae": lambda t, p: spatial.distance.cityblock(t, p) / len(t),
    "pearson": lambda t, p: -stats.pearsonr(t, p).statistic,
    "cosine": lambda t, p: spatial.distance.cosine(t, p) - 1,
    "r2": lambda t, p: spatial.distance.sqeuclidean(t, p) / (len(p) * stats.moment(p, 2)) - 1,
}
PEERS = [np.array([0, 2, 4, 6, 7]), np.array([1, 3, 5]), np.array([8])]

pytestmark = pytest.mark.parametrize("metric", PLAIN)


def pair(seed):
    generator = np.random.default_rng(seed)
    truth = 3 + generator.normal(size=(9, 12))
    return truth, truth + generator.normal(scale=2, size=truth.shape)


@pytest.mark.parametrize("seed", range(3))
def test_metrics_and_ranks_agree_with_a_scipy_loop(metric, seed, monkeypatch):
    monkeypatch.setattr(ranks, "_PAIRS_AT_ONCE", 10)
    truth, prediction = pair(seed)
    misfit = np.array([[PLAIN[metric](t, p) for p in prediction] for t in truth])
    sign = 1 if metric in ("rmse", "mse", "mae") else -1
    np.testing.assert_allclose(METRICS[metric].function(truth, prediction), sign * misfit.diagonal(), atol=1e-12)
    expected = {row: np.mean(misfit[row, members] < misfit[row, row]) for members in PEERS for row in members}
    assert ranks.rank(metric, truth, prediction, PEERS).tolist() == [expected[row] for row in range(9)]


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_and_genes_does_not_matter(metric, seed):
    truth, prediction = pair(seed)
    rows, genes = (np.random.default_rng(seed).permutation(length) for length in truth.shape)
    shuffled, everyone = [each[np.ix_(rows, genes)] for each in (truth, prediction)], [np.arange(9)]
    np.testing.assert_allclose(
        METRICS[metric].function(*shuffled), METRICS[metric].function(truth, prediction)[rows], atol=1e-12
    )
    assert (ranks.rank(metric, *shuffled, everyone) == ranks.rank(metric, truth, prediction, everyone)[rows]).all()


def test_the_truth_scores_best(metric):
    truth, _ = pair(0)
    best = 0 if metric in ("rmse", "mse", "mae") else 1
    np.testing.assert_allclose(METRICS[metric].function(truth, truth), best, atol=1e-12)
    assert not ranks.rank(metric, truth, truth, PEERS).any()


@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e100])
def test_one_profile_for_all_is_exactly_at_chance_whatever_its_rounding(metric, scale):
    truth, prediction = pair(1)
    collapsed = scale * prediction[0] * (1 + np.random.default_rng(0).integers(-2, 3, size=truth.shape) * 2.0**-52)
    found = ranks.rank(metric, truth, collapsed, PEERS)
    assert [set(found[members]) for members in PEERS] == [{4 / 10}, {2 / 6}, {0}]
    assert found.mean() == pytest.approx(ranks.chance(PEERS))
    assert np.isfinite(METRICS[metric].function(truth, collapsed)).all()


def test_twins_that_are_predicted_exactly_tie_with_each_other_alone(metric):
    truth = 1000 + pair(2)[0]
    truth[1] = truth[0]
    assert ranks.rank(metric, truth, truth.copy(), [np.arange(9)]).tolist() == [0.5 / 9] * 2 + [0] * 7


@pytest.mark.parametrize("odd", [0, 0.1, 1e-170, -1e100])
def test_nothing_is_nan(metric, odd):
    truth, prediction = pair(3)
    truth[0], prediction[:2], prediction[2, 0] = odd, odd, odd
    prediction[3] *= 1e-160
    assert np.isfinite(
        [METRICS[metric].function(truth, prediction), ranks.rank(metric, truth, prediction, PEERS)]
    ).all()
