"""The see-through quantities in whole checks, on simulated cells and effects."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.verifiers.kinds.test_cells import CELLS, OF_PROFILES, Cells, write
from tests.verifiers.tiny import GUESS, ROWWISE, TRUTH, spec_of
from verifiers import kinds, scoring
from verifiers.benchmark.sealing import Sealed
from verifiers.benchmark.spec import load, parse
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles import sampling
from verifiers.metrics import see_through
from verifiers.metrics.quantities import QUANTITIES, SEE_THROUGH

LISTED = [*SEE_THROUGH, "rmse_average", "rmse_normalised_rank_average", "rmse_var", "rmse_logp", "pearson_logp"]
TOML = CELLS.replace(json.dumps(OF_PROFILES), json.dumps(LISTED))
PUBLIC = 'train = "data/train.h5ad"\norigin = "train"\n'
GENES, GUIDES = [f"g{number}" for number in range(12)], list("ABCDEFGHIJ")
EFFECTS = dict(zip([*GUIDES, *"XYZ"], 0.5 + np.random.default_rng(0).uniform(size=(13, 12)), strict=True))
SEALED = Sealed(share=0.4).split(GUIDES)[1]


def cells(seed, guides=GUIDES, each=10):
    obs = pd.DataFrame({"line": "one", "guide": ["NT", *guides] * each})
    means = [2 + EFFECTS.get(guide, np.zeros(12)) for guide in obs["guide"]]
    return means + np.random.default_rng(seed).normal(scale=np.linspace(0.1, 0.3, 12), size=(len(obs), 12)), obs


class Screen(Cells):
    def measure(self, extra="sealed = false"):
        self.configure(TOML + PUBLIC + extra)
        self.measured = super().controls()
        return self

    def controls(self):
        return self.measured

    def quantities(self, values, obs, genes=GENES):
        return self.check(values, obs, genes=genes).quantities


def screen_in(folder):
    screen = Screen(folder)
    write(screen.key, *cells(1), genes=GENES)
    write(screen.folder / "data/train.h5ad", *cells(2, "XYZ"), genes=GENES)
    return screen


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    return screen_in(tmp_path_factory.mktemp("screen")).measure()


def test_a_replicate_beats_every_baseline_on_each_quantity_of_the_means_or_the_cells(screen):
    found, rivals = screen.quantities(*cells(3)), [each for each in screen.measured.results.values() if each.rival]
    for name in set(LISTED) - {"rmse_var"}:
        sign = 1 if QUANTITIES[name].better == "higher" else -1
        assert sign * found[name] > max(sign * each.quantities[name] for each in rivals), name
    assert list(screen.score().units.values) == LISTED


def test_the_key_itself_is_perfect(screen):
    found = screen.quantities(*cells(1))
    # These compare it with the public controls, and not with its own.
    for name in set(LISTED) - {"top_recall", "rmse_logp", "pearson_logp"}:
        assert found[name] == pytest.approx(QUANTITIES[name].perfect, abs=1e-9), name


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_order_and_storage_change_nothing(screen, store, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_CELLS", 6)
    monkeypatch.setattr(sampling, "WIDTH", 5)
    values, obs = cells(3)
    order = np.random.default_rng(0).permutation(len(obs))
    shuffled = screen.quantities(store(values[order, ::-1]), obs.iloc[order], GENES[::-1])
    assert shuffled == pytest.approx(screen.quantities(values, obs))


def test_a_predictions_own_controls_and_extra_conditions_change_nothing(screen):
    values, obs = cells(3, [*GUIDES, "X"])
    moved = np.where(obs["guide"].isin(["NT", "X"]).to_numpy()[:, None], values / 3, values)
    assert screen.quantities(moved, obs) == screen.quantities(values, obs)


def test_more_cells_do_not_make_changes_more_significant(screen):
    values, obs = cells(3, each=1)
    once, often = (screen.quantities(np.tile(values, (n, 1)), pd.concat([obs] * n)) for n in (1, 9))
    assert often == pytest.approx(once)


def test_the_training_cells_as_they_are_do_no_better_than_the_baselines(screen):
    values, obs = cells(2, "XYZ")
    for name, chosen in {"no_change": obs["guide"] == "NT", "mean_perturbed": obs["guide"] != "NT"}.items():
        labels = pd.DataFrame({"line": "one", "guide": np.repeat(GUIDES, chosen.sum())})
        found = screen.quantities(np.tile(values[chosen], (len(GUIDES), 1)), labels)
        assert found == pytest.approx(screen.measured.results[name].quantities, abs=1e-9)


def test_a_file_of_means_is_told_that_variation_counts(screen):
    (warning,) = screen.check(*cells(3, each=1), genes=GENES).warnings
    assert "How cells vary counts in energy_distance, rmse_var" in warning


def test_no_open_figure_depends_on_the_sealed_part_of_the_key_or_of_the_prediction(tmp_path):
    screen = screen_in(tmp_path).measure("sealed = { share = 0.4 }")
    (truth, obs), guess = cells(1), cells(3)[0]
    before, controls = screen.check(guess, obs, genes=GENES), screen.measured.public()
    kind, scored = kinds.of(load(screen.folder), screen.folder), screen.score()
    assert before == kind.score(screen.outputs, screen.scratch, screen.measured).check
    assert scored.sealed == kind.of_sealed_part().score(screen.outputs, screen.scratch, screen.measured.sealed).check

    is_sealed = obs["guide"].isin(SEALED).to_numpy()[:, None]
    write(screen.key, np.where(is_sealed, truth[::-1] / 2, truth), obs, genes=GENES)
    assert scoring.measure_controls(load(screen.folder), screen.folder).public() == controls
    assert screen.check(np.where(is_sealed, guess / 2, guess), obs, genes=GENES) == before


@pytest.mark.parametrize("name", ["top_recall", "rmse_logp"])
def test_a_test_against_a_predictions_own_controls_is_refused(name):
    with pytest.raises(BenchmarkError, match=f'{name} needs origin = "train"'):
        parse(CELLS.replace('["rmse_average"', f'["{name}", "rmse_average"').encode())


def test_rowwise_compares_within_each_context_and_keeps_its_other_values(tiny):
    names, before = [name for name in SEE_THROUGH if name != "energy_distance"], tiny.check().quantities
    found = tiny.configure(f"{ROWWISE}quantities = {json.dumps(names)}").check().quantities
    peers = [np.array([0, 2, 4]), np.array([1, 3, 5])]
    assert found == before | {x: pytest.approx(see_through.measure(x, TRUTH, GUESS, peers).mean()) for x in names}


def test_rowwise_has_no_energy_distance():
    with pytest.raises(BenchmarkError, match="There is no quantity 'energy_distance'"):
        spec_of('quantities = ["energy_distance"]')
