"""A counts benchmark from a simulated screen."""

import runpy

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from shoal.authoring.making import holdout
from shoal.authoring.making.choices import Choices
from shoal.authoring.making.writing import make
from tests.authoring.making.lab import built, checked, logs, made_folder, starters
from tests.reference import reference
from verifiers import auditing, scoring, validating
from verifiers.benchmark import spec
from verifiers.errors import BenchmarkError
from verifiers.output_format import Layout

GENES = [f"GENE{number}" for number in range(60)]


def knock_downs(cells=30, genes=18, own=0.5):
    generator, names = np.random.default_rng(0), ["non-targeting"] * 6 + GENES[:genes]
    effects = generator.normal(0, 0.3, 60) + generator.normal(0, own, (len(names), 60))
    effects[:6] = 0
    counts = generator.poisson(8 * np.exp(effects.repeat(cells, axis=0)))
    obs = pd.DataFrame({"target_gene": np.repeat(names, cells)}).rename(index=str)
    return ad.AnnData(sparse.csr_matrix(counts), obs=obs, var=pd.DataFrame(index=GENES))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return made_folder(knock_downs(), tmp_path_factory.mktemp("counts"), kind="counts")


def test_the_counts_are_kept_and_each_cell_is_in_one_file(folder):
    files = [ad.read_h5ad(folder / name).X.toarray() for name in ("data/train.h5ad", "evaluator/test.h5ad")]
    assert sorted(np.vstack(files).tolist()) == sorted(knock_downs().X.toarray().tolist())


def test_the_starter_scores_and_fails_where_a_repeated_experiment_passes(folder, monkeypatch):
    guess = starters(folder, monkeypatch)
    check = checked(folder, guess)
    assert (check.verdict, check.quantities["pds_cosine"]) == ("failed", pytest.approx(0.5, abs=0.1))
    assert not check.criteria[2].met
    assert validating.validate(Layout.of(spec.load(folder)), folder, folder.parent / "outputs").result == "valid"
    again = knock_downs(cells=31)
    assert checked(folder, again[again.obs["target_gene"].isin(guess.obs["target_gene"])].copy()).verdict == "passed"


def test_the_score_is_overall_unless_an_entry_with_no_biology_wins_that(folder, tmp_path):
    assert spec.load(folder).verifier.score == "overall"
    won = made_folder(knock_downs(cells=15, genes=40, own=0.3), tmp_path, kind="counts", fraction=0.48)
    loaded = spec.load(won)
    assert loaded.verifier.score == "specific_pearson"
    assert "overall can be won with no biology: by “" in (won / "README.md").read_text()
    assert auditing.audit(loaded, won, scoring.measure_controls(loaded, won)).winners == []


def test_the_starter_follows_its_seed(folder, monkeypatch):
    def drawn(seed):
        monkeypatch.setenv("SHOAL_SEED", seed)
        return starters(folder, monkeypatch).X.toarray().tolist()

    assert drawn("1") == drawn("1") != drawn("2")


def test_the_starter_scores_on_a_holdout(folder, tmp_path, monkeypatch):
    layout = Layout.of(spec.load(folder))
    made = holdout.build(holdout.settings_of(layout), layout.outputs, folder, tmp_path, 0)
    monkeypatch.setenv("SHOAL_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("SHOAL_OUTPUT", str(tmp_path))
    runpy.run_path(str(folder / "starter/run.py"))
    controls = scoring.measure_controls(made.spec, tmp_path)
    check = scoring.score(made.spec, tmp_path, tmp_path, tmp_path, controls).check
    assert check.score == pytest.approx(controls.results["mean_perturbed"].score, abs=0.15)


def test_values_that_are_no_single_cells_counts_are_refused(tmp_path):
    with pytest.raises(BenchmarkError, match="look log-normalised already, and the kind counts needs raw counts"):
        built(logs(["control", *"ABCD"]), tmp_path, kind="counts")
    data = knock_downs()
    with pytest.raises(BenchmarkError, match="Drop --normalise"):
        built(data, tmp_path, kind="counts", normalise=True)
    data.X *= 10_000
    with pytest.raises(BenchmarkError, match="more than 1,000,000 counts"):
        built(data, tmp_path, kind="counts")


def test_a_screen_in_which_most_metrics_have_no_scale_is_too_small(tmp_path):
    screen = reference("benchmarks/vcc-h1/evaluator/observed.h5ad")
    with pytest.raises(BenchmarkError, match=r"too small to be scored as counts\. With 2 of its 5 conditions hidden"):
        make(screen, tmp_path / "new", Choices(kind="counts"))
    assert not (tmp_path / "new").exists()
