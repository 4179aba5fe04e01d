"""`shoal run`, `shoal benchmark check` and calibration run a tree as a server does."""

import os
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest

from shoal.runner.backends import local
from shoal.runner.packages import promised
from shoal.sandbox import Unavailable, choose
from tests.flow.test_environments import RUN, add_wheel
from tests.support import sums
from tests.support.users import until

ANSWER = 'echo 60 > "$SHOAL_OUTPUT/answer.txt"'


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setattr(promised, "USES", {"numpy": promised.USES["numpy"]})
    add_wheel(tmp_path / "index", "guess", "1.0", "NUMBER = 60")
    monkeypatch.setenv("UV_DEFAULT_INDEX", (tmp_path / "index").as_uri())
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "wheels"))


def test_a_route_reaches_nothing_of_its_user_unless_they_ask(cli, checkout, tmp_path, monkeypatch, needs_sandbox):
    monkeypatch.setenv("MINE", "private variable")
    sums.write(tmp_path, {"mine": "private file"})
    script = f"""
        echo "$MINE"; cat {tmp_path}/mine ignored; cat new linked; echo changed > a.txt
        cd "$SHOAL_OUTPUT"; mkdir .git plots; echo x | tee .git/config plots/loss.txt; ln -s {tmp_path}/mine link
        {ANSWER}
    """
    files = {"run.sh": script, ".gitignore": "ignored", "ignored": "private notes", "new": "uncommitted\n"}
    (sums.write(checkout, files) / "linked").symlink_to("new")
    printed = cli("run").stdout
    assert ("private" in printed, printed.count("uncommitted")) == (False, 2)
    assert (checkout / "a.txt").read_text() == "10\n"
    left = sorted((checkout / "output").rglob("*"))
    assert [path.name for path in left] == ["answer.txt", "plots", "loss.txt"]
    assert {path.stat().st_uid for path in left} == {os.geteuid()}
    assert not list((checkout / ".git").glob("shoal-job-*"))

    printed = cli("run", "--no-sandbox").stdout
    assert all(f"private {what}" in printed for what in ("variable", "file", "notes"))


def test_the_job_gets_odd_names_and_its_files_replace_those_of_an_earlier_run(cli, checkout, needs_sandbox):
    sums.write(checkout, {" lead": "", os.fsdecode(b"caf\xe9"): "", "output/f": "", "output/extra/a": ""})
    (checkout / ".git/shoal-job-4194304-killed/code").mkdir(parents=True)
    script = f'ls | wc -l; cd "$SHOAL_OUTPUT"; mkdir f; : > f/g; chmod 555 f; : > extra; {ANSWER}'
    sums.write(checkout, {"run.sh": script})
    assert cli("run").stdout.startswith("4\n")
    assert sorted(str(path.relative_to(checkout / "output")) for path in (checkout / "output").rglob("*")) == [
        "answer.txt",
        "extra",
        "f",
        "f/g",
    ]
    assert not list((checkout / ".git").glob("shoal-job-*"))


@pytest.mark.parametrize("options", [[], ["--no-sandbox"]])
def test_a_job_keeps_its_users_umask_and_priority_and_hears_their_ctrl_c(checkout, options):
    script = """trap 'echo saved > "$SHOAL_OUTPUT/checkpoint"; exit 1' INT; umask; nice; sleep 600"""
    sums.write(checkout, {"run.sh": script})
    command = [sys.executable, "-u", "-m", "shoal.cli", "run", *options]
    hears = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, umask=0o077, preexec_fn=hears) as run:
        assert [run.stdout.readline(), run.stdout.readline()] == ["0077\n", f"{os.nice(0)}\n"]
        until(lambda: any(each.name() == "sleep" for each in psutil.Process(run.pid).children(recursive=True)))
        run.send_signal(signal.SIGINT)
    assert (checkout / "output/checkpoint").read_text() == "saved\n"


def test_with_no_sandbox_at_hand_it_runs_as_its_user_without_the_token(cli, checkout, site, monkeypatch):
    def only_none(name="auto"):
        if name != "none":
            raise Unavailable
        return choose(name)

    monkeypatch.setattr(local, "choose", only_none)
    sums.write(checkout, {"run.sh": f'echo "[$SHOAL_TOKEN]"; python -c "import sys; print(sys.prefix)"; {ANSWER}'})
    done = cli("run", env={"SHOAL_URL": site.url, "SHOAL_TOKEN": site.agent.token})
    assert done.stdout.splitlines()[:2] == ["[]", sys.prefix]
    assert "No sandbox works here" in done.stderr


def test_a_run_past_the_servers_limits_finishes_and_says_so(cli, checkout):
    script = f"python -c \"import time; held = b'x' * (60 << 20); time.sleep(1.1)\"; {ANSWER}"
    sums.write(checkout, {"run.sh": script, "shoal.toml": "timeout_s = 1\nmemory_mb = 50"})
    said = cli("run").stderr
    assert "would have stopped this job at 1 s." in said
    assert "would have stopped this job at 50 MB." in said


def test_check_runs_a_starter_that_needs_an_extra_package(cli, tmp_path, index):
    folder = sums.write(tmp_path / "sums", {**sums.FILES, "starter/run.sh": RUN})
    assert "No module named 'guess'" in cli("benchmark", "check", folder, status=5).stdout
    sums.write(folder, {"starter/requirements.txt": "guess"})
    assert cli.json("benchmark", "check", folder)["starter"]["check"]["score"] == 90
    sums.write(folder, {"starter/requirements.txt": "guess==2"})
    assert "cannot be installed from wheels" in cli("benchmark", "check", folder, status=5).stdout


def test_check_gives_a_starter_what_its_shoal_toml_asks_for(cli, tmp_path):
    script = 'echo "$OMP_NUM_THREADS"0 > "$SHOAL_OUTPUT/answer.txt"'
    files = {"starter/run.sh": script, "starter/shoal.toml": 'cores = 3\nassets = ["weights"]'}
    found = cli.json("benchmark", "check", folder := sums.write(tmp_path / "sums", {**sums.FILES, **files}))
    assert found["starter"]["check"]["score"] == 60
    assert any("It ran without them" in warning for warning in found["warnings"])
    sums.write(folder, {"starter/shoal.toml": "timeout_s = 301"})
    assert "this benchmark allows 300" in cli("benchmark", "check", folder, status=5).stdout
