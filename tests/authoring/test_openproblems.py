import json

import pytest

from shoal.authoring.openproblems.files import read_table
from shoal.authoring.openproblems.leaderboard import analyse, on_dataset
from tests.reference import reference
from tests.verifiers.analyses.tables import RESULTS, row, write_table
from verifiers.errors import Unreadable


def scores(folder):
    return {standing.method: standing.score for standing in analyse(read_table(folder)).methods}


@pytest.mark.parametrize("task", ["perturbation_prediction", "label_projection"])
def test_current_tables_give_their_published_scores(task):
    folder = reference(f"data/openproblems/{task}")
    table, rows = read_table(folder), json.loads((folder / "results.json").read_text())
    assert analyse(table).notices == []
    for dataset in table.datasets:
        published = {row["method_id"]: row["mean_score"] for row in rows if row["dataset_id"] == dataset}
        recomputed = {each.method: each.score for each in analyse(on_dataset(table, dataset)).methods}
        assert recomputed == pytest.approx(published, abs=0.001)
    for method, score in scores(folder).items():
        total = sum(row["mean_score"] for row in rows if row["method_id"] == method and row["dataset_id"])
        assert score == pytest.approx(total / len(table.datasets), abs=0.001)


def test_an_older_table_is_said_to_be_unclipped():
    (notice,) = analyse(read_table(reference("data/openproblems/denoising"))).notices
    assert "This older table was published unclipped" in notice


def test_values_are_clipped_and_what_is_missing_counts_as_zero(tmp_path):
    results = [*RESULTS, row("best", 1, 0, "two"), row("worst", 1, 2, "two"), row("model", 9, 9, None)]
    results += [row("other", 7, "NA"), row("other", 1, 5, "two")]
    analysis = analyse(read_table(write_table(tmp_path, results)))
    assert [(each.method, each.score) for each in analysis.methods] == [
        ("best", 0.75),
        ("model", 0.3125),
        ("other", 0.25),
        ("worst", 0),
    ]
    assert "no range for 'fit' on 'two'" in analysis.notices[0]


def test_the_tasks_datasets_are_those_that_it_lists(tmp_path):
    write_table(tmp_path, [*RESULTS, row("model", 1, 0, "unlisted")])
    (tmp_path / "dataset_info.json").write_text('[{"dataset_id": "one"}, {"dataset_id": "two"}]')
    assert scores(tmp_path)["model"] == 0.3125
    assert "'unlisted'" in analyse(read_table(tmp_path)).notices[0]


def test_clipping_is_not_blamed_for_another_difference(tmp_path):
    write_table(tmp_path, [*RESULTS[:2], RESULTS[2] | {"mean_score": 0.9}])
    assert "does not explain" in analyse(read_table(tmp_path)).notices[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("missing", [None, "NA", "NaN", float("nan")])
def test_oddly_saved_json_gives_the_same_scores(tmp_path, encoding, missing):
    rows = [row("other", missing, missing) | {"note": "é"}, row("model", "0.5", 0.5), *RESULTS[:2]]
    path = write_table(tmp_path / "data") / "results.json"
    path.write_text(json.dumps(rows, indent=1, ensure_ascii=False), encoding=encoding, newline="\r\n")
    assert scores(tmp_path) == {"best": 1, "model": 0.625, "other": 0, "worst": 0}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("results", json.dumps(RESULTS)[:-9], "results.json is not valid JSON"),
        ("results", "[" * 100_000, "not valid JSON"),
        ("results", {"results": RESULTS}, "must be a list of objects"),
        ("results", [row("model", 1, 1, None)], "no entry with a dataset_id"),
        ("results", [*RESULTS, RESULTS[2]], "'model on one' more than once"),
        ("results", [row("stranger", 1, 1)], "'stranger', which method_info.json does not list"),
        ("results", [row("model", "0,5", 1)], 'entry 1: metric_values.fit cannot be "0,5"'),
        ("results", [row("model", True, 1)], "cannot be true"),
        ("results", [row("model", float("inf"), 1)], "cannot be Infinity"),
        ("metric_info", '[{"metric_id": "fit", "maximize": true, "maximize": false}]', "'maximize' more than once"),
        ("metric_info", [{"metric_id": "fit"}], "entry 1: maximize is missing"),
        ("metric_info", [], "has no entry"),
        ("method_info", [{"method_id": each["method_id"], "is_baseline": False} for each in RESULTS], "is_baseline"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_table_is_refused_with_the_cause(tmp_path, name, content, cause):
    (write_table(tmp_path) / f"{name}.json").write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(Unreadable, match=cause):
        read_table(tmp_path)
