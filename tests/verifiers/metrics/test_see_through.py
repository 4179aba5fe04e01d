import tracemalloc

import numpy as np
import pytest

from verifiers.kinds.profiles import sampling
from verifiers.metrics import ranks, see_through
from verifiers.metrics.changed_genes import top_recall
from verifiers.metrics.energy import energy_distance
from verifiers.metrics.quantities import SEE_THROUGH
from verifiers.readers.matrix import Block, Source

OF_PROFILES = [name for name in SEE_THROUGH if name != "energy_distance"]
PEERS = [np.arange(0, 24, 2), np.arange(1, 24, 2)]
SHARED, OWN, NOISE = (np.random.default_rng(seed).normal(size=(rows, 200)) for seed, rows in enumerate([1, 24, 24]))
# As in a screen, most perturbations are weak, and a few have much of the shared response.
TRUTH = np.repeat([0.1, 0.1, 0.1, 4], 6)[:, None] * SHARED + 0.3 * OWN
CONSTANTS = [np.zeros(200), TRUTH.mean(axis=0), 0.5 * TRUTH.mean(axis=0), -1e6 * SHARED[0], NOISE[0], TRUTH[3]]


def mean_of(name, prediction, truth=TRUTH, peers=PEERS):
    return see_through.measure(name, truth, np.broadcast_to(prediction, truth.shape).copy(), peers).mean()


@pytest.mark.parametrize("name", OF_PROFILES)
def test_the_truth_is_perfect_and_a_fair_guess_beats_every_constant(name):
    sign = 1 if SEE_THROUGH[name].better == "higher" else -1
    assert mean_of(name, TRUTH) == pytest.approx(SEE_THROUGH[name].perfect)
    assert sign * mean_of(name, TRUTH + 0.1 * NOISE) > max(sign * mean_of(name, each) for each in CONSTANTS)


@pytest.mark.parametrize(("name", "chance"), [("specific_pearson", 0), ("centroid_accuracy", 0.5)])
def test_every_constant_gets_exactly_chance(name, chance):
    assert [mean_of(name, each) for each in CONSTANTS] == pytest.approx([chance] * len(CONSTANTS), abs=0, rel=1e-12)


def test_no_change_earns_a_centred_correlation_where_most_perturbations_are_weak():
    assert mean_of("centred_pearson", 0) > 0.4


def test_the_mean_of_the_truth_explains_nothing():
    assert -0.1 < mean_of("weighted_r2", TRUTH.mean(axis=0), peers=[np.arange(24)]) <= 0


def test_a_median_that_is_one_of_the_rows_leaves_a_constant_nothing():
    line = np.array([0, 1, 2, 7, 50.0])[:, None] * SHARED + np.arange(5)[:, None]
    assert mean_of("specific_pearson", NOISE[0], line, [np.arange(5)]) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("name", OF_PROFILES)
def test_a_row_depends_on_no_other_prediction_and_on_no_other_group(name):
    found = see_through.measure(name, TRUTH, OWN, PEERS)
    truth, prediction = TRUTH.copy(), 100 * NOISE
    truth[1::2], prediction[4] = NOISE[1::2], OWN[4]
    assert see_through.measure(name, truth, prediction, PEERS)[4] == pytest.approx(found[4])


@pytest.mark.parametrize("name", OF_PROFILES)
@pytest.mark.parametrize("truth", [np.zeros((3, 4)), np.full((3, 4), 0.1), TRUTH[:3, :1], 1e100 * np.eye(3, 4)])
@pytest.mark.parametrize("peers", [[np.arange(3)], [np.array([0]), np.array([1, 2])]])
def test_every_value_is_finite(name, truth, peers):
    for prediction in (truth, 0 * truth, np.full(truth.shape, -1e100)):
        assert np.isfinite(see_through.measure(name, truth, prediction, peers)).all()


def test_a_normalised_rank_has_chance_at_a_half_and_the_worst_at_one():
    peers, truth = [np.arange(2), np.arange(2, 5), np.array([5])], OWN[:6]
    found = ranks.normalised(ranks.rank("rmse", truth, truth[[1, 0, 5, 5, 5, 5]], peers), peers)
    assert found.tolist() == [1, 1, 0.5, 0.5, 0.5, 0]


def test_ties_among_predicted_genes_earn_chance_in_any_order():
    truth = np.arange(200.0)[None]
    for genes in (slice(None), slice(None, None, -1)):
        assert top_recall(truth[:, genes], 1 + 1e-13 * truth[:, genes]) == 50 / 200
    assert top_recall(truth, np.where(truth >= 190, 1.0, 0)) == pytest.approx((10 + 40 * 40 / 190) / 50)


def test_a_truth_with_ties_or_few_changes_can_still_be_recalled_in_full():
    truth = np.stack([np.clip(OWN[0], -0.5, 0.5), np.eye(200)[3]])
    assert top_recall(truth, truth).tolist() == [1, 1]


def test_the_energy_distance_sees_the_spread_and_two_far_cells_do_not_cheat_it():
    observed, replicate = np.random.default_rng(0).normal(size=(2, 100, 20))
    far = np.stack([np.full(20, 1e3), np.full(20, -1e3)])
    others = [energy_distance(observed, each) for each in (0 * replicate, 2 * replicate, replicate + 0.5, far)]
    assert 0 < 4 * energy_distance(observed, replicate) < min(others)


def test_folding_keeps_squared_distances_on_average():
    differences = np.random.default_rng(0).normal(loc=1, size=(50, 3000))
    folded = differences @ sampling.folding([f"g{number}" for number in range(3000)])
    assert folded.shape == (50, 512)
    assert (folded**2).sum() / (differences**2).sum() == pytest.approx(1, abs=0.1)


def test_a_sample_takes_little_memory_however_many_cells_there_are():
    def blocks():
        for start in range(0, 40_000, 200):
            yield Block(slice(start, start + 200), slice(0, 200), np.random.default_rng(start).random((200, 200)))

    source = Source("x", [f"g{number}" for number in range(200)], [""] * 40_000, {}, (), blocks)
    tracemalloc.start()
    samples = sampling.sample(source, np.arange(40_000) % 2, 2, np.arange(200), sampling.most_cells(2, 200))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [each.shape for each in samples] == [(256, 200)] * 2
    assert peak < 40_000 * 200 * 8 / 10
