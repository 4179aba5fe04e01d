import json
import sys

import psutil
import pytest

from tests.verifiers.tiny import criterion, script_benchmark

SCORED = 'score = "auc"\nquantities = ["auc"]\n'


def printing(tmp_path, text, extra=SCORED, ending="exit 0"):
    benchmark = script_benchmark(tmp_path, f"cat {{evaluator}}/say; echo secret >&2; {ending}", extra)
    (benchmark.folder / "evaluator/say").write_text(text)
    return benchmark.score()


def test_only_listed_quantities_are_public_and_the_flag_comes_last(tmp_path):
    text = '{"auc": 0.9, "secret": 7, "final_pass": true, "passes": false}'
    scored = printing(tmp_path, text, SCORED + criterion("above = 0.5", quantity="auc"))
    assert (scored.check.verdict, scored.check.score, scored.check.quantities) == ("passed", 0.9, {"auc": 0.9})
    assert [(row.name, row.met) for row in scored.check.criteria] == [("Good", True), ("final_pass", True)]
    assert "secret" not in scored.check.model_dump_json()
    assert scored.private == f"Exit status 0.\nStandard output:\n{text}\nStandard error:\nsecret\n"
    assert scored.units is None


@pytest.mark.parametrize(
    ("text", "verdict", "score"),
    [
        ('{"auc": 1, "passes": true, "problems": []}', "passed", 1),
        ('{"auc": 0.2, "passes": false}', "failed", 0.2),
        ('{"auc": 0.2}', "passed", 0.2),
        ('{"passes": false}', "failed", None),
        ('{"auc": NaN, "passes": false}', "failed", None),
        ('Loading {x}\n{"step": 1}\n{\n "auc": 0.7,\n "passes": true\n}\n{"log": "done"}\nBye', "passed", 0.7),
        ('50%\r{"auc": 0.7, "passes": false, "parts": [\n{"passes": true}\n]}', "failed", 0.7),
        ('{"auc": 0.2, "final_pass": false}\n{"auc": 1, "passes": true}', "failed", 0.2),
        ('{"auc": 0.2, "passes": false}\n{"auc": 1, "problems": []}', "failed", 0.2),
        ('{"passes": true, "problems": ["No rows."]}', "invalid", None),
        ('The answer said {"auc": 1, "passes": true}\nTraceback: secret', "error", None),
        ('{"auc": 1, "parts": [\n  {"auc": 1, "passes": true},', "error", None),
        ('{"auc": 1, "passes": "secret"}', "error", None),
        ('{"auc": 1, "passes": 1}', "error", None),
        ('{"auc": 1, "final_pass": null, "passes": true}', "error", None),
        ('{"auc": "secret", "passes": true}', "error", None),
        ('{"auc": true, "passes": true}', "error", None),
        ('{"auc": 1e999, "passes": true}', "error", None),
        ('{"error": "secret"}', "error", None),
        ("", "error", None),
    ],
)
def test_the_result_decides_the_verdict(tmp_path, text, verdict, score):
    check = printing(tmp_path, text).check
    assert (check.verdict, check.score) == (verdict, score)
    assert "secret" not in json.dumps(check.model_dump(), allow_nan=False)


@pytest.mark.parametrize("ending", ["exit 1", "kill -KILL $$"])
@pytest.mark.parametrize(
    ("text", "verdict", "score"),
    [
        ('{"auc": 1, "passes": true}', "error", None),
        ('{"auc": 1}', "error", None),
        ('{"auc": 0.2, "passes": false}', "failed", 0.2),
        ('{"problems": ["No rows."]}', "invalid", None),
    ],
)
def test_a_scorer_that_ends_with_a_failure_can_refuse_but_not_pass(tmp_path, text, verdict, score, ending):
    check = printing(tmp_path, text, ending=ending).check
    assert (check.verdict, check.score) == (verdict, score)


def test_a_result_that_says_nothing_does_not_pass(tmp_path):
    assert printing(tmp_path, "{}", "").check.problems == ["The scorer's result has neither 'final_pass' nor 'passes'."]


def test_an_undefined_quantity_fails_its_criterion(tmp_path):
    check = printing(tmp_path, '{"auc": NaN}', SCORED + criterion("below = 1", quantity="auc")).check
    assert (check.verdict, check.criteria[0].value) == ("failed", None)
    assert check.warnings == ["The scorer gave no finite number for 'auc'."]


def test_problems_are_public_but_capped(tmp_path):
    check = printing(tmp_path, json.dumps({"problems": ["\ud800" + "x" * 5000] * 50})).check
    assert check.problems == ["?" + "x" * 998 + "…"] * 20 + ["And 30 more."]


@pytest.mark.parametrize("quote", ["", "'", '"'])
@pytest.mark.parametrize("parent", ["plain", "it's a $(folder) {data}"])
def test_placeholders_survive_any_folder_and_any_quotes(tmp_path, quote, parent):
    command = (
        f"data=1; awk '{{print $1}}' {quote}{{outputs}}/answer.txt{quote} | cmp - $KEY "
        '&& test -n "$(find {evaluator} -name key)" && printf \'{"passes": true, "auc": %s}\' ${data} > out.json'
    )
    keys = 'env = { KEY = "{evaluator}/key" }\nresult = "{scratch}/out.json"\n'
    benchmark = script_benchmark(tmp_path / parent, command, SCORED + keys)
    (benchmark.folder / "evaluator/key").write_text("42\n")
    assert benchmark.score().check.score == 1


def test_the_scorer_gets_this_python_and_none_of_the_callers_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOAL_TOKEN", "secret")
    benchmark = script_benchmark(tmp_path, "python {evaluator}/score.py")
    (benchmark.folder / "evaluator/sibling.py").touch()
    (benchmark.folder / "evaluator/score.py").write_text(
        "import json, os, sys, sibling\n"
        "print(json.dumps({'problems': [sys.prefix, os.getcwd(), os.environ.get('SHOAL_TOKEN', 'unset')]}))"
    )
    assert benchmark.score().check.problems == [sys.prefix, str(benchmark.scratch), "unset"]
    assert not (benchmark.folder / "evaluator/__pycache__").exists()


@pytest.mark.parametrize(("ending", "verdict"), [("wait", "error"), ("true", "passed")])
def test_nothing_outlives_the_scorer_or_its_time_limit(tmp_path, ending, verdict):
    command = f"""sleep 600 & echo $! > pid; echo '{{"passes": true}}'; {ending}"""
    benchmark = script_benchmark(tmp_path, command, f"timeout_s = {3 if ending == 'wait' else 60}")
    assert benchmark.score().check.verdict == verdict
    assert ends(int((benchmark.scratch / "pid").read_text()))


def ends(pid):
    """Whether the process dies soon. An orphan may stay a zombie, where nothing reaps it."""
    try:
        process = psutil.Process(pid)
        return any(process.status() == psutil.STATUS_ZOMBIE or psutil.wait_procs([process], 0.1)[0] for _ in range(300))
    except psutil.NoSuchProcess:
        return True


def test_the_scorer_never_sees_a_link(tmp_path):
    benchmark = script_benchmark(tmp_path, "touch ran")
    (benchmark.outputs / "answer.txt").unlink()
    (benchmark.outputs / "answer.txt").symlink_to(benchmark.folder / "README.md")
    assert benchmark.score().check.verdict == "invalid"
    assert not (benchmark.scratch / "ran").exists()
