import json
import runpy
import tempfile
from pathlib import Path

import anndata as ad
import pytest

from shoal.authoring.checking import folder_warnings
from shoal.authoring.preparing import prepare
from tests.authoring.preparing.stand_ins import SHIPPED, official_expecting, stand_ins, unprepared
from tests.reference import reference
from verifiers.auditing import audit
from verifiers.benchmark.folder import check_entries, scan
from verifiers.benchmark.spec import load
from verifiers.confirmation.passes import on_a_fresh_budget
from verifiers.scoring import measure_controls, score

OFFICIAL, PRACTICE = SHIPPED / "perturbation-prediction", SHIPPED / "perturbation-practice"
CELLS = SHIPPED / "cells-practice"
EXAMPLES = [PRACTICE / "examples" / name for name in ("decision_tree.py", "nearest_neighbours.py", "ridge.py")]


@pytest.fixture
def checks(tmp_path, monkeypatch):
    """Run each script on a benchmark's public data, and check what it wrote."""

    def checks(folder, scripts):
        spec = load(folder)
        controls = measure_controls(spec, folder)
        monkeypatch.setenv("SHOAL_DATA", str(folder / "data"))
        for script in scripts:
            outputs, scratch = (Path(tempfile.mkdtemp(dir=tmp_path)) for _ in range(2))
            monkeypatch.setenv("SHOAL_OUTPUT", str(outputs))
            runpy.run_path(str(script), run_name="__main__")
            yield on_a_fresh_budget(spec, score(spec, folder, outputs, scratch, controls), controls).check

    return checks


@pytest.mark.parametrize("slug", [OFFICIAL.name, PRACTICE.name, CELLS.name])
def test_a_fresh_copy_is_sound_and_awaits_its_data(slug, tmp_path):
    folder = unprepared(slug, tmp_path)
    assert load(folder).slug == slug
    assert check_entries(load(folder), scan(folder)) is False


@pytest.mark.parametrize("seed", range(2))
def test_a_collapsed_model_of_the_practice_cells_has_a_good_rmse_and_fails_on_rank(seed, tmp_path, checks):
    folder = unprepared(CELLS.name, tmp_path)
    (folder / "evaluator").mkdir()
    (folder / "evaluator/seed.txt").write_text(str(seed))
    prepare(folder)
    controls = measure_controls(load(folder), folder)
    assert audit(load(folder), folder, controls).winners == []
    assert [split.withheld for split in controls.regimes] == ["", ""]
    assert (
        folder_warnings.of_criteria(load(folder), folder, controls)
        + folder_warnings.of_scoring(load(folder), folder, controls)
        == []
    )
    scripts = ("starter/run.py", "examples/one_profile.py", "examples/shared_and_own.py")
    starter, collapsed, model = results = list(checks(folder, [CELLS / script for script in scripts]))
    assert [check.verdict for check in results] == ["failed", "failed", "passed"]
    assert model.score < collapsed.score < starter.score / 2
    assert collapsed.quantities["rmse_rank_average"] == pytest.approx(14 / 30)
    assert model.quantities["rmse_rank_average"] < 0.1
    assert ([warning[:13] for warning in collapsed.warnings], model.warnings) == (["Mode collapse"], [])


@pytest.mark.parametrize("seed", range(3))
def test_the_practice_starter_and_tree_fail_and_ridge_beats_neighbours(seed, tmp_path, checks):
    folder = unprepared(PRACTICE.name, tmp_path)
    (folder / "evaluator").mkdir()
    (folder / "evaluator/seed.txt").write_text(str(seed))
    prepare(folder)
    measured = measure_controls(load(folder), folder)
    assert audit(load(folder), folder, measured).winners == []
    controls = measured.results
    to_beat = controls["mean_across_compounds"].quantities["overall"]

    starter, tree, neighbours, ridge = results = list(checks(folder, [PRACTICE / "starter/run.py", *EXAMPLES]))
    assert [check.verdict for check in results] == ["failed", "failed", "passed", "passed"]
    assert [[warning[:13] for warning in check.warnings] for check in results] == [["Mode collapse"], [], [], []]
    assert starter.score == pytest.approx(controls["mean_across_celltypes"].quantities["overall"])
    # Every copy has its own seed, so the order must hold with room to spare.
    assert max(starter.score, tree.score) + 0.04 < to_beat < neighbours.score - 0.1
    assert to_beat + 0.08 < controls["linear"].score < neighbours.score - 0.03
    assert neighbours.score + 0.08 < ridge.score


def test_the_practice_benchmark_says_it_is_simulated_and_shows_no_official_figure(tmp_path):
    folder = unprepared(PRACTICE.name, tmp_path)
    spec = load(folder)
    assert (spec.simulated, spec.references) == (True, [])
    texts = {entry.path: (folder / entry.path).read_text("utf-8") for entry in scan(folder)}
    assert all(
        "simulated" in text for text in (spec.title, spec.summary, texts["README.md"], texts["starter/README.md"])
    )
    figures = {value for result in load(OFFICIAL).references for value in result.quantities.values()} - {0, 1}
    assert [figure for figure in figures if any(str(figure) in text for text in texts.values())] == []


def test_the_examples_run_unchanged_on_real_measurements(checks):
    tree, neighbours, ridge = checks(reference("benchmarks/op3-pbmc"), EXAMPLES)
    assert [check.verdict for check in (tree, neighbours, ridge)] == ["failed", "passed", "passed"]
    assert ridge.score == pytest.approx(0.41, abs=0.01)
    assert neighbours.score < ridge.score


def test_the_official_starter_and_ridge_cope_with_more_layers_and_missing_rows(tmp_path, checks):
    source = stand_ins(tmp_path / "source")
    train = ad.read_h5ad(source / "de_train.h5ad")
    train = train[
        (train.obs["cell_type"] != "NK cells") | (train.obs["sm_name"].astype(str) > "sim-compound-005")
    ].copy()
    train.layers["AveExpr"] = train.layers["clipped_sign_log10_pval"] * 0
    train.write_h5ad(source / "de_train.h5ad", compression="gzip")
    folder = official_expecting(source, tmp_path, "http://127.0.0.1/unused/")
    prepare(folder, source=source)

    starter, ridge = checks(folder, [OFFICIAL / "starter/run.py", EXAMPLES[-1]])
    control = measure_controls(load(folder), folder).results["mean_across_compounds"]
    assert starter.score == pytest.approx(control.quantities["overall"])
    assert (ridge.verdict, ridge.warnings) == ("passed", [])


def test_the_official_criteria_and_bounds_follow_from_its_references():
    spec = load(OFFICIAL)
    methods = [result.quantities for result in spec.references if not result.control]
    controls = {result.name: result.quantities for result in spec.references if result.control}
    assert controls.keys() == set(spec.verifier.control_names())
    assert spec.prepare.expect["zeros"].items() <= controls["zeros"].items()

    for metric, bounds in spec.verifier.bounds.items():
        values = [quantities[metric] for quantities in controls.values()]
        assert sorted([bounds.worst, bounds.best]) == [min(values), max(values)]
        assert bounds.best == controls["ground_truth"][metric]

    assert [(criterion.role, criterion.describe()) for criterion in spec.criteria] == [
        ("required", "overall above the best control's"),
        ("progress", f"overall above {max(each['overall'] for each in methods)}"),
        ("progress", f"mean_rowwise_rmse below {min(each['mean_rowwise_rmse'] for each in methods)}"),
        ("progress", "overall above main's in B cells and Myeloid cells"),
    ]


def test_the_official_references_are_the_twelve_published_results():
    table = reference("data/openproblems/perturbation_prediction")
    methods = {method["method_id"]: method for method in json.loads((table / "method_info.json").read_bytes())}
    published = {}
    for row in json.loads((table / "results.json").read_bytes()):
        method = methods[row["method_id"]]
        name = method["method_id" if method["is_baseline"] else "method_name"]
        published[name] = (
            method["is_baseline"],
            method["code_url"],
            row["metric_values"] | {"overall": row["mean_score"]},
        )

    assert len(published) == 12
    assert {each.name: (each.control, each.url, each.quantities) for each in load(OFFICIAL).references} == published
