import json

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from tests.reference import reference
from tests.verifiers.tiny import GENES, HEAD, Benchmark, criterion, write_h5ad
from verifiers import scoring
from verifiers.benchmark.spec import load
from verifiers.errors import BenchmarkError
from verifiers.kinds.cells.settings import OFFERED
from verifiers.kinds.profiles.aggregating import LEFT_OUT, average
from verifiers.matching.perturbations import parts
from verifiers.readers.matrix import Block, Source

# The others have tests of their own.
OF_PROFILES = [name for name in OFFERED if name.endswith(("average", "logfc", "scaled")) and "normalised" not in name]
CELLS = f"""{HEAD}
[job]
run = "python run.py"
outputs = ["prediction.h5ad"]

[verifier]
kind = "cells"
score = "rmse_average"
better = "lower"
truth = "evaluator/truth.h5ad"
perturbation = "guide"
covariates = ["line"]
control = "NT"
quantities = {json.dumps(OF_PROFILES)}
"""
EFFECTS = dict(zip("ABC", np.random.default_rng(0).uniform(0, 1, size=(3, 5)), strict=True))
RESTING = {"one": np.array([1, 2, 3, 1, 2.0]), "two": np.array([2, 1, 1, 3, 2.0])}
TESTED = ["NT", "A+B", "A+C", "B+C"]


def cells(guides=TESTED, *, seed=1, noise=0.1, each=6):
    obs = pd.DataFrame([(line, guide) for line in RESTING for guide in guides] * each, columns=["line", "guide"])
    means = [RESTING[line] + sum(EFFECTS.get(name, 0) for name in guide.split("+")) for line, guide in obs.to_numpy()]
    return np.array(means) + np.random.default_rng(seed).normal(scale=noise, size=(len(obs), 5)), obs


def write(path, values, obs, **options):
    write_h5ad(path, values, layer="X", obs=obs.to_dict("list"), **options)


class Cells(Benchmark):
    def check(self, values, obs, **options):
        write(self.prediction, values, obs, **options)
        return self.score().check

    def train_on(self, values, obs, extra=""):
        write(self.folder / "data/train.h5ad", values, obs)
        return self.configure(f'{CELLS}train = "data/train.h5ad"\n{extra}')


@pytest.fixture
def small(tmp_path):
    benchmark = Cells(tmp_path).configure(CELLS)
    write(benchmark.key, *cells())
    return benchmark


@pytest.mark.parametrize("case", ["replicate.h5ad", "shrunk.h5ad", "swapped.h5ad"])
def test_real_cells_score_as_in_perturbench(case, tmp_path):
    folder = reference("benchmarks/cells-devel")
    expected = json.loads((folder / "cases/expected.json").read_text())["cases"][case]["quantities"]
    (tmp_path / "prediction.h5ad").write_bytes((folder / "cases" / case).read_bytes())
    spec = load(folder)
    check = scoring.score(spec, folder, tmp_path, tmp_path, scoring.measure_controls(spec, folder)).check
    assert {name: check.quantities[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    assert check.verdict == ("failed" if case == "swapped.h5ad" else "passed")
    assert set(check.groups["cell_type"]) == {"A172", "T98G", "U87MG", "k562"}
    assert ("fair only to predictions of single cells" in " ".join(check.warnings)) == (case != "replicate.h5ad")
    assert "collapse" not in " ".join(check.warnings)


def test_aggregations_and_groups_agree_with_pandas(small):
    def profiles(values, obs):
        keys = [obs["line"], obs["guide"]]
        means, scores = (pd.DataFrame(x).groupby(keys).mean() for x in (values, stats.zscore(values, ddof=1)))
        changes = np.log2(means + 0.1).sub(np.log2(means.xs("NT", level=1) + 0.1), level=0)
        return {"average": means, "logfc": changes, "scaled": scores}

    guess = cells([*TESTED, "A"], seed=2, each=7)
    check = small.check(*guess)
    for aggregation, observed in profiles(*cells()).items():
        errors = (observed - profiles(*guess)[aggregation]).drop(["NT", "A"], level=1).abs().mean(axis=1)
        assert check.quantities[f"mae_{aggregation}"] == pytest.approx(errors.mean())
        assert check.groups["line"]["two"][f"mae_{aggregation}"] == pytest.approx(errors["two"].mean())
    assert check.warnings == ["Ignored 2 extra conditions of prediction.h5ad: ('one', 'A') and ('two', 'A')."]


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("by_genes", [False, True])
def test_blocks_of_any_shape_give_the_averages_of_the_whole(store, by_genes):
    generator = np.random.default_rng(0)
    values = generator.poisson(0.5, size=(300, 7)) * 0.1
    values[:, 1], values[:, 2], values[1:, 3], values[0, 3] = 0.1, 0, 0, 9
    slots, genes = np.r_[0, generator.integers(LEFT_OUT, 3, size=299)], np.array([6, 3, 0, 1, 2])
    tiles = [(slice(0, 300), slice(g, min(g + 2, 7))) for g in range(0, 7, 2)]
    tiles = tiles if by_genes else [(slice(r, r + 50), slice(0, 7)) for r in range(0, 300, 50)]
    blocks = lambda: (Block(*tile, store(values[tile].copy())) for tile in tiles)  # noqa: E731
    found = average(Source("x", list("abcdefg"), [""] * 300, {}, (), blocks), slots, 3, genes, scaled=True)

    kept = pd.DataFrame(values[:, genes])[slots != LEFT_OUT]
    scores = ((kept - kept.mean()) / kept.std()).clip(-10, 10)
    scores[[3, 4]] = 0
    assert scores[1].max() == 10
    np.testing.assert_allclose(found.means, kept.groupby(slots[kept.index]).mean(), atol=1e-12)
    np.testing.assert_allclose(found.scaled, scores.groupby(slots[kept.index]).mean(), atol=1e-12)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_order_storage_and_the_spelling_of_combinations_do_not_matter(small, store):
    values, obs = cells(seed=2)
    clean, order = small.check(values, obs), np.random.default_rng(0).permutation(len(obs))
    obs = obs.replace({"A+B": "B + A", "A+C": "C+ctrl+A", "NT": "NT+NT"}).iloc[order]
    check = small.check(store(values[order, ::-1]), obs, genes=GENES[::-1])
    assert (check.quantities, check.warnings) == (pytest.approx(clean.quantities), [])


def test_rows_may_be_told_by_their_names(small):
    values, obs = cells(seed=2, each=1)
    named = small.check(values, pd.DataFrame(), index=obs["guide"] + "_" + obs["line"])
    assert named.quantities == small.check(values, obs).quantities


@pytest.mark.parametrize(
    ("label", "singles"),
    [("b+A", ("A", "b")), ("A+ctrl", ("A",)), ("ctrl+ctrl", ()), ("(+)-JQ1", ("(+)-JQ1",)), ("NAD+", ("NAD+",))],
)
def test_the_parts_of_a_name(label, singles):
    assert parts(label, "+") == singles


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda v, o: (v, o.replace({"A+C": "X"})), "lacks 2 of the 6 conditions. Missing: ('one', 'A+C') and"),
        (lambda v, o: (v, o.replace({"NT": "DMSO"})), "lacks control cells"),
        (lambda v, o: (v, o.drop(columns="line")), "has no column 'line'"),
        (lambda v, o: (np.where(v == v[3, 2], np.inf, v), o), "an infinite value for the gene 'IL7R'"),
        (lambda v, o: (sparse.csr_matrix(np.where(v == v[3, 2], -1e200, v)), o), "beyond ±1e+100 for the gene 'IL7R'"),
    ],
)
def test_what_cannot_be_scored_is_invalid(small, change, problem):
    check = small.check(*change(*cells(seed=2)))
    assert check.verdict == "invalid"
    assert problem in check.problems[0]


def test_controls_are_not_needed_without_logfc(small):
    small.configure(CELLS.rpartition("quantities")[0] + 'quantities = ["rmse_average"]')
    assert small.check(*cells(TESTED[1:], seed=2)).score < 0.1


def test_a_missing_value_counts_as_zero(small):
    values, obs = cells(seed=2)
    values[5, 1] = 0
    zeroed = small.check(values, obs)
    values[5, 1] = np.nan
    check = small.check(values, obs)
    assert check.quantities == zeroed.quantities
    assert check.warnings == ["prediction.h5ad has 1 missing value (NaN), counted as 0."]


@pytest.mark.parametrize(
    ("convert", "warning"),
    [
        (lambda values: values / np.log(2), "another logarithm's base"),
        (lambda values: values - values.mean(axis=0), "changes from control"),
    ],
)
def test_another_unit_is_warned_of_and_never_converted(small, convert, warning):
    values, obs = cells(seed=2)
    check = small.check(convert(values), obs)
    assert warning in " ".join(check.warnings)
    assert check.score > 0.5


def test_one_profile_for_everything_is_called_mode_collapse(small):
    values, _ = cells(["NT", "A", "A", "A"], noise=0)
    check = small.check(values, cells()[1])
    assert {check.quantities[name] for name in OF_PROFILES if "rank" in name} == {1 / 3}
    assert check.warnings[0].startswith("Mode collapse")


def test_baselines_come_from_the_training_cells_and_score_as_a_route_with_their_rows_would(small):
    results = small.train_on(*cells(["NT", "A", "B", "C"], noise=0)).controls().results
    assert [(name, result.rival) for name, result in results.items()] == [
        ("no_change", True),
        ("mean_perturbed", True),
        ("additive", True),
        ("linear", True),
        ("replicate", False),
    ]
    labels = cells(each=1)[1]
    for name, guides in {"additive": TESTED, "no_change": ["NT"] * 4}.items():
        route = small.check(cells(guides, noise=0, each=1)[0], labels)
        assert results[name].quantities == pytest.approx(route.quantities)
    assert results["no_change"].quantities["cosine_logfc"] == 0
    assert results["mean_perturbed"].quantities["rmse_rank_average"] == pytest.approx(1 / 3)
    assert results["additive"].score < results["replicate"].score < results["mean_perturbed"].score


def test_without_training_cells_no_baseline_borrows_the_keys_controls(small):
    results = small.controls().results
    assert [name for name, result in results.items() if result.rival] == ["no_change"]
    assert results["no_change"].quantities["cosine_logfc"] == 0
    assert not [name for name in results["mean_perturbed"].quantities if "logfc" in name]


@pytest.mark.parametrize(
    ("guides", "extra", "problem"),
    [
        (["NT", "A+B"], "", "holds the key's own cells of"),
        (["NT"], "", "have the same control cells"),
        (["B"], criterion('below = 1\nwhere = { line = "on" }', quantity="mse_average"), "Did you mean 'one'"),
    ],
)
def test_a_faulty_benchmark_is_refused(small, guides, extra, problem):
    values, obs = cells()
    shared = obs["guide"].isin(guides).to_numpy()
    small.train_on(*((values[shared], obs[shared]) if shared.any() else cells(guides)), extra)
    with pytest.raises(BenchmarkError, match=problem):
        small.controls()


def test_the_list_of_conditions_must_cover_the_key(small):
    (small.folder / "data/rows.csv").write_text("line,guide\none,B+A\n")
    with pytest.raises(BenchmarkError, match=r"does not list: \('one', 'A\+C'\)"):
        small.configure(CELLS + 'rows = "data/rows.csv"').controls()


def test_nothing_but_the_sealed_check_depends_on_the_sealed_cells(small):
    small.configure(CELLS + "sealed = { share = 0.3 }")
    (values, obs), guess = cells(), cells(seed=2)
    (sealed,) = load(small.folder).sealed.split(TESTED[1:])[1]
    small.check(*guess)
    before, controls = small.score(), small.controls()
    values[obs["guide"] == sealed] *= 3
    write(small.key, np.vstack([values, values[-1:]]), pd.concat([obs, obs[-1:].assign(guide=sealed)]))
    after = small.score()
    assert (after.check, after.units, small.controls().public()) == (before.check, before.units, controls.public())
    assert (before.sealed.score < 0.1 < after.sealed.score, after.check.warnings) == (True, [])
    assert small.check(guess[0], guess[1].replace({sealed: "X"})).verdict == "invalid"


def test_the_layer_prediction_outranks_x(small):
    values, obs = cells(seed=2)
    expected = small.check(values, obs).quantities
    data = anndata.read_h5ad(small.prediction)
    data.layers["prediction"], data.X = data.X.copy(), np.zeros(data.shape)
    data.write_h5ad(small.prediction)
    assert small.score().check.quantities == expected


@pytest.mark.parametrize(
    "change", [str.upper, lambda name: name.replace("A+B", "B+A"), lambda name: name.replace("+", ".")]
)
def test_joined_names_of_rows_may_be_spelled_as_labels_may(small, change):
    values, obs = cells(seed=2, each=1)
    expected = small.check(values, obs).quantities
    names = [change(f"{line}_{guide}") for line, guide in obs.to_numpy()]
    pd.DataFrame(values, index=names, columns=GENES).to_csv(small.prediction)
    assert small.score().check.quantities == pytest.approx(expected)


def test_every_quantity_calls_the_truth_better_than_a_wrong_guess(small):
    values, obs = cells()
    right, wrong = (small.check(each, obs).quantities for each in (values, values[::-1]))
    good = load(small.folder).verifier.good
    assert {name: good(name) for name in OF_PROFILES} == {
        name: "higher" if right[name] > wrong[name] else "lower" for name in OF_PROFILES
    }


def test_the_fingerprint_is_of_the_cells_and_not_of_their_order(small):
    def fingerprint(values, obs):
        small.check(values, obs)
        return small.score().fingerprint

    values, obs = cells(seed=2)
    assert fingerprint(values, obs) == fingerprint(values[::-1], obs[::-1]) != fingerprint(*cells(seed=3))
