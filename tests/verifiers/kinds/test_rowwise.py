import json

import numpy as np
import pytest

from tests.reference import official, reference
from tests.verifiers.tiny import GENES, GUESS, ROWWISE, TRAIN, TRUTH, criterion, labels, spec_of, write_h5ad
from verifiers import scoring
from verifiers.benchmark.spec import load
from verifiers.errors import BenchmarkError
from verifiers.kinds.rowwise.controls import predictions
from verifiers.kinds.rowwise.key import load_key, load_training
from verifiers.kinds.rowwise.settings import CONTROLS


@pytest.fixture(scope="module")
def op3():
    folder = reference("benchmarks/op3-pbmc")
    expected = json.loads((folder / "cases/expected.json").read_text())
    return folder, expected, scoring.measure_controls(load(folder), folder)


def test_controls_agree_with_the_official_code_on_real_data(op3):
    _, expected, controls = op3
    assert set(controls.results) == {*expected["controls"], "sample", "linear"}
    for name, quantities in expected["controls"].items():
        assert official(controls.results[name].quantities) == pytest.approx(quantities, abs=1e-6)


@pytest.mark.parametrize("case", ["ridge.h5ad", "rough.h5ad"])
def test_checks_agree_with_the_official_code_on_real_data(op3, case, tmp_path):
    folder, expected, controls = op3
    (tmp_path / "prediction.h5ad").write_bytes((folder / "cases" / case).read_bytes())
    check = scoring.score(load(folder), folder, tmp_path, tmp_path, controls).check
    assert check.verdict == "passed"
    assert official(check.quantities) == pytest.approx(expected["cases"][case]["quantities"], abs=1e-6)
    for group, quantities in expected["cases"][case].get("groups", {}).get("cell_type", {}).items():
        assert official(check.groups["cell_type"][group]) == pytest.approx(quantities, abs=1e-6)


def control_predictions(tiny):
    key = load_key(spec_of("sealed = false").verifier, tiny.folder)
    return dict(predictions(key, load_training(spec_of().verifier, tiny.folder, key)))


def test_each_control_predicts_what_it_says(tiny):
    tiny.train_on(TRAIN[:, ::-1], genes=GENES[::-1])
    made, means = control_predictions(tiny), TRAIN.mean(axis=0)
    assert tuple(made) == CONTROLS
    np.testing.assert_allclose(made["mean_outcome"], [means] * 6)
    np.testing.assert_allclose(made["mean_across_celltypes"], [TRAIN[3], means] * 3)
    np.testing.assert_allclose(made["mean_across_compounds"][::2], [TRAIN[[0, 2]].mean(axis=0), TRAIN[1], means])
    assert all(set(made["sample"][:, gene]) <= set(TRAIN[:, gene]) for gene in range(5))
    np.testing.assert_array_equal(made["sample"], control_predictions(tiny)["sample"])


def test_means_skip_missing_training_values(tiny):
    tiny.train_on(np.vstack([TRAIN[:3], np.full(5, np.nan)]))
    np.testing.assert_allclose(control_predictions(tiny)["mean_across_celltypes"][0], TRAIN[:3].mean(axis=0))


def test_bounds_are_the_extremes_of_the_controls_unless_pinned(tiny):
    controls = tiny.configure(ROWWISE + "bounds.mean_rowwise_mae = { worst = 2, best = 0 }").controls()
    errors = [controls.results[name].quantities["mean_rowwise_rmse"] for name in CONTROLS]
    assert dict(controls.bounds["mean_rowwise_rmse"]) == {"worst": max(errors), "best": 0}
    assert controls.results["ground_truth"].score == 1
    check = tiny.check()
    assert check.rescaled["mean_rowwise_mae"] == pytest.approx(1 - np.abs(GUESS - TRUTH).mean() / 2)
    assert check.score == pytest.approx(np.mean(list(check.rescaled.values())))
    assert check.groups["cell_type"]["B cells"]["mean_rowwise_mae"] == pytest.approx(np.abs(GUESS - TRUTH)[::2].mean())


def test_no_control_beats_every_control(tiny):
    tiny.configure(ROWWISE + criterion('above = "controls"'))
    verdicts = [tiny.check(np.array(values)).verdict for values in control_predictions(tiny).values()]
    assert verdicts == ["passed", *["failed"] * 5]


def test_a_missing_value_counts_as_zero_with_a_warning(tiny):
    holes = np.eye(6, 5, dtype=bool)
    check = tiny.check(np.where(holes, np.nan, GUESS))
    assert check.warnings == ["prediction.h5ad has 5 missing values (NaN), counted as 0."]
    assert check.quantities == tiny.check(np.where(holes, 0, GUESS)).quantities


@pytest.mark.parametrize(("value", "message"), [(-np.inf, "1 infinite value"), (1e300, "1 value beyond ±1e+100")])
def test_a_value_that_cannot_be_scored_is_invalid(tiny, value, message):
    values = GUESS.copy()
    values[2, 3] = value
    assert f"has {message}, the first for id 2, gene 'LYZ'" in tiny.check(values).problems[0]


def test_the_labels_of_the_truth_outrank_its_order(tiny):
    expected = tiny.check()
    write_h5ad(tiny.key, TRUTH[::-1], layer="effect", obs=labels(range(5, -1, -1)))
    assert tiny.check() == expected
    write_h5ad(tiny.key, TRUTH, layer="effect", index=range(5, -1, -1))
    assert tiny.check() == expected


def test_scoring_does_not_read_the_training_data(tiny):
    expected, controls = tiny.check(), tiny.controls()
    (tiny.folder / "data/train.h5ad").unlink()
    assert scoring.score(spec_of(), tiny.folder, tiny.outputs, tiny.scratch, controls).check == expected


def test_a_broken_key_is_an_error_that_only_maintainers_can_read(tiny):
    controls = tiny.controls()
    write_h5ad(tiny.prediction, GUESS)
    write_h5ad(tiny.key, TRUTH, layer="secret")
    scored = scoring.score(spec_of(), tiny.folder, tiny.outputs, tiny.scratch, controls)
    assert scored.check.verdict == "error"
    assert "evaluator/truth.h5ad has no layer 'effect'. Its layers: 'secret'" in scored.private
    assert not any(word in scored.check.model_dump_json() for word in ("secret", "truth.h5ad"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda b: b.list_rows([0, 1, 2, 3, 4, 4]), "lines 6 and 7: both list 4"),
        (lambda b: b.list_rows(order=[0, 1, 2, 3, 4, 0]), "lines 2 and 7: both list B cells, Aspirin"),
        (lambda b: b.list_rows([0, 1, 2, "", 4, 5]), "line 5: id is empty"),
        (lambda b: b.list_rows(range(5), range(5)), "has 6 rows; data/id_map.csv lists 5"),
        (lambda b: write_h5ad(b.key, TRUTH[1:], layer="effect", obs=labels(range(1, 6))), "Missing: .'B cells'"),
        (lambda b: write_h5ad(b.key, TRUTH * np.nan, layer="effect"), "30 missing or infinite values"),
        (lambda b: write_h5ad(b.key, TRUTH, layer="effect", genes=["CD4"] * 5), "repeats the gene 'CD4'"),
        (lambda b: b.train_on(obs={}), "no column 'cell_type'"),
        (lambda b: b.train_on(TRAIN[:, 1:], genes=GENES[1:]), "data/train.h5ad lacks 1 of the 5 genes"),
        (lambda b: b.train_on(TRAIN * np.inf), "20 infinite values"),
        (lambda b: b.train_on(TRUTH, obs=labels()), "is public, and holds every row"),
        (lambda b: b.configure(ROWWISE + criterion('above = 0\nwhere.cell_type = "B cell"')), "mean 'B cells'"),
    ],
)
def test_a_faulty_benchmark_is_refused_when_its_controls_are_measured(tiny, spoil, message):
    spoil(tiny)
    with pytest.raises(BenchmarkError, match=message):
        tiny.controls()


def test_ranks_are_recorded_within_each_context_and_show_mode_collapse(tiny):
    check = tiny.check(np.array([TRUTH[::2].mean(axis=0), TRUTH[1::2].mean(axis=0)] * 3), obs=labels())
    assert (check.quantities["rmse_rank"], check.groups["cell_type"]["B cells"]["cosine_rank"]) == (1 / 3, 1 / 3)
    assert [warning[:13] for warning in check.warnings] == ["Mode collapse"]
    check = tiny.check(TRUTH, obs=labels())
    assert (check.quantities["rmse_rank"], check.warnings) == (0, [])


@pytest.mark.parametrize(
    ("values", "warning"),
    [
        (GUESS * 10, "in another unit"),
        ((abs(GUESS) * 50).round(), "raw counts"),
        (np.maximum(GUESS + 2.5, 0), "no negative value"),
    ],
)
def test_another_unit_is_warned_of_and_never_converted(tiny, values, warning):
    check = tiny.check(values, obs=labels())
    assert warning in check.warnings[0]
    assert check.quantities["mean_rowwise_rmse"] > 2


def test_combinations_get_an_additive_baseline_that_moves_no_bound(tiny):
    (tiny.folder / "data/id_map.csv").write_text("sm_name\nA+B\nA+X\n")
    truth = np.array([TRAIN[0] + TRAIN[1], TRAIN[0] + TRAIN[:3].mean(axis=0)])
    write_h5ad(tiny.key, truth, layer="effect")
    tiny.train_on(obs={"sm_name": ["A", "ctrl+B", "C", "B+C"]})
    toml = ROWWISE.replace('context = "cell_type"\n', "")
    plain, controls = tiny.configure(toml).controls(), tiny.configure(toml + 'combinations = "+"').controls()
    assert controls.results["additive"].quantities["mean_rowwise_rmse"] == pytest.approx(0, abs=1e-12)
    assert (controls.bounds, "additive" in plain.results) == (plain.bounds, False)


def test_every_quantity_calls_the_truth_better_than_a_wrong_guess(tiny):
    right, wrong = (tiny.check(values).quantities for values in (TRUTH, TRUTH[::-1]))
    good = load(tiny.folder).verifier.good
    assert {name: good(name) for name in right} == {
        name: "higher" if right[name] > wrong[name] else "lower" for name in right
    }
