import numpy as np
import pytest
from scipy import spatial, stats

from verifiers.benchmark.fields import Bounds
from verifiers.metrics import rows, table
from verifiers.results.rescaling import rescale

SIMILARITIES = [table.pearson, table.spearman, table.cosine]
FIVE = (table.rmse, table.mae, *SIMILARITIES)


def tied_pair(seed, shape=(7, 40)):
    return np.random.default_rng(seed).normal(size=(2, *shape)).round(seed % 3)


@pytest.mark.parametrize("seed", range(9))
def test_every_metric_agrees_with_scipy(seed):
    truth, prediction = tied_pair(seed, (70, 1000) if seed == 0 else (7, 40))
    pairs = list(zip(truth, prediction, strict=True))
    expected = [
        [spatial.distance.euclidean(*pair) / truth.shape[1] ** 0.5 for pair in pairs],
        [spatial.distance.cityblock(*pair) / truth.shape[1] for pair in pairs],
        [stats.pearsonr(*pair).statistic for pair in pairs],
        [stats.spearmanr(*pair).statistic for pair in pairs],
        [1 - spatial.distance.cosine(*pair) for pair in pairs],
    ]
    np.testing.assert_allclose([rows.in_blocks(metric, truth, prediction) for metric in FIVE], expected, atol=1e-12)


@pytest.mark.parametrize("width", [1, 2, 64, 65, 1000])
def test_average_ranks_tell_apart_values_that_differ_in_their_last_bit(width):
    generator = np.random.default_rng(width)
    close = generator.choice([-1, 1], size=width) * (1 + generator.integers(0, 9, size=width) * np.finfo(float).eps)
    extreme = generator.choice([0.0, -0.0, 5e-324, -5e-324, 1.7e308, -1.7e308], size=width)
    values = np.array([close, generator.normal(size=width), extreme])
    for each in (values, values[1:2], np.asfortranarray(values)):
        np.testing.assert_array_equal(rows.average_ranks(each), stats.rankdata(each, axis=1))


@pytest.mark.parametrize("seed", range(20))
def test_average_ranks_agree_with_scipy(seed):
    generator = np.random.default_rng(seed)
    values = generator.integers(0, 1 + seed % 4, size=generator.integers(1, 9, size=2)).astype(float)
    np.testing.assert_array_equal(rows.average_ranks(values), stats.rankdata(values, axis=1))


@pytest.mark.parametrize("metric", FIVE)
@pytest.mark.parametrize("seed", range(3))
def test_metrics_are_symmetric_and_ignore_the_order_of_genes(metric, seed):
    truth, prediction = tied_pair(seed)
    order = np.random.default_rng(seed).permutation(40)
    np.testing.assert_allclose(metric(prediction[:, order], truth[:, order]), metric(truth, prediction), atol=1e-12)


@pytest.mark.parametrize("metric", SIMILARITIES)
@pytest.mark.parametrize("scale", [1e-200, 1e99, -1])
def test_similarities_ignore_scale(metric, scale):
    truth, prediction = tied_pair(1)
    expected = np.sign(scale) * metric(truth, prediction)
    np.testing.assert_allclose(metric(truth, prediction * scale), expected, atol=1e-12)


@pytest.mark.parametrize("metric", SIMILARITIES)
def test_an_extreme_row_leaves_its_neighbours_alone(metric):
    truth, prediction = tied_pair(1, (4, 40))
    found, plain = metric(truth, prediction * np.array([[1e-170], [1], [1e200], [0]])), metric(truth, prediction)
    np.testing.assert_allclose(found, plain * [1, 1, 1, 0], atol=1e-12)
    assert found[1] == plain[1]


def test_an_undefined_similarity_is_exactly_zero():
    truth, constant = np.array([[1.0, 2.0, 4.0]]), np.full((1, 3), 0.1)
    assert [metric(truth, 0 * constant)[0] for metric in SIMILARITIES] == [0, 0, 0]
    assert [metric(truth, constant)[0] for metric in SIMILARITIES] == [0, 0, pytest.approx(7 / 63**0.5)]


@pytest.mark.parametrize("metric", table.METRICS.values(), ids=table.METRICS)
def test_the_table_gives_each_metrics_perfect_value_and_direction(metric):
    truth, prediction = tied_pair(0)
    np.testing.assert_allclose(metric.function(truth, truth), metric.perfect, atol=1e-12)
    short_by = metric.perfect - metric.function(truth, prediction)
    assert (short_by > 0 if metric.better == "higher" else short_by < 0).all()


def test_rescaling_clips_and_follows_the_direction_of_its_bounds():
    assert rescale(np.array([3, 1.5, -1]), Bounds(worst=2, best=0)).tolist() == [0, 0.25, 1]
    assert rescale(0.5, Bounds(worst=0, best=0)) == 0
