import anndata as ad
import h5py
import numpy as np
import pytest
from scipy import sparse

from shoal.authoring.making.choices import Choices
from shoal.authoring.making.writing import make
from tests.authoring.making.lab import LABELS, saved, screen
from tests.reference import reference
from verifiers.benchmark import spec
from verifiers.errors import BenchmarkError

pytestmark = pytest.mark.filterwarnings("ignore:.*names are not unique")


def made(data, folder, name="new", **choices):
    split = {} if "split_column" in choices else {"split": "combinations"}
    result = make(saved(data, folder), folder / name, Choices(**{"normalise": True, **split, **choices}))
    sides = [ad.read_h5ad(folder / name / path) for path in ("data/train.h5ad", "evaluator/test.h5ad")]
    return " ".join(result.choices), *sides


def test_a_messy_file_is_cleaned_and_nothing_else_of_it_is_published(tmp_path):
    data = screen([*LABELS, "NT", "B+A", "A+NT", "unassigned", None, "rare"])[:-9].copy()
    data.var_names = ["g1", "g1", "g1-1", *data.var_names[3:]]
    data.obs_names = ["same"] * data.n_obs
    data.obs["total"], data.var["mean"], data.uns["note"], data.obsm["pca"] = 1.0, 1.0, "x", np.ones((data.n_obs, 2))
    data.layers["counts"], data.raw = data.X, data
    notes, train, truth = made(data, tmp_path, controls=["ctrl", "NT"])
    assert set(train.obs["condition"]) | set(truth.obs["condition"]) == {*LABELS, "rare"}
    assert train.n_obs + truth.n_obs == data.n_obs - 48 - 3
    assert "Dropped 48 rows with no usable" in notes
    assert "Dropped 3 rows of 1 condition with fewer than 10 cells: 'y' / 'rare'" in notes
    assert "2 combinations with a part that was not measured alone" in notes
    assert list(train.var_names[:3]) == ["g1", "g1-2", "g1-1"]
    assert sparse.issparse(train.X)
    np.testing.assert_allclose(train.X.expm1().sum(axis=1), 10_000, rtol=1e-4)
    assert list(train.obs) == ["cell_line", "condition"]
    assert not any([train.uns, train.obsm, train.layers, train.raw, list(train.var)])
    assert set(train.obs["condition"].cat.categories) & set(truth.obs["condition"]) == {"ctrl"}
    assert not {row.tobytes() for row in train.X.toarray()} & {row.tobytes() for row in truth.X.toarray()}


def test_a_control_with_two_empty_slots_shows_which_labels_are_singles(tmp_path):
    data = screen(["NT+NT", "A+NT", "NT+B", "C+NT", "A+B", "B+C", "A+C"])
    _, train, _ = made(data, tmp_path, controls=["NT+NT"])
    assert set(train.obs["condition"]) > {"A", "B", "C", "NT+NT"}


def test_hidden_cells_have_no_part_in_the_public_file(tmp_path):
    data = screen()
    _, train, truth = made(data, tmp_path, genes=25)
    values = data.X.toarray()
    values[data.obs["condition"].isin(set(truth.obs["condition"]) - {"ctrl"}), :15] *= 50
    data.X = sparse.csr_matrix(values)
    _, again, _ = made(data, tmp_path, "again", genes=25)
    assert list(again.var_names) == list(train.var_names)
    assert (again.X != train.X).nnz == 0


def test_values_are_never_normalised_silently_or_twice(tmp_path):
    data = screen()
    with pytest.raises(BenchmarkError, match=r"like raw counts\..* Pass --kind counts, --normalise or --pseudobulk"):
        made(data, tmp_path, normalise=None)
    with pytest.raises(BenchmarkError, match=r"like raw counts. Pass --normalise"):
        made(data, tmp_path, normalise=None, kind="cells")
    data.X = data.X.log1p()
    with pytest.raises(BenchmarkError, match="log-normalised already"):
        made(data, tmp_path)
    assert not (tmp_path / "new").exists()


def test_a_split_of_ones_own_is_used_unless_it_leaks(tmp_path):
    data = screen([*LABELS, "B+A"])
    data.obs["side"] = np.where(data.obs["condition"].isin(["A+B", "E"]), "test", "train")
    with pytest.raises(BenchmarkError, match=r"leaks: 2 conditions .* 'x' / 'A\+B'"):
        made(data, tmp_path, split_column="side")
    data = data[data.obs["condition"] != "B+A"].copy()
    assert set(made(data, tmp_path, split_column="side")[2].obs["condition"]) == {"A+B", "E", "ctrl"}
    order = np.arange(data.n_obs)
    order[np.flatnonzero(data.obs["condition"] == "E")[0]] = np.flatnonzero(data.obs["condition"] == "A")[0]
    data.X = data.X[order]
    with pytest.raises(BenchmarkError, match="1 hidden row are also public under another label"):
        made(data, tmp_path, "copied", split_column="side")


def test_odd_names_stay_text_and_nothing_is_overwritten(tmp_path):
    odd = 'a"b\\ $x 🧬'
    data = screen()
    data.obs = data.obs.rename(columns={"condition": 'the "guide"'}).replace("ctrl", odd)
    made(data, tmp_path, perturbation='the "guide"', controls=[odd], title=f"<b>{odd}")
    written, starter = spec.load(tmp_path / "new"), (tmp_path / "new/starter/run.py").read_text()
    assert (written.title, written.verifier.control) == (f"<b>{odd}", odd)
    assert f"CONTROL = {odd!r}\n" in starter
    assert (tmp_path / "new/README.md").read_text().startswith(r"# \<b\>")
    with pytest.raises(BenchmarkError, match="never overwritten"):
        made(data, tmp_path)


@pytest.mark.parametrize("kind", ["cells", "rowwise"])
def test_several_covariates_make_one_group(tmp_path, kind):
    data = screen()
    data.obs["donor"] = ["d1", "d2"] * (data.n_obs // 2)
    choices = {"covariates": ["cell_line", "donor"], "min_cells": 5, "split": "transfer", "test_in": ["y"]}
    _, _, truth = made(data, tmp_path, kind=kind, **choices)
    assert set(zip(truth.obs["cell_line"], truth.obs["donor"], strict=True)) == {("y", "d1"), ("y", "d2")}
    assert truth.n_obs == {"cells": 2 * (3 * 6 + 3), "rowwise": 2 * 3}[kind]


def test_norman_becomes_a_rowwise_benchmark_that_keeps_its_values(tmp_path):
    source = reference("data/norman2019/norman2019.h5ad")
    result = make(source, tmp_path / "norman", Choices(split="combinations"))
    assert (result.kind, result.counts["hidden_conditions"], result.counts["public_rows"]) == ("rowwise", 38, 196)
    assert any("4 combinations with a part that was not measured alone" in note for note in result.choices)
    whole, truth = ad.read_h5ad(source), ad.read_h5ad(tmp_path / "norman/evaluator/test.h5ad")
    places = {frozenset(name.split("+")): place for place, name in enumerate(whole.obs["condition"])}
    rows = [places[frozenset(name.split("+"))] for name in truth.obs["condition"]]
    np.testing.assert_array_equal(truth.layers["effect"], whole.X[rows])


def test_the_factors_of_seuratdisk_keep_their_names(tmp_path):
    path = saved(screen(), tmp_path)
    with h5py.File(path, "r+") as file:
        for name in ("cell_line", "condition"):
            codes, levels = file[f"obs/{name}/codes"][()], file[f"obs/{name}/categories"][()]
            del file[f"obs/{name}"]
            file[f"obs/{name}"], file[f"obs/__categories/{name}"] = codes, levels
        file["obs"].attrs["encoding-version"] = "0.1.0"
        del file.attrs["encoding-type"], file.attrs["encoding-version"]
    make(path, tmp_path / "new", Choices(normalise=True, split="combinations"))
    obs = ad.read_h5ad(tmp_path / "new/data/train.h5ad").obs
    assert set(obs["cell_line"]) == {"x", "y"}
    assert {"ctrl", *"ABCDE"} <= set(obs["condition"])
