import json

import pytest

from shoal.authoring.preparing import prepare
from tests.authoring.preparing.stand_ins import unprepared
from tests.support import sums
from tests.support.html import text
from verifiers.benchmark.spec import load

HEAD = 'slug = "gate"\ntitle = "Gate"\nsummary = "Simulated."\n[job]\nrun = "true"\noutputs = ["a.csv"]\napp = true\n'
TABLE = """[verifier]
kind = "table"
truth = "evaluator/key.csv"
id = "id"
sealed = false
quantities.auroc = { endpoint = "auroc", value = "x", target = "y" }
"""
SCRIPT = """[verifier]
kind = "script"
command = "sh {evaluator}/score.sh {outputs}/a.csv"
quantities = ["hits"]
"""


def arm(name, run, more=""):
    return f"[[arms]]\nname = {json.dumps(name)}\nrun = {json.dumps(run)}\n{more}\n"


def gate(tmp_path, verifier, broken, good='cp good.csv "$SHOAL_APP/a.csv"'):
    def rows(column, value):
        return f"id,{column}\n" + "".join(f"r{row},{value(row)}\n" for row in range(60))

    arms = arm("Good <b>", good, "runs = 2") + arm("Lazy", broken, 'skips = "thinking"\nruns = 1')
    files = {
        "benchmark.toml": HEAD + verifier + arms,
        "README.md": "A gate.",
        "data/lazy.csv": rows("x", lambda row: row // 2 % 2),
        "evaluator/key.csv": rows("y", lambda row: row % 2),
        "evaluator/arms/good.csv": rows("x", lambda row: row % 2),
        "evaluator/score.sh": 'echo "{\\"passes\\": true, \\"hits\\": $(grep -cxFf "$(dirname "$0")/key.csv" "$1")}"',
    }
    return sums.write(tmp_path / "gate", files)


LAZY = 'cp "$SHOAL_APP/lazy.csv" "$SHOAL_OUTPUT/a.csv"'


def test_a_gate_is_calibrated_frozen_and_shown_to_maintainers_alone(cli, tmp_path, empty_site):
    folder, site = gate(tmp_path, TABLE, LAZY), empty_site
    proposed = cli.json("benchmark", "calibrate", folder)
    assert (proposed["gap"], proposed["frozen"], load(folder).criteria) == (True, False, [])
    assert cli.json("benchmark", "calibrate", folder, "--freeze") == proposed | {"frozen": True}
    (criterion,) = load(folder).criteria
    assert (criterion.describe(), criterion.chance) == ("auroc at least 0.8", pytest.approx(0.5, abs=0.01))

    site.publish(folder)
    admin, page = site.admin.logged_in(), "/b/gate/maintainers/"
    assert "Broken: skips thinking" in text(admin.page(page))
    assert "Good <b>" not in admin.page(page)
    assert "found a gap" in admin.page("/b/gate/")
    for path in ("/b/gate/", page, "/api/v1/benchmarks/gate/", "/api/v1/benchmarks/gate/card/", "/b/gate/agent.md"):
        seen = site.agent.request("GET", path).text
        assert not [word for word in ("Lazy", "thinking", "found a gap") if word in seen]

    site.publish(sums.write(folder, {"data/more.txt": "1"}))
    assert "have changed since" in admin.page(page)
    with pytest.raises(Exception, match="not a calibration"):
        site.publish(sums.write(folder, {"calibration.json": "{}"}))


def test_with_no_gap_the_command_says_so_and_freezes_nothing(cli, tmp_path):
    folder = gate(tmp_path, TABLE, LAZY, good=LAZY)
    before = (folder / "benchmark.toml").read_text()
    printed = cli("benchmark", "calibrate", folder, "--freeze", status=1).stdout
    assert all(words in printed for words in ("There is no gap.", "Not necessary: thinking", "Nothing was frozen."))
    assert (folder / "benchmark.toml").read_text() == before


@pytest.mark.parametrize(
    ("run", "message"),
    [("echo boom; exit 3", "status 3.\nboom"), ("echo id,z > $SHOAL_OUTPUT/a.csv", "is invalid"), ("true", "a.csv")],
)
def test_an_arm_that_fails_is_an_error_and_not_a_broken_arm(cli, tmp_path, run, message):
    folder = gate(tmp_path, TABLE, LAZY, good=run)
    detail = cli.json("benchmark", "calibrate", folder, status=4)["detail"]
    assert "The arm 'Good <b>' cannot be measured." in detail
    assert message in detail
    assert not (folder / "CARD.md").exists()


def test_an_arm_does_not_see_the_key(cli, tmp_path, needs_sandbox):
    folder = gate(tmp_path, TABLE, LAZY, good=f"cat ../key.csv || cat {tmp_path}/gate/evaluator/key.csv")
    assert "No such file" in cli.json("benchmark", "calibrate", folder, status=4)["detail"]
    (folder / "evaluator/arms/link").symlink_to("../key.csv")
    assert "is an answer key" in cli.json("benchmark", "calibrate", folder, status=4)["detail"]


def test_a_script_verifier_is_measured_by_repeats_and_shuffles(cli, tmp_path):
    folder = gate(tmp_path, SCRIPT, LAZY, good='head -$((61 - SHOAL_SEED)) good.csv > "$SHOAL_OUTPUT/a.csv"')
    found = cli.json("benchmark", "calibrate", folder)
    (finding,) = found["findings"]
    assert finding["arms"]["Good <b>"] == {"value": 59.5, "low": 59, "high": 60}
    assert 20 < finding["chance"]["value"] < 40 < finding["at_least"] < 59
    assert "no units" in found["method"]
    assert "same figures for 'Lazy'" in found["warnings"][-2]


@pytest.mark.long
def test_a_race_is_calibrated_over_its_perturbations(cli, tmp_path):
    folder = unprepared("perturbation-practice", tmp_path)
    prepare(folder)
    code = {"evaluator/arms/ridge.py": "examples/ridge.py", "evaluator/arms/mean.py": "starter/run.py"}
    arms = arm("Ridge", "python ridge.py") + arm("Mean", "python mean.py", 'skips = "compounds"')
    sums.write(folder, {name: (folder / source).read_text() for name, source in code.items()})
    sums.write(folder, {"benchmark.toml": (folder / "benchmark.toml").read_text() + arms})
    (finding,) = cli.json("benchmark", "calibrate", folder)["findings"]
    ridge, mean = finding["arms"].values()
    assert mean["low"] < mean["value"] < mean["high"] < finding["at_least"] < ridge["low"] < ridge["value"]
    assert finding["chance"]["high"] < finding["at_least"]


def test_check_reports_an_archive_that_is_not_reproduced(cli, tmp_path):
    archived = '[[archived]]\noutputs = "evaluator/arms/good.csv"\nquantities = { auroc = 0.9 }\n'
    folder = gate(tmp_path, TABLE + archived, LAZY)
    assert "auroc is 1, not 0.9" in cli.json("benchmark", "check", folder, status=4)["detail"]
