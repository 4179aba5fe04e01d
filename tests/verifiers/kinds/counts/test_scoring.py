import json

import numpy as np
import pytest
from scipy import sparse

from shoal.authoring.checking import folder_warnings
from tests.reference import reference
from tests.verifiers.kinds.counts.screen import COUNTS, GENES, PINNED, Screen, cells, write
from tests.verifiers.tiny import criterion
from verifiers import fitness, kinds, scoring
from verifiers.benchmark.spec import load
from verifiers.errors import BenchmarkError
from verifiers.kinds.counts import baselines, gathering, replicate
from verifiers.metrics.of_counts import FIDELITY, JACCARD, MSE, NMAE, PDS, REACH, SIX
from verifiers.readers import h5ad_values
from verifiers.results import compare
from verifiers.results.check import Controls
from verifiers.results.figures import denominator

GUESS = cells(seed=2, strength=0.6)
BOTH = {"lines": ("one", "two")}
# cell-eval2 0.20.0 on vcc-h1, over 20 seeds: the mean and the standard deviation of one draw.
ENDS = {
    "mean_response": {
        PDS: (0.425, 0.134),
        MSE: (0.959, 0.15),
        FIDELITY: (0.132, 0.167),
        REACH: (0.88, 0.148),
        JACCARD: (0.34, 0.115),
        NMAE: (0.744, 0.047),
    },
    "replicate": {
        PDS: (0.832, 0.069),
        MSE: (0.09, 0.339),
        FIDELITY: (0.708, 0.245),
        REACH: (0.991, 0.027),
        JACCARD: (0.583, 0.117),
        NMAE: (0.359, 0.047),
    },
}


@pytest.fixture
def screen(tmp_path):
    return Screen(tmp_path).with_key(*cells())


def test_real_cells_score_as_in_cell_eval2_and_the_ends_are_within_its_spread():
    folder = reference("benchmarks/vcc-h1")
    spec = load(folder)
    controls = scoring.measure_controls(spec, folder)
    for name, case in json.loads((folder / "cases/expected.json").read_text())["cases"].items():
        check = scoring.score_copies(spec, folder, {"prediction.h5ad": folder / "cases" / name}, controls).check
        assert check.quantities == pytest.approx(case["quantities"], abs=1e-9)
    for name, spread in ENDS.items():
        for metric, (mean, deviation) in spread.items():
            assert controls.results[name].quantities[metric] == pytest.approx(mean, abs=2 * deviation)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_the_order_and_layout_of_cells_and_genes_change_nothing(screen, layout, monkeypatch):
    values, obs = GUESS
    expected = screen.scored(values, obs)
    for limit in ("BLOCK_VALUES", "DENSE_VALUES"):
        monkeypatch.setattr(h5ad_values, limit, 1500)
    monkeypatch.setattr(gathering, "HELD_BYTES", 4000)
    rows, columns = (np.random.default_rng(0).permutation(size) for size in values.shape)
    extra = np.column_stack([values[rows][:, columns], np.full(len(rows), 0.5)])

    found = screen.scored(layout(extra), obs.iloc[rows], genes=[*np.array(GENES)[columns], "other"])
    assert found.check.quantities == pytest.approx(expected.check.quantities, abs=1e-12)
    assert found.fingerprint == expected.fingerprint


def test_the_order_of_the_keys_cells_and_genes_moves_no_bound(screen):
    values, obs = cells()
    expected = screen.configure(COUNTS).controls()
    rows, columns = (np.random.default_rng(0).permutation(size) for size in values.shape)
    write(screen.key, values[rows][:, columns], obs.iloc[rows], genes=list(np.array(GENES)[columns]))
    for name, result in screen.controls().results.items():
        assert result.quantities == pytest.approx(expected.results[name].quantities, abs=1e-6)


def with_value(value):
    return lambda values: np.where(np.arange(values.size).reshape(values.shape) == 2 * len(GENES) + 3, value, values)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda values: np.log1p(values), "They look like logarithms"),
        (lambda values: values * 1.3, "draw whole numbers"),
        (with_value(2.5), "has fractions, such as 2.5 for the gene 'G3' in 'one', 'G0'"),
        (with_value(-1), "a negative value, such as -1 for the gene 'G3'"),
        (with_value(np.nan), "a missing value"),
        (with_value(np.inf), "an infinite value"),
        (with_value(1e9), "1,000,000,000 counts or more; the limit is 1,000,000"),
        (lambda values: values * 5000, "Each row must be one cell"),
    ],
)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_what_is_no_count_is_invalid_with_the_cause(screen, change, cause, layout):
    check = screen.scored(layout(change(GUESS[0])), GUESS[1]).check
    assert check.verdict == "invalid"
    assert cause in check.problems[0].replace("(", "")


def test_a_missing_perturbation_and_too_many_cells_are_invalid(screen, monkeypatch):
    values, obs = GUESS
    kept = (obs.guide != "G2").to_numpy()
    assert (
        "lacks 1 of the 6 conditions. Missing: ('one', 'G2')"
        in screen.scored(values[kept], obs[kept]).check.problems[0]
    )
    controls = screen.controls()
    monkeypatch.setattr(gathering, "MAX_IN_FILE", 1000)
    assert "180 cells × 80 genes; the limit is 1,000" in screen.scored(values, obs, controls).check.problems[0]


def test_a_predictions_own_controls_count_for_nothing(screen):
    values, obs = GUESS
    is_control, expected = (obs.guide == "NT").to_numpy(), screen.scored(values, obs).check
    assert screen.scored(values[~is_control], obs[~is_control]).check == expected
    assert screen.scored(np.where(is_control[:, None], 0.5, values), obs).check == expected


def test_each_group_is_scored_alone_between_its_own_ends_and_the_groups_are_averaged(tmp_path):
    key, guess = cells(**BOTH), cells(**BOTH, seed=2, strength=0.6)
    # Unequal groups, so that the mean of the groups is not that of the conditions.
    kept = ~((key[1].line == "two") & (key[1].guide == "G5")).to_numpy()
    whole = Screen(tmp_path / "whole").with_key(key[0][kept], key[1][kept], COUNTS).scored(*guess).check
    alone = {}
    for line in BOTH["lines"]:
        rows = kept & (key[1].line == line).to_numpy()
        alone[line] = Screen(tmp_path / line).with_key(key[0][rows], key[1][rows], COUNTS).scored(*guess).check
        assert whole.groups["line"][line] == pytest.approx(alone[line].quantities)
    for figures in ("quantities", "rescaled"):
        one, two = (getattr(each, figures) for each in alone.values())
        assert getattr(whole, figures) == pytest.approx({name: (one[name] + two[name]) / 2 for name in one})
    assert whole.interval.low < whole.score < whole.interval.high


def test_the_mean_response_is_0_and_a_replicate_1(screen):
    results = screen.configure(COUNTS).controls().results
    assert (results["mean_response"].score, results["replicate"].score) == pytest.approx((0, 1))
    assert {name: each.rival for name, each in results.items()} == {
        "no_change": True,
        "mean_response": False,
        "replicate": False,
    }


def test_a_metric_that_cannot_tell_a_replicate_from_the_mean_response_is_left_out_and_named(screen):
    check = screen.with_key(*cells(strength=0.15), COUNTS).scored(*cells(seed=2, strength=0.15)).check
    assert NMAE not in check.quantities
    assert check.score == pytest.approx(np.mean([*check.rescaled.values()]))
    assert NMAE in check.warnings[0]
    assert all(name in check.warnings[0] for name in SIX.keys() - check.rescaled.keys())


@pytest.mark.parametrize("asked", [f'score = "{NMAE}"\nbetter = "lower"\n', criterion("below = 1", quantity=NMAE)])
def test_a_quantity_that_the_key_gives_no_value_can_neither_rank_nor_be_required(screen, asked):
    controls = screen.with_key(*cells(strength=0.15), COUNTS + asked).controls()
    with pytest.raises(BenchmarkError, match=f"No open perturbation has a value of {NMAE}"):
        fitness.require_fit(load(screen.folder), screen.folder, [], controls)


def test_a_key_whose_open_part_would_have_no_scale_says_so_and_stays_whole(screen):
    guides = GENES[:20]
    values, obs = cells(guides, each=12)
    is_sealed = obs.guide.isin(load(screen.folder).sealed.split(guides)[1]).to_numpy()
    # An open perturbation keeps one cell, which has no halves.
    kept = is_sealed | (obs.guide == "NT") | ~obs.guide.duplicated()
    assert "any metric to have a scale" in screen.with_key(values[kept], obs[kept], COUNTS).controls().unsealed_because


def test_a_target_is_said_to_be_scored_only_where_a_guides_name_hides_it(screen):
    def warnings():
        return " ".join(folder_warnings.of_scoring(load(screen.folder), screen.folder, Controls()))

    assert warnings() == ""
    values, obs = cells()
    screen.with_key(values, obs.replace({"G1": "G1_g2"}))
    assert "a name alone earns marks: 'G1'." in warnings()


def test_an_interval_resamples_both_sums_of_the_ratio(screen):
    spec = load(screen.configure(COUNTS + f'score = "{MSE}"\nbetter = "lower"\n' + PINNED).folder)
    scored = screen.scored(*GUESS)
    above, below = (np.array(scored.units.values[name]) for name in (MSE, denominator(MSE)))
    draws = np.random.RandomState(compare.SEED).randint(6, size=(compare.DRAWS, 6), dtype=np.int64)
    expected = np.quantile(above[draws].sum(axis=1) / below[draws].sum(axis=1), [0.025, 0.975])
    assert scored.check.score == pytest.approx(above.sum() / below.sum())
    assert [scored.check.interval.low, scored.check.interval.high] == pytest.approx(expected)
    assert compare.versus(spec, screen.scored(*cells(seed=3)).units, scored.units).verdict == "better"


def test_nothing_open_depends_on_the_sealed_cells(tmp_path):
    (values, obs), guess = cells(GENES[:20], each=12), cells(GENES[:20], each=12, seed=2)
    screen = Screen(tmp_path).with_key(values, obs, COUNTS)
    before = screen.controls()
    first = screen.scored(*guess, before)
    is_sealed = obs.guide.isin(load(screen.folder).sealed.split(GENES[:20])[1]).to_numpy()[:, None]
    after = screen.with_key(
        np.where(is_sealed, cells(GENES[:20], each=12, seed=5, strength=2)[0], values), obs, COUNTS
    ).controls()
    second = screen.scored(*guess, after)
    assert (after.public(), after.units, second.check) == (before.public(), before.units, first.check)
    assert second.sealed.score != first.sealed.score
    assert first.evidence.sealed[0].estimates["overall"].error > 0


def test_pinned_bounds_spare_a_verdict_every_reference(screen, monkeypatch):
    expected = screen.scored(*GUESS, screen.controls()).check
    monkeypatch.delattr(baselines, "measure")
    monkeypatch.delattr(replicate, "measure")
    assert screen.scored(*GUESS).check == expected


def test_a_prepared_key_gives_the_same_check_without_the_keys_file(screen, tmp_path):
    spec, controls = load(screen.folder), screen.controls()
    expected = screen.scored(*GUESS, controls)
    kinds.of(spec, screen.folder).prepare(tmp_path / "prepared")
    screen.key.unlink()
    assert (
        scoring.score(spec, screen.folder, screen.outputs, screen.scratch, controls, prepared=tmp_path / "prepared")
        == expected
    )


def test_the_baselines_come_from_the_training_cells_and_pairs_add_up(screen):
    pairs = ["G0+G1", "G1+G2", "G2+G3", "G3+G4", "G4+G5", "G0+G5"]
    train = screen.folder / "data/train.h5ad"
    write(train, *cells(seed=7))
    screen.with_key(*cells(pairs), COUNTS + 'train = "data/train.h5ad"\n' + criterion('above = "controls"'))
    controls = screen.controls()
    scores = {name: each.score for name, each in controls.results.items() if each.rival}
    assert scores["additive"] > 0.8 > scores["mean_perturbed"] > scores["no_change"]
    assert scores["linear"] > scores["mean_perturbed"]
    assert screen.scored(*cells(pairs, seed=2, strength=0.3), controls).check.verdict == "failed"

    values, obs = cells(pairs)
    for rows, cause in ((obs.guide == "NT", "the same control cells"), (obs.guide != "", "holds the key's own cells")):
        write(train, values[rows.to_numpy()], obs[rows])
        with pytest.raises(BenchmarkError, match=cause):
            screen.controls()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda values, obs: (np.log1p(values), obs), "truth.h5ad has fractions.*logarithms"),
        (lambda values, obs: (values, obs.replace("NT", "G9")), "lacks the control cells"),
        (lambda values, obs: (values * (obs.guide != "NT").to_numpy()[:, None], obs), "have no counts"),
        (lambda values, obs: (values[:8], obs[:8]), "It needs more cells"),
    ],
)
def test_a_faulty_key_is_refused_with_the_cause(screen, change, cause):
    with pytest.raises(BenchmarkError, match=cause):
        screen.with_key(*change(*cells()), COUNTS).controls()
