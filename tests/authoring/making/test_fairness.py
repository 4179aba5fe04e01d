"""In a new benchmark, nothing is earned without a prediction."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from shoal.authoring.making import holdout
from shoal.authoring.making.choices import Undecided
from tests.authoring.making.lab import built, checked, logs, made_folder, starters
from verifiers.benchmark import spec
from verifiers.errors import BenchmarkError
from verifiers.output_format import Layout
from verifiers.validating import validate

SYMBOLS = [f"ZNF{number}" for number in range(1, 41)]
IDS = [f"ENSG{number:011}" for number in range(1, 41)]
DRUGS = ["control", *(f"drug{number}" for number in range(12))]


def knocked_down(form, genes=SYMBOLS):
    """A screen of 20 genes, and the places of each label's targets."""
    aims = {}
    for place in range(20):
        label = form.format(a=SYMBOLS[place], b=SYMBOLS[place ^ 1], id=IDS[place], low=SYMBOLS[place].title(), n=place)
        aims[label] = [place, place ^ 1] if "{b}" in form else [place]
    data = logs(["control", *aims], genes)
    for label, places in aims.items():
        data.X[np.ix_(data.obs["condition"] == label, places)] *= 0.1
    return data, {label.removesuffix("+ctrl"): places for label, places in aims.items()}


def assert_a_name_earns_nothing(folder, aims, monkeypatch):
    guess = starters(folder, monkeypatch)
    before = checked(folder, guess)
    for row, label in enumerate(guess.obs["condition"]):
        guess.layers.get("prediction", guess.X)[row, aims[label]] -= 1.5
    after = checked(folder, guess)
    assert (after, after.verdict) == (before, "failed")
    assert "extra gene" not in " ".join(after.warnings)


@pytest.mark.parametrize("kind", ["cells", "rowwise"])
@pytest.mark.parametrize("form", ["{a}", "{a}+{b}"])
def test_knowing_the_targets_name_earns_nothing(tmp_path, monkeypatch, kind, form):
    data, aims = knocked_down(form)
    assert_a_name_earns_nothing(made_folder(data, tmp_path, kind=kind), aims, monkeypatch)


@pytest.mark.parametrize(
    "form",
    [
        *("{a}_{b}", "{a}_g1", "{a}+ctrl", "sg{a}", "{a}g2", "{low}", "lib_{a}_pDS{n}", "{a} KO", "{a}_g1+{b}_g2"),
        *("{a}KO", "{a}oe_g1", "Δ{a}", "{a}i", "CRISPRa{a}", "{a}{b}"),
    ],
)
def test_a_target_is_found_in_any_form_of_label(tmp_path, form):
    data, aims = knocked_down(form)
    expected = {(label, SYMBOLS[place]) for label, places in aims.items() for place in places}
    found = set(built(data, tmp_path).targets.itertuples(index=False, name=None))
    assert (found <= expected, {gene for _, gene in found}) == (True, set(SYMBOLS[:20]))


@pytest.mark.parametrize("kind", ["cells", "rowwise"])
def test_names_that_differ_in_case_alone_are_scored_apart(tmp_path, kind):
    data = logs(["control", "Dl", "dl", "nan", "eve", "w"], ["Dl", "dl", "nan", "NA", "Ten", "ten", *"abcdef"])
    data.obs["side"] = np.where(data.obs["condition"].isin(["Dl", "dl", "nan"]), "test", "train")
    folder = made_folder(data, tmp_path, kind=kind, split=None, split_column="side")
    key = ad.read_h5ad(folder / "evaluator/test.h5ad")
    key = ad.AnnData(key.layers.get("effect", key.X), obs=key.obs, var=key.var)[::-1, ::-1].copy()
    error = "rmse_average" if kind == "cells" else "mean_rowwise_rmse"
    assert checked(folder, key).quantities[error] == pytest.approx(0)
    key.obs["condition"] = key.obs["condition"].astype(str).replace({"Dl": "dl", "dl": "Dl"})
    key.obs_names = [f"row{number}" for number in range(key.n_obs)]
    assert checked(folder, key).quantities[error] > 0.1
    assert checked(folder, key[key.obs["condition"] != "dl"].copy()).verdict == "invalid"


@pytest.mark.parametrize(
    ("form", "genes", "var", "column"),
    [
        ("{a}", IDS, SYMBOLS, None),
        ("{id}", SYMBOLS, [f"{each}.7" for each in IDS], None),
        ("{a}", [f"{a}_{b}" for a, b in zip(IDS, SYMBOLS, strict=True)], None, None),
        ("{a}", IDS, None, IDS),
        ("guide{n}", SYMBOLS, None, SYMBOLS),
    ],
)
def test_a_target_is_found_under_another_of_its_names(tmp_path, monkeypatch, form, genes, var, column):
    data, aims = knocked_down(form, genes)
    if var:
        data.var["other"] = var
    if column:
        data.obs["gene_id"] = np.repeat(["none", *column[:20]], 10)
    assert_a_name_earns_nothing(made_folder(data, tmp_path), aims, monkeypatch)


def test_symbols_against_ids_need_a_table(tmp_path, monkeypatch):
    data, aims = knocked_down("{a}_g1", IDS)
    with pytest.raises(Undecided, match="--targets with a table"):
        built(data, tmp_path)
    assert built(data, tmp_path, no_targets=True).targets.empty
    table = tmp_path / "aims.csv"
    pd.DataFrame({"perturbation": IDS, "gene": SYMBOLS}).to_csv(table)
    with pytest.raises(BenchmarkError, match="pairs none of the perturbations"):
        built(data, tmp_path, targets=table)
    pd.DataFrame({"Perturbation": SYMBOLS, "Gene": IDS}).to_csv(table, sep=";")
    assert "lacks these targets' perturbations or genes: 'ZNF21'" in " ".join(
        built(data, tmp_path, targets=table).notes
    )
    assert_a_name_earns_nothing(made_folder(data, tmp_path, targets=table), aims, monkeypatch)


def test_each_case_and_each_repeat_of_a_gene_is_its_own_target(tmp_path):
    data = logs(["control", "Dl", "dl", "eve", "w"], ["Dl", "dl", "eve", "eve", *"abcdef"])
    assert built(data, tmp_path).targets.to_numpy().tolist() == [
        ["Dl", "Dl"],
        ["dl", "dl"],
        ["eve", "eve"],
        ["eve", "eve-1"],
    ]


def test_a_holdout_leaves_out_its_own_targets_and_needs_no_controls(tmp_path, monkeypatch):
    data, aims = knocked_down("{a}")
    folder = made_folder(data, tmp_path)
    layout, small = Layout.of(spec.load(folder)), tmp_path / "small"
    made = holdout.build(holdout.settings_of(layout), layout.outputs, folder, small, seed=0)
    (small / "benchmark.toml").write_text((folder / "benchmark.toml").read_text().replace("test.h5ad", "holdout.h5ad"))
    (small / "starter").symlink_to(folder / "starter")
    assert (made.spec.verifier.targets, made.spec.verifier.origin) == ("data/targets.csv", "train")
    assert_a_name_earns_nothing(small, aims, monkeypatch)


@pytest.fixture
def drugs(tmp_path):
    """A folder with every aggregation, and a good prediction."""
    folder = made_folder(logs(DRUGS, cells=20, cell_line=["x", "y"]), tmp_path)
    toml = folder / "benchmark.toml"
    toml.write_text(toml.read_text().replace("quantities = [", 'quantities = ["rmse_scaled", '))
    good = ad.read_h5ad(folder / "evaluator/test.h5ad")
    good.X += np.random.default_rng(1).uniform(0, 0.05, good.shape).astype(np.float32)
    return folder, good


def test_an_entrants_control_cells_move_nothing(drugs):
    folder, good = drugs
    expected, is_control = checked(folder, good), (good.obs["condition"] == "control").to_numpy()
    assert checked(folder, good[~is_control].copy()) == expected
    for values in (good.X[is_control] * 3, 0, 500, np.nan):
        good.X[is_control] = values
        assert checked(folder, good) == expected


def test_changes_are_measured_from_the_public_controls_and_the_keys_from_its_own(drugs):
    folder, good = drugs

    def means(data):
        return data.to_df().astype(float).groupby([data.obs[name].astype(str) for name in data.obs]).mean()

    def changes(of, against):
        return np.log2(of.drop("control", level=1) + 0.1).sub(np.log2(against.xs("control", level=1) + 0.1), level=0)

    train, key = (means(ad.read_h5ad(folder / path)) for path in ("data/train.h5ad", "evaluator/test.h5ad"))
    ours, theirs = changes(means(good), train), changes(key, key)
    cosines = (ours * theirs).sum(axis=1) / np.sqrt((ours**2).sum(axis=1) * (theirs**2).sum(axis=1))
    assert checked(folder, good).quantities["cosine_logfc"] == pytest.approx(cosines.mean())
    good.X = train.loc[[(line, "control") for line in good.obs["cell_line"]]].to_numpy(dtype=np.float32)
    assert checked(folder, good).quantities["cosine_logfc"] == 0


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(
    ("convert", "what"), [(lambda x: np.expm1(x).round(), "whole numbers"), (np.expm1, "far above")]
)
def test_a_few_cells_with_no_logarithm_are_invalid_and_named(drugs, store, convert, what):
    folder, good = drugs
    line, name = good.obs.iloc[-1]
    good.X[[-1, -3]] = convert(good.X[[-1, -3]])
    good.X = store(good.X)
    (problem,) = checked(folder, good).problems
    assert (what in problem, f"in 2 rows, of ({line!r}, {name!r})" in problem) == (True, True)
    assert validate(Layout.of(spec.load(folder)), folder, folder.parent / "outputs").problems == [problem]


def test_controls_in_counts_are_invalid_where_they_are_the_origin(drugs):
    folder, good = drugs
    (folder / "benchmark.toml").write_text((folder / "benchmark.toml").read_text().replace('origin = "train"', ""))
    is_control = (good.obs["condition"] == "control").to_numpy()
    good.X[is_control] = np.expm1(good.X[is_control]).round()
    assert "like raw counts, in 10 rows, of ('x', 'control') and ('y', 'control')" in checked(folder, good).problems[0]


@pytest.mark.parametrize("kind", ["cells", "rowwise"])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_baseline_does_not_beat_itself_however_it_is_saved(tmp_path, monkeypatch, kind, seed):
    data = logs(DRUGS)
    data.X[10:] += np.linspace(0, 1, 30, dtype=np.float32)
    folder = made_folder(data, tmp_path, kind=kind, seed=seed)
    guess = starters(folder, monkeypatch)
    values = guess.layers.get("prediction", guess.X)
    for rounded in (values.astype(np.float32), values.round(4), values * (1 + 1e-7), values * (1 - 1e-7)):
        # Rounding that makes two genes equal gives other ranks, and so is another prediction.
        if len(np.unique(rounded[0])) < len(np.unique(values[0])):
            continue
        values[:] = rounded
        assert checked(folder, guess).criteria[0].met is False


@pytest.mark.parametrize("kind", ["cells", "rowwise"])
@pytest.mark.parametrize("test_in", [["t0", "t1"], ["t3"], []])
def test_one_stimulus_is_hidden_in_whole_cell_types(tmp_path, monkeypatch, kind, test_in):
    data = logs(["control", "stim"] * 7, cell_type=np.repeat([f"t{number}" for number in range(7)], 20))
    folder = made_folder(data, tmp_path, kind=kind, split="transfer", test_in=test_in)
    hidden = set(pd.read_csv(folder / "data/rows.csv")["cell_type"])
    assert hidden == set(test_in) if test_in else len(hidden) == 2
    assert hidden.isdisjoint(ad.read_h5ad(folder / "data/train.h5ad").obs.query("condition == 'stim'")["cell_type"])
    check = checked(folder, starters(folder, monkeypatch))
    assert (check.verdict, check.interval) == ("failed", None)
    layout = Layout.of(spec.load(folder))
    assert (
        len(holdout.build(holdout.settings_of(layout), layout.outputs, folder, tmp_path / "small", seed=0).conditions)
        == 2
    )
