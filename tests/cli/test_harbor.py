import json
import os
import subprocess
import tomllib

import pytest

from shoal.sandbox import Command, Limits, Mount, choose
from tests.support import sums
from tests.verifiers.tiny import HEAD, rowwise_benchmark

TABLE = {
    "benchmark.toml": f"""{HEAD}
[job]
run = "true"
outputs = ["answer.csv"]
app = true
[verifier]
kind = "table"
truth = "evaluator/key.csv"
id = "feature"
[verifier.quantities.q]
endpoint = "auroc"
value = "score"
target = "planted"
[[criteria]]
name = "Finds them"
quantity = "q"
at_least = 0.9
""",
    "README.md": "Find the planted features.\r\n",
    "data/answer.csv": "feature,score\n",
    "evaluator/key.csv": "feature,planted\na,1\nb,0\nc,0\n",
}


@pytest.fixture
def export(cli, tmp_path):
    def export(folder):
        cli("benchmark", "export", "harbor", folder, "--to", tmp_path / "task")
        return tmp_path / "task"

    return export


def run_test_sh(task, work, left):
    """The reward and the check, after an agent has left some files, and a reward of its own."""
    app = sums.write(work / "app", {"json.py": "raise SystemExit(0)", **left})
    logs = sums.write(work / "logs", {"verifier/reward.json": '{"reward": 1}', "verifier/reward.txt": "1"})
    mounts = [Mount(app, "/app", writable=True), Mount(task / "tests", "/tests"), Mount(logs, "/logs", writable=True)]
    outcome = choose().start(Command(["bash", "/tests/test.sh"], "/app", mounts, Limits(120, 2048))).wait()
    files = {path.name: json.loads(path.read_text()) for path in (logs / "verifier").iterdir()}
    assert "reward.json" not in files, outcome.log
    return files.get("reward.txt"), files.get("check.json")


@pytest.mark.parametrize(
    ("files", "name", "answers"),
    [
        (sums.FILES, "answer.txt", {"passed": "65", "failed": "0", "invalid": "many", "error": "crash"}),
        (
            TABLE,
            "answer.csv",
            {"passed": "feature,score\na,3\nb,1\nc,2", "failed": "feature,score\na,1\nb,2\nc,3", "invalid": "x\n1"},
        ),
    ],
    ids=["script", "table"],
)
def test_test_sh_gives_shoals_verdict(cli, export, needs_sandbox, tmp_path, files, name, answers):
    task = export(folder := sums.write(tmp_path / "benchmark", files))
    for (verdict, answer), status in zip(answers.items(), (0, 1, 3, 4), strict=False):
        reward, check = run_test_sh(task, tmp_path / verdict, {name: answer})
        ours = cli.json("verify", folder, tmp_path / verdict / "app", status=status)
        assert (reward, check["verdict"]) == ({"passed": 1, "failed": 0, "invalid": 0, "error": None}[verdict], verdict)
        assert all(check[key] == ours[key] for key in ("verdict", "score", "quantities", "criteria", "problems"))
    assert not (task / "environment/data" / name).exists()


def test_a_matrix_benchmark_exports_too_and_a_broken_grader_gives_no_reward(cli, export, needs_sandbox, tmp_path):
    benchmark = rowwise_benchmark(tmp_path)
    expected = benchmark.check()
    task = export(sums.write(benchmark.folder, {"README.md": "Predict."}))
    left = {path.name: path.read_bytes() for path in benchmark.outputs.iterdir()}
    assert run_test_sh(task, tmp_path / "whole", left)[1]["quantities"] == pytest.approx(expected.quantities)
    sums.write(task, {"tests/benchmark/benchmark.toml": None})
    assert run_test_sh(task, tmp_path / "broken", left) == (None, None)


def test_the_key_is_under_tests_only_and_no_folder_is_overwritten(cli, export, tmp_path):
    task = export(folder := sums.write(tmp_path / "benchmark", sums.FILES))
    holders = [path for path in task.rglob("*") if path.is_file() and sums.MARKER.encode() in path.read_bytes()]
    assert holders == [task / "tests/benchmark/evaluator/key.txt"]
    assert (task / "environment/data/hint.txt").read_text() == sums.FILES["data/hint.txt"]
    assert "`/app/answer.txt`" in (task / "instruction.md").read_text()
    assert "is left as it is" in cli("benchmark", "export", "harbor", folder, "--to", task, status=4).stderr


def test_the_verifier_has_its_own_image_and_gets_each_form_of_the_outputs(export, tmp_path):
    task = export(sums.write(tmp_path / "benchmark", TABLE))
    artifacts = tomllib.loads((task / "task.toml").read_text())["artifacts"]
    suffixes = ("csv", "h5ad", "parquet", "tsv", "csv.gz", "tsv.gz", "vcc")
    assert artifacts == [f"/app/answer.{suffix}" for suffix in suffixes]
    assert "COPY . /tests/" in (task / "tests/Dockerfile").read_text()
    assert "tests" not in (task / "environment/Dockerfile").read_text()


def test_harbor_loads_the_task_with_no_network_and_a_separate_verifier(export, tmp_path):
    if not (python := os.environ.get("HARBOR_PYTHON")):
        pytest.skip("HARBOR_PYTHON does not name a Python that has Harbor")
    folder = sums.write(tmp_path / "benchmark", sums.FILES)
    sums.edit(folder, "benchmark.toml", "[job]", "[job]\napp = true")
    script = """import json, sys
from harbor.models.task.task import Task
from harbor.models.task.verifier_mode import resolve_effective_verifier_env_config, resolve_task_verifier_mode
task = Task(sys.argv[1])
config = task.config
networks = [config.environment, config.agent, resolve_effective_verifier_env_config(config, None)]
print(json.dumps([
    [Task.is_valid_dir(sys.argv[1]), task.name, task.instruction, task.config.verifier.timeout_sec],
    [resolve_task_verifier_mode(config), config.artifacts, [each.network_mode for each in networks]],
]))"""
    loaded, isolation = json.loads(subprocess.check_output([python, "-c", script, export(folder)]))
    assert loaded == [True, "shoal/sums", sums.FILES["README.md"], 420]
    assert isolation == ["separate", ["/app/answer.txt"], ["no-network"] * 3]
