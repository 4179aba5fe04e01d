"""The values of a new benchmark are on the scale that its kind scores."""

import anndata as ad
import h5py
import numpy as np
import pytest
from scipy import sparse

from shoal.authoring.making.choices import Choices, Undecided
from shoal.authoring.making.dataset import build
from shoal.authoring.making.source import read_whole
from tests.authoring.making.lab import built, checked, logs, made_folder, saved, screen, starters
from verifiers.errors import BenchmarkError

LABELS = ["control", *(f"drug{number}" for number in range(20))]


@pytest.mark.parametrize("shift", [0, -1.5])
def test_mean_expression_becomes_effects_against_each_groups_control(tmp_path, shift):
    data = logs(LABELS, cells=2, cell_line=["x", "y"])
    data.X[1::2] += np.linspace(0, 2, 30, dtype=np.float32)
    data.X += shift
    made = built(data, tmp_path, kind="rowwise")
    given = data.to_df().set_index([data.obs["cell_line"], data.obs["condition"]])
    for side in (made.train, made.truth):
        expected = [given.loc[line, name] - given.loc[line, "control"] for line, name in side.obs.to_numpy()]
        np.testing.assert_allclose(side.layers["effect"], expected, atol=1e-6)


def test_a_constant_starter_earns_no_more_on_expression_than_on_its_effects(tmp_path, monkeypatch):
    levels, changes = logs(LABELS, cells=1), logs(LABELS, cells=1)
    changes.X -= levels.X[0]
    scores = []
    for name, data in {"levels": levels, "changes": changes}.items():
        (tmp_path / name).mkdir()
        folder = made_folder(data, tmp_path / name, kind="rowwise")
        scores.append(checked(folder, starters(folder, monkeypatch)).score)
    assert scores[0] == pytest.approx(scores[1], abs=1e-6)


@pytest.mark.parametrize(("kind", "low"), [(None, 0), ("rowwise", 0), (None, -9)])
def test_expression_with_no_known_control_is_not_taken_for_effects(tmp_path, kind, low):
    data = logs(["resting", *LABELS[1:]], cells=1)
    data.X[:, :15] += low
    with pytest.raises(Undecided, match=r"look like expression.* Pass --control"):
        built(data, tmp_path, kind=kind)


def test_signed_rows_with_a_control_that_is_not_zero_are_asked_about(tmp_path):
    data = logs(LABELS, cells=1)
    data.X = (data.X - data.X.mean(axis=0)) / data.X.std(axis=0)
    with pytest.raises(Undecided, match="--subtract-controls or --no-subtract-controls"):
        built(data, tmp_path, kind="rowwise")
    kept, less = (built(data, tmp_path, kind="rowwise", subtract_controls=each).truth for each in (False, True))
    np.testing.assert_allclose(kept.layers["effect"] - data.X[0], less.layers["effect"], atol=1e-6)


@pytest.mark.parametrize("kind", ["cells", "rowwise"])
@pytest.mark.parametrize("factor", [1, 7.3])
def test_expression_with_no_logarithm_is_refused(tmp_path, kind, factor):
    data = screen()
    data.X = data.X * factor
    with pytest.raises(BenchmarkError, match="scored on a log scale"):
        built(data, tmp_path, kind=kind, normalise=False)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
def test_a_file_with_counts_in_some_rows_is_refused(tmp_path, store):
    data = logs(LABELS)
    data.X[10:20] = np.expm1(data.X[10:20]).round()
    data.X = store(data.X)
    with pytest.raises(BenchmarkError, match=r"raw counts in 10 rows .* of 'drug0'"):
        built(data, tmp_path)


@pytest.mark.parametrize(("empty", "batches"), [(slice(None, None, 10), 1), (slice(None, None, 10), 2), (None, 1)])
def test_empty_cells_are_no_leak_after_scaling_and_a_copied_cell_is(tmp_path, empty, batches):
    data = logs(LABELS, cells=12)
    hidden = built(data, tmp_path).rows["condition"][0]
    secret, public = np.flatnonzero(data.obs["condition"] == hidden)[1], 1
    data.X[empty or [secret, public]] = 0
    for batch in np.array_split(np.arange(data.n_obs), batches):
        data.X[batch] = (data.X[batch] - data.X[batch].mean(axis=0)) / data.X[batch].std(axis=0)
    made = built(data, tmp_path, controls=["control"])
    assert made.train.n_obs + made.truth.n_obs == data.n_obs
    (place,) = np.flatnonzero(data.obs["condition"] == made.train.obs["condition"].iloc[-1])[-1:]
    data.X[secret + 2] = data.X[place] = data.X[secret + 1] + 0.01
    with pytest.raises(BenchmarkError, match="1 hidden row are also public"):
        built(data, tmp_path)


def test_the_tables_and_mappings_of_anndata_0_14_are_read(tmp_path):
    data = logs(LABELS[:7], cells=20, dose=[1.0, 10.0])
    data.layers["logs"] = data.X + 1
    path, choices = saved(data, tmp_path), Choices(split="perturbations", layer="logs")
    expected = build(path, choices)
    with h5py.File(path, "r+") as file:
        for name, frame in {"obs": data.obs, "var": data.var}.items():
            del file[name]
            group = file.create_group(name)
            group.attrs.update({"encoding-type": "dataframe", "encoding-version": "0.3.0", "df:index": 0})
            ad.io.write_elem(group, "columns", np.array(["", *frame], dtype=object))
            for place, column in enumerate([frame.index.to_numpy(), *(frame[each].values for each in frame)]):
                ad.io.write_elem(group, f"column_{place}", column)
        file.move("layers/logs", "layers/item_0")
        ad.io.write_elem(file["layers"], "keys", np.array(["logs"], dtype=object))
        file["layers"].attrs["encoding-version"] = "0.2.0"
    found = build(path, choices)
    assert (found.notes, found.truth.to_df().equals(expected.truth.to_df())) == (expected.notes, True)
    assert read_whole(path).to_df("logs").equals(data.to_df("logs"))
