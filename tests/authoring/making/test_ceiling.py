"""Effects from cells, and the halves of the ceiling. All data is simulated."""

import numpy as np
import pytest

from shoal.authoring.making.choices import Undecided
from tests.authoring.making.lab import built, controls_of, logs, made_folder, screen
from verifiers.errors import BenchmarkError

LABELS = ["control", *(f"drug{letter}" for letter in "ABCDEFGH")]


def halves(made):
    (file,) = made.ceiling.files.values()
    assert file.obs.equals(made.truth.obs)
    assert list(file.var_names) == list(made.truth.var_names)
    return file.layers["first"], file.layers["second"]


def test_no_control_cell_has_a_part_in_two_files_or_in_both_halves(tmp_path):
    """Each control cell has a gene of its own, so an effect shows which were subtracted."""
    data = logs(LABELS, cells=12)
    data.X[:, :12] = 0
    data.X[:12, :12] = 1.5 * np.eye(12)
    made = built(data, tmp_path, pseudobulk=True)
    train, key, first, second = (
        set(np.flatnonzero(each[0, :12]))
        for each in (made.train.layers["effect"], made.truth.layers["effect"], *halves(made))
    )
    assert [len(each) for each in (train, first, second)] == [6, 3, 3]
    assert (train | first | second, first | second) == (set(range(12)), key)
    name = made.truth.obs["condition"].iloc[0]
    effect = data[data.obs["condition"] == name].X.mean(axis=0) - data.X[sorted(key)].mean(axis=0)
    assert made.truth.layers["effect"][0] == pytest.approx(effect, abs=1e-5)
    assert np.mean(halves(made), axis=0)[0] == pytest.approx(effect, abs=1e-5)


def test_raw_counts_are_normalised_for_effects(tmp_path):
    data = screen()
    raw = built(data, tmp_path, pseudobulk=True)
    counts = data.X.toarray()
    data.X = np.log1p(counts / counts.sum(axis=1, keepdims=True) * 10_000)
    assert raw.truth.layers["effect"] == pytest.approx(
        built(data, tmp_path, pseudobulk=True).truth.layers["effect"], abs=1e-4
    )


def test_halves_share_no_replicate_and_each_has_the_controls_of_its_own(tmp_path):
    data = logs(LABELS, cells=16, day=["mon", "tue"])
    on_monday = (data.obs["day"] == "mon").to_numpy()
    data.X[:, :2] = 1.5
    data.X[on_monday, 0] += 1
    data.X[on_monday & (data.obs["condition"] != "control"), 1] += 1
    first, second = halves(built(data, tmp_path, pseudobulk=True, replicate="day"))
    assert np.abs([first[:, 0], second[:, 0]]).max() < 1e-6
    assert np.abs(first[:, 1] - second[:, 1]) == pytest.approx(1)


def test_rows_that_are_replicates_already_make_a_rowwise_benchmark(tmp_path):
    data = logs(LABELS, cells=3, plate=list("123"))[:-2].copy()
    made = built(data, tmp_path, replicate="plate")
    assert made.maker.kind == "rowwise"
    assert "Dropped 1 row of 1 condition with no second row for the ceiling: 'drugH'." in made.notes
    assert np.isfinite(halves(made)).all()
    with pytest.raises(BenchmarkError, match="The ceiling needs 3 control rows"):
        built(data[1:].copy(), tmp_path, replicate="plate")


def test_effects_with_no_controls_are_halved_as_they_are(tmp_path):
    data = logs(LABELS[1:], cells=2, plate=list("12"))
    data.X = np.random.default_rng(0).normal(size=data.shape).astype(np.float32)
    made = built(data, tmp_path, replicate="plate")
    own = data[data.obs["condition"] == made.truth.obs["condition"].iloc[0]].X
    assert sorted(half[0].tolist() for half in halves(made)) == sorted(own.tolist())


@pytest.mark.parametrize("choices", [{"pseudobulk": True}, {"replicate": "batch"}])
def test_a_new_folder_has_a_ceiling_beyond_its_baselines(tmp_path, choices):
    results = controls_of(made_folder(logs(LABELS, cells=40, batch=list("1234")), tmp_path, **choices)).results
    error = "mean_rowwise_rmse" if "pseudobulk" in choices else "rmse_average"
    assert results["replicate"].quantities[error] < min(
        each.quantities[error] for each in results.values() if each.rival
    )
    assert ("divided by batch" in results["replicate"].note) == ("replicate" in choices)


@pytest.mark.parametrize(
    ("choices", "error", "cause"),
    [
        ({"replicate": "plate"}, Undecided, "has no column 'plate'"),
        ({"replicate": "condition"}, BenchmarkError, "names the conditions"),
        ({"replicate": "lab"}, BenchmarkError, "No perturbed condition has two values of 'lab'"),
        ({"replicate": "batch", "apart": ["batch"]}, BenchmarkError, "cannot both mark replicates"),
        ({"pseudobulk": True, "kind": "cells"}, BenchmarkError, "--pseudobulk makes a rowwise benchmark"),
        ({"pseudobulk": True, "subtract_controls": False}, BenchmarkError, "subtracts the controls"),
    ],
)
def test_choices_that_give_no_ceiling_are_refused(tmp_path, choices, error, cause):
    with pytest.raises(error, match=cause):
        built(logs(LABELS, batch=list("12"), lab=["ours"]), tmp_path, **choices)
