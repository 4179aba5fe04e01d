import json
import subprocess
import sys

import pytest

from shoal.authoring.mmp_bench.known import TASKS
from tests.support import stand_ins
from tests.support.stand_ins import FILE, FOLDERS, GOOD, KEY, POOR, PRINTS, TO_OUTPUT, TRUTH, VARIABLES, task
from tests.support.sums import MARKER, write
from verifiers import scoring
from verifiers.benchmark.spec import load
from verifiers.results.check import Controls

IMPORT = ("benchmark", "import", "mmp-bench")


def verdicts(folder, work):
    """For a good answer, a poor one, and one on which the scorer crashes."""
    spec, found = load(folder), []
    for number, answer in enumerate([GOOD, POOR, "gene,call\n"]):
        outputs = write(work / f"outputs{number}", dict.fromkeys(spec.job.outputs, answer))
        found.append(scoring.score(spec, folder, outputs, work / f"scratch{number}", Controls()).check.verdict)
    return found


@pytest.mark.parametrize(
    ("name", "shape", "by_hand"),
    [
        ("tegtmeyer25-22q11", {"scorer": "EP/score.py", "answer": "effect.csv"}, "$P $E/EP/score.py sub/effect.csv"),
        (
            "j1mm-crossmodal",
            {"inputs": FOLDERS, "output": TO_OUTPUT, "scorer": "score_submission.py"},
            "$P $E/score_submission.py --workspace $E/../data --submission sub --output score.json; cat score.json",
        ),
        (
            "lazar24-proxbias",
            {"inputs": VARIABLES, "output": "(app / 'score.json').write_text(json.dumps(result))"},
            "VERIFIER_TESTS=$E VERIFIER_APP=sub $P $E/score.py; cat sub/score.json",
        ),
    ],
)
def test_each_convention_gets_the_verdict_of_its_scorer_run_by_hand(cli, empty_site, tmp_path, name, shape, by_hand):
    source, site, answer = task(tmp_path / name, **shape), empty_site, shape.get("answer", "calls.csv")
    cli(*IMPORT, source, "--to", tmp_path / "out", "--quantity", "right")
    site.publish(tmp_path / "out")
    for branch, content in [("good", GOOD), ("poor", POOR)]:
        write(tmp_path / "sub", {answer: content})
        variables = {"P": sys.executable, "E": str(source / "evaluator"), "PATH": "/usr/bin:/bin"}
        printed = subprocess.check_output(["sh", "-c", by_hand], cwd=tmp_path, env=variables, text=True)
        expected = json.loads(printed[printed.index("{") :])
        script = "import os\nos.chdir(os.environ['SHOAL_APP'])\nopen('raw/wells.csv')\n"
        script += f"open({answer!r}, 'w').write({content!r})"
        site.checked(branch, {"run.py": script})
        check = site.visitor.route(branch)["check"]
        assert (check["verdict"] == "passed") == expected["final_pass"] == (branch == "good")
        assert check["quantities"] == {"right": expected["right"]}
    assert MARKER not in site.visitor.page("")


def test_the_whole_release_imports_unchanged_and_one_failure_stops_no_other(cli, tmp_path):
    for name, known in TASKS.items():
        inputs = {"lazar24-proxbias": VARIABLES, "lacoste24-mislocalisation": TRUTH}.get(name, FILE)
        inputs, output = (FOLDERS, TO_OUTPUT) if "--workspace" in known.arguments else (inputs, PRINTS)
        task(tmp_path / "release/tasks" / name, inputs, output, known.scorer, known.output or "calls.csv")
    write(tmp_path / "release/tasks/broken", {"task.md": "No more than this."})
    done = cli.json(*IMPORT, tmp_path / "release", "--to", tmp_path / "out", status=4)
    assert [each["slug"] for each in done["imported"]] == sorted(TASKS)
    assert "has no data/ or evaluator/" in done["failed"][0]["detail"]
    specs = [load(tmp_path / "out" / name) for name in TASKS]
    assert sum("semi-synthetic" in spec.notices for spec in specs) == 8
    assert all(spec.licence and spec.job.app and not spec.verifier.quantities for spec in specs)
    source, made = (tmp_path / top / "lacoste24-mislocalisation" for top in ("release/tasks", "out"))
    for old, new in [("task.md", "README.md"), ("CARD.md",) * 2, ("evaluator/score.py",) * 2]:
        assert (made / new).read_bytes() == (source / old).read_bytes()
    assert (made / "data/raw/wells.csv").samefile(source / "data/raw/wells.csv")
    assert verdicts(made, tmp_path) == ["passed", "failed", "error"]

    write(made, {"README.md": "Edited"})
    assert "is left as it is" in cli(*IMPORT, source, "--to", made, status=4).stderr
    assert (made / "README.md").read_text() == "Edited" != (source / "task.md").read_text()


STALE = {"evaluator/score.json": '{"final_pass": true}'}
POSITIONAL = (
    KEY
    + "p = argparse.ArgumentParser(); p.add_argument('path'); p.add_argument('--seed'); answer = p.parse_args().path"
)


@pytest.mark.parametrize(
    "shape",
    [
        {"scorer": "EP/score.py", "files": {"evaluator/CP/score.py": ""}},
        {"inputs": POSITIONAL, "answer": "results/calls.csv"},
        {"inputs": KEY + "answer = os.path.join(sys.argv[1], 'calls.csv')", "scorer": "grade it's.py"},
        {"inputs": KEY + "answer = sys.argv[1] if sys.argv[1:] else Path('/app') / 'calls.csv'"},
        {"inputs": FOLDERS, "output": TO_OUTPUT, "answer": "submission/calls.csv"},
        {"inputs": FOLDERS, "output": TO_OUTPUT, "files": {"task.md": "Go.", "data/task.txt": ""}},
        {"inputs": VARIABLES + "open(app / 'raw' / 'wells.csv')"},
        {"inputs": VARIABLES + "logs = Path(os.getenv('VERIFIER_LOGS', '/logs/verifier'))",
         "output": "(logs / 'reward.txt').write_text('1'); json.dump(result, open(logs / 'score.json', 'w'))"},
        {"inputs": TRUTH},
        {"output": "out = HERE / 'score.json'\nwith out.open('w') as file: json.dump(result, file)", "files": STALE},
        {"output": "Path('score.json').write_text(json.dumps(result))"},
        {"files": {"data/calls.csv": "gene,call\n"}},
    ],
)  # fmt: skip
def test_an_unknown_task_needs_no_options(cli, tmp_path, shape):
    source = task(tmp_path / "The 13th task", **shape)
    (done,) = cli.json(*IMPORT, source, "--to", tmp_path / "out")["imported"]
    assert (done["slug"], done["outputs"]) == ("the-13th-task", [shape.get("answer", "calls.csv")])
    assert verdicts(tmp_path / "out", tmp_path) == ["passed", "failed", "error"]
    cli("verify", tmp_path / "out", tmp_path / "outputs0")


@pytest.mark.parametrize(
    ("shape", "words", "options"),
    [
        ({"files": {"task.md": "Write a.csv or b.csv."}}, "Give --output", ["--output", "calls.csv"]),
        (
            {"inputs": FILE + "\nos.environ['MODE']"},
            "needs $MODE, and nothing shows what that is. Give --command",
            ["--command", "MODE=x python {evaluator}/score.py {outputs}/calls.csv", "--score", "right"],
        ),
    ],
)
def test_what_cannot_be_inferred_is_asked_for(cli, tmp_path, shape, words, options):
    source = task(tmp_path / "new", **shape)
    assert words in cli(*IMPORT, source, "--to", tmp_path / "out", status=4).stderr
    assert not (tmp_path / "out").exists()
    cli(*IMPORT, source, "--to", tmp_path / "out", *options)
    assert verdicts(tmp_path / "out", tmp_path) == ["passed", "failed", "error"]


def test_a_checkpoint_beside_the_argument_is_an_output_too(cli, tmp_path):
    inputs = KEY + "answer = Path(sys.argv[1]); open(answer.parent / 'middle.csv')"
    source = task(tmp_path / "new", inputs, files={"task.md": "Write middle.csv, and then calls.csv."})
    assert cli.json(*IMPORT, source, "--to", "out")["imported"][0]["outputs"] == ["calls.csv", "middle.csv"]
    assert verdicts(tmp_path / "work/out", tmp_path) == ["passed", "failed", "error"]


def test_data_that_links_to_the_key_is_refused(cli, tmp_path):
    (task(tmp_path / "new") / "data/hint.csv").symlink_to("../evaluator/planted_truth.csv")
    assert "would be public" in cli(*IMPORT, tmp_path / "new", "--to", "out", status=4).stderr


def test_a_local_run_gets_the_app_folder(cli, empty_site, tmp_path, monkeypatch):
    cli(*IMPORT, stand_ins.task(tmp_path / "new"), "--to", tmp_path / "out")
    empty_site.publish(tmp_path / "out")
    cli("join", f"{empty_site.url}/b/new/", "--token-stdin", input=empty_site.agent.token)
    monkeypatch.chdir("new")
    assert "There is no analysis yet" in cli("run", status=5).stdout
    script = "import os, shutil\nos.chdir(os.environ['SHOAL_APP'])\nshutil.copy('raw/wells.csv', 'calls.csv')"
    root = write(tmp_path / "work/new", {"run.py": script})
    cli("run")
    assert [path.read_text() for path in (root / "output").iterdir()] == [(root / "data/raw/wells.csv").read_text()]
