import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from shoal.cli.verify import print_check, verify
from tests.verifiers.tiny import GUESS, ROWWISE, criterion, rowwise_benchmark, script_benchmark, write_h5ad
from tests.verifiers.wide import Race
from verifiers.benchmark.digests import verifier_digest
from verifiers.benchmark.folder import scan
from verifiers.benchmark.spec import load
from verifiers.process import harbor
from verifiers.results.compare import caveat


@pytest.fixture
def tiny(tmp_path):
    return rowwise_benchmark(tmp_path, criterion('above = "controls"'))


def invoke(*arguments):
    app = typer.Typer()
    app.command()(verify)
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def checked(folder, outputs):
    result = invoke(folder, outputs, "--json")
    return result.exit_code, json.loads(result.stdout)


@pytest.mark.parametrize(
    ("values", "status", "verdict"), [(GUESS, 0, "passed"), (-GUESS, 1, "failed"), (GUESS[1:], 3, "invalid")]
)
def test_a_folder_or_one_file_of_any_name_gets_the_servers_check(tiny, values, status, verdict):
    digest = verifier_digest(load(tiny.folder), scan(tiny.folder))
    expected = tiny.check(values).model_dump(mode="json") | {"verifier": {"version": None, "digest": digest}}
    assert expected["verdict"] == verdict
    if verdict != "invalid":
        expected["caveat"] = caveat(None)
    assert checked(tiny.folder, tiny.outputs) == (status, expected)
    assert checked(tiny.folder, write_h5ad(tiny.root / "my try.bin", values)) == (status, expected)


def test_relative_paths_reach_a_scorer(tmp_path, monkeypatch):
    script_benchmark(tmp_path, """grep -q 42 {outputs}/answer.txt && test -d {data} && echo '{"passes": true}'""")
    monkeypatch.chdir(tmp_path)
    assert checked("benchmark", "outputs")[0] == 0


def test_a_missing_file_or_a_link_is_invalid(tiny):
    assert checked(tiny.folder, tiny.prediction)[1]["problems"] == [f"{tiny.prediction} is missing."]
    tiny.prediction.symlink_to(tiny.key)
    status, check = checked(tiny.folder, tiny.prediction)
    assert (status, "is a symbolic link" in check["problems"][0]) == (3, True)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("scor = 1", "Unknown key 'scor'"),
        ("", "names evaluator/truth.h5ad, which the folder does not have"),
        ('[prepare]\nkind = "simulate"\ngenerator = "perturbation"', "shoal benchmark prepare"),
    ],
)
def test_a_broken_folder_is_an_error_check(tiny, extra, message):
    tiny.configure(ROWWISE + extra).key.unlink()
    status, check = checked(tiny.folder, tiny.outputs)
    assert (status, check["verdict"], check["score"]) == (4, "error", None)
    assert message in check["problems"][0]


def test_a_crashed_scorers_output_goes_to_standard_error(tmp_path):
    benchmark = script_benchmark(tmp_path, "echo Boom >&2")
    result = invoke(benchmark.folder, benchmark.outputs, "--json")
    assert (result.exit_code, json.loads(result.stdout)["verdict"]) == (4, "error")
    assert "Boom" in result.stderr


def test_a_person_sees_the_verdict_the_criteria_and_the_groups(tiny):
    score = tiny.check().score
    lines = [" ".join(line.split()) for line in invoke(tiny.folder, tiny.outputs).stdout.splitlines()]
    assert lines[0] == f"Passed, score {score:.4g}"
    assert lines[1] == caveat(None)
    assert lines[4].startswith(f"Good required {score:.4g} above 0.")
    assert lines[6] == "Quantity Value Rescaled B cells Myeloid cells"


def test_a_check_from_the_api_cannot_drive_the_terminal(capsys):
    versus = {"verdict": "tie", "delta": 0.01, "low": -0.02, "high": 0.03}
    print_check({"verdict": "failed", "score": 0, "warnings": ["\x1b[2J"], "versus_main": versus})
    assert capsys.readouterr().out == (
        "Failed, score 0\nWarning: \\x1b[2J\n\nAgainst main: tie, +0.01 (95 % interval -0.02 to +0.03)\n"
    )


def test_importing_the_command_imports_no_numpy():
    code = "import sys, shoal.cli.verify; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_pass_must_hold_on_the_sealed_part_of_which_nothing_else_is_printed(tmp_path):
    race = Race(tmp_path).build(extra=criterion('above = "controls"'))
    race.scored(race.truth)
    status, honest = checked(race.folder, race.outputs)
    assert (status, honest["pass_confirmed"]) == (0, True)
    assert "The pass holds on the sealed part." in invoke(race.folder, race.outputs).stdout
    race.scored(race.truth * race.is_open)
    refusal = {"name": "Holds on the sealed part", "role": "required", "value": None, "met": False, "bound": ""}
    changed = {"verdict": "failed", "pass_confirmed": False, "criteria": [*honest["criteria"], refusal]}
    assert checked(race.folder, race.outputs) == (1, honest | changed)
    assert harbor.grade(race.folder, race.outputs).check.verdict == "failed"
