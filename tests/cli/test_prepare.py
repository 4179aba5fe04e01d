import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from shoal.cli.author.prepare import prepare
from tests.authoring.preparing.file_server import serving
from tests.authoring.preparing.stand_ins import FILES, contents, official_expecting, stand_ins, unprepared


def run(*arguments):
    app = typer.Typer()
    app.command()(prepare)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture
def practice(tmp_path):
    return unprepared("perturbation-practice", tmp_path)


def test_it_lists_what_it_wrote_and_then_has_nothing_to_do(practice):
    first, second = run(practice), run(practice)
    assert (first.exit_code, second.exit_code) == (0, 0)
    written = [f"Wrote {name}" for name in ["evaluator/seed.txt", *FILES]]
    assert first.stdout.splitlines() == [*written, f"{practice} is ready to publish."]
    assert second.output == f"{practice} is already prepared.\n"


def test_a_download_shows_a_bar_for_each_file_beside_the_result(tmp_path):
    source = stand_ins(tmp_path / "source")
    with serving(contents(source)) as server:
        result = run(official_expecting(source, tmp_path, server.url + "unused/"), "--from", server.url)
    assert result.exit_code == 0
    assert [line.split()[0] for line in result.stderr.splitlines()] == ["de_train.h5ad", "id_map.csv", "de_test.h5ad"]
    assert result.stdout.startswith("Wrote data/de_train.h5ad\n")


def test_other_files_are_not_taken_for_the_official_ones(tmp_path):
    result = run(unprepared("perturbation-prediction", tmp_path), "--from", stand_ins(tmp_path / "source"))
    assert (result.exit_code, result.stdout) == (4, "")
    assert "expected 0.9179." in result.stderr
    assert "expected 0.6351." in result.stderr


def test_generated_data_takes_no_source(practice, tmp_path):
    result = run(practice, "--from", tmp_path)
    assert result.exit_code == 4
    assert "is generated, not downloaded. Leave out --from." in result.stderr


def test_a_benchmark_without_a_prepare_table_says_so(practice):
    path = practice / "benchmark.toml"
    path.write_text(path.read_text().replace('[prepare]\nkind = "simulate"\ngenerator = "perturbation"\n', ""))
    result = run(practice)
    assert result.exit_code == 4
    assert "has no [prepare] table" in result.stderr


def test_a_folder_that_is_no_benchmark_says_so(tmp_path):
    result = run(tmp_path)
    assert result.exit_code == 4
    assert "has no benchmark.toml" in result.stderr


def test_loading_the_command_imports_no_science():
    code = "import sys, shoal.cli.author.prepare; print(*{'numpy', 'django', 'verifiers'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
