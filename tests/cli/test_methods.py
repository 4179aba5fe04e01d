import pytest

from shoal.cli.participant.untrusted_text import marked
from tests.cli.git import run_git
from tests.flow.test_environments import RUN, add_wheel
from tests.support import sums

ABOUT = ("--source", "Written for this test", "--licence", "CC0-1.0")


@pytest.fixture
def branch(checkout, workers):
    run_git(checkout, "switch", "--create", "idea")
    return checkout


def test_an_asset_reaches_the_job_here_and_on_the_server(cli, branch, tmp_path):
    weights = sums.write(tmp_path, {"my weights.txt": "68"}) / "my weights.txt"
    assert cli.json("asset", "add", weights, "--name", "Big", *ABOUT, status=4)["code"] == "invalid"
    assert cli.json("asset", "add", tmp_path, "--name", "w", *ABOUT, status=4)["code"] == "no_file"
    script = 'cat "$SHOAL_ASSETS/w/my weights.txt" > "$SHOAL_OUTPUT/answer.txt"'
    sums.write(branch, {"run.sh": script, "shoal.toml": "timeout_s = 301"})
    assert "this benchmark allows 300" in cli("run", status=4).stderr
    sums.write(branch, {"shoal.toml": 'assets = ["w"]'})
    assert cli.json("run", status=4)["code"] == "no_asset"
    assert cli.json("asset", "add", weights, "--name", "w", *ABOUT)["size"] == 2
    assert "CC0-1.0  Written for this test" in cli("asset", "list").stdout
    cli("run")
    assert (branch / "output/answer.txt").read_text() == "68"
    assert cli.json("submit", "--wait", "-m", "Use weights")["check"]["score"] == 98
    assert run_git(branch, "ls-files").split() == ["a.txt", "run.sh", "shoal.toml"]


def test_run_installs_the_routes_packages_once_and_outside_the_tree(cli, branch, tmp_path, monkeypatch):
    index = tmp_path / "index"
    add_wheel(index, "half", "1.0", "HALF = 30")
    add_wheel(index, "guess", "1.0", "from half import HALF\nNUMBER = 2 * HALF", ["half"])
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.as_uri())
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "wheels"))
    sums.write(branch, {"requirements.txt": "guess\n", "run.sh": RUN, "uv.toml": "not read"})
    assert "No module named 'guess'" in cli("run", "--no-install", status=5).stdout
    assert "Installing requirements.txt" in cli("run").stderr
    assert (branch / "output/answer.txt").read_text() == "60\n"
    assert run_git(branch, "ls-files", "--others", "--exclude-standard").split() == ["requirements.txt", "uv.toml"]

    for line, words in (("guess==3", "cannot be installed from wheels"), ("-e .", "Line 1 of requirements.txt")):
        sums.write(branch, {"requirements.txt": line})
        assert words in cli.json("run", status=4)["detail"]
    index.rename(tmp_path / "gone")
    sums.write(branch, {"requirements.txt": "Guess  # the same"})
    assert "Installing" not in cli("run").stderr


def test_explore_shows_the_log_and_saves_the_files_without_replacing_any(cli, branch, tmp_path):
    command = 'echo looking; mkdir "$SHOAL_OUTPUT/in"; cp a.txt "$SHOAL_OUTPUT/in/a #1.txt"; : > "$SHOAL_OUTPUT/none"'
    found = tmp_path / "found"
    assert cli("explore", command, "--download", found).stdout.count("looking\n") == 1
    assert sorted(path.name for path in found.iterdir()) == ["in", "none"]
    assert (found / "in/a #1.txt").read_text() == "10\n"
    cli("explore", command, "--download", found, status=2)
    job = cli.json("explore", command, "--wait")
    assert job["origin"] == "exploratory"
    (found / "none").write_text("mine")
    assert cli.json("job", "download", job["id"], found, status=4)["code"] == "exists"
    assert (found / "none").read_text() == "mine"
    assert cli.json("explore", "exit 3", "--wait", status=5)["state"] == "failed"
    odd = 'mkdir "$SHOAL_OUTPUT/.git"; : > "$SHOAL_OUTPUT/.git/config"'
    assert cli.json("explore", odd, "--download", tmp_path / "odd", status=4)["code"] == "output"


def test_uploaded_outputs_are_checked_and_marked_wherever_their_score_shows(site, cli, branch, tmp_path):
    sums.write(branch, {"a.txt": "1", "mine.out": "69"})
    assert cli.json("submit", "--outputs", tmp_path, status=4)["code"] == "no_file"
    assert "would be committed" in cli("submit", "--outputs", "mine.out", "-m", "Try", status=4).stderr
    mine = (branch / "mine.out").rename(tmp_path / "mine.out")
    shown = "99 (uploaded, not reproduced)"
    assert f"Passed, score {shown}" in cli("submit", "--outputs", mine, "--wait", "-m", "Try").stdout
    assert "latest 99, uploaded, not reproduced" in cli("briefing").stdout
    for command in ("status", "leaderboard"):
        assert shown in cli(command).stdout
    assert marked(cli.json("leaderboard"))[0]["caveat"] == "uploaded, not reproduced"
    cli("submit")
    assert site.visitor.get("jobs/")["results"][0]["origin"] == "run"


def test_the_guide_gives_the_live_ceilings(site):
    guide = site.visitor.page("agent.md")
    assert "`timeout_s = 300`" in guide
    assert "such a check cannot be adopted" in guide


def test_routes_are_compared_reproduced_and_disqualified(cli, branch, site, monkeypatch):
    sums.write(branch, {"run.sh": 'n=$(date +%s%N); echo "60 $n -$n" > "$SHOAL_OUTPUT/answer.txt"'})
    check = cli.json("submit", "--wait", "-m", "Vary")["check"]["id"]
    assert "closeness  90    40    50" in cli("compare").stdout
    assert "These outputs differ: answer.txt." in cli("reproduce", check, status=1).stdout
    monkeypatch.setenv("SHOAL_TOKEN", site.admin.token)
    monkeypatch.setenv("SHOAL_URL", site.url)
    assert "The result is the same: passed, with a score of 90." in cli("reproduce", check).stdout
    assert cli.json("disqualify", 1, "--reason", "Copied")["disqualified"] == "Copied"


def test_a_run_leaves_no_bytecode_for_submit_to_commit(cli, branch, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    sums.write(branch, {"guess.py": "NUMBER = 60", "run.sh": RUN})
    cli("run")
    cli("submit", "--no-job", "-m", "Use a module")
    assert run_git(branch, "ls-files").split() == ["a.txt", "guess.py", "run.sh"]
