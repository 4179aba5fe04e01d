import json

from typer.testing import CliRunner

from shoal.cli.commands import app
from tests.verifiers.analyses.tables import RESULTS, ROWWISE_RESULTS, write_table
from tests.verifiers.tiny import ROWWISE


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_analyse_shows_the_published_figure_beside_the_recomputed_one(tmp_path):
    write_table(tmp_path, [*RESULTS[:2], RESULTS[2] | {"mean_score": 0.6251}])
    assert "model   0.6250      0.6251" in invoke("analyse", "openproblems", tmp_path).stdout
    methods = json.loads(invoke("analyse", "openproblems", tmp_path, "--json").stdout)["methods"]
    assert [(each["method"], each["score"]) for each in methods[:2]] == [("best", 1), ("model", 0.625)]


def test_a_folder_that_is_no_table_gets_one_json_error(tmp_path):
    result = invoke("analyse", "openproblems", tmp_path, "--json")
    assert result.exit_code == 4
    assert "has no results.json" in json.loads(result.stdout)["detail"]


def test_import_says_when_its_references_are_comparable(tmp_path):
    (tmp_path / "benchmark.toml").write_text(ROWWISE)
    table = write_table(tmp_path / "table", ROWWISE_RESULTS)
    said = invoke("benchmark", "import", "openproblems", table, "--to", tmp_path).stdout
    assert "3 added" in said
    assert "comparable only if the benchmark has the same data" in said
