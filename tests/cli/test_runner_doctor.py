"""`shoal doctor --runner`, and what `shoal runner --slurm` refuses. GPUs and Slurm are stand-ins."""

import socket
import subprocess
import sys

import pytest

from shoal.apps.jobs.models import Job
from shoal.apps.runners import services as runners
from shoal.apps.runners.models import Machine
from shoal.runner import nvidia
from shoal.runner.remote import site as remote_site
from tests.flow.test_environments import add_wheel
from tests.support import stand_in_gpus
from tests.support.stand_in_slurm import StandInSlurm


@pytest.fixture
def doctor(cli, tmp_path, monkeypatch, sandbox_name):
    add_wheel(tmp_path / "index", "packaging", "1.0", "")
    monkeypatch.setenv("SHOAL_PACKAGE_INDEX", (tmp_path / "index").as_uri())
    monkeypatch.setenv("SHOAL_HOME", str(tmp_path / "runner's home"))
    monkeypatch.setenv("SHOAL_SANDBOX", sandbox_name)
    return lambda *options, **settings: {
        each["check"]: each for each in cli.json("doctor", *options, **settings)["checks"]
    }


@pytest.mark.usefixtures("needs_sandbox")
def test_a_runners_token_gets_the_runners_checks_which_take_no_job(site, doctor, tmp_path, monkeypatch):
    stand_in_gpus.install(tmp_path / "driver", monkeypatch)
    site.agent.push("waiting", {"a.txt": "60"})
    monkeypatch.setenv("SHOAL_URL", site.url)
    monkeypatch.setenv("SHOAL_TOKEN", runners.add(actor=None, name="box").secret)
    checks = doctor()
    assert {checks[name]["state"] for name in ("site", "token", "sandbox", "home", "packages", "gpus")} == {"ok"}
    assert checks["token"]["detail"] == "It is that of box, a trusted runner."
    assert checks["gpus"]["detail"].count(stand_in_gpus.NAME) == 3
    assert (Machine.objects.count(), Job.objects.filter(state="queued").count()) == (0, 1)

    monkeypatch.setattr(remote_site, "RELEASE", "0.0+0")
    assert "This runner is Shoal 0.0+0" in doctor(status=1)["site"]["detail"]
    checks = doctor("--runner", status=1, env={"SHOAL_TOKEN": site.agent.token})
    assert (checks["site"]["state"], checks["token"]["state"]) == ("ok", "failed")


def test_each_failure_says_how_to_mend_it_and_shows_no_secret(doctor, tmp_path, monkeypatch):
    stand_in_gpus.install(tmp_path / "driver", monkeypatch)
    (nvidia.DEV / "nvidiactl").unlink()
    (tmp_path / "runner's home/runner").mkdir(parents=True)
    (tmp_path / "runner's home/runner").chmod(0o755)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # It never listens, so connections are refused.
        monkeypatch.setenv("SHOAL_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("SHOAL_TOKEN", "runner_hunter2-secret")
        monkeypatch.setenv("SHOAL_PACKAGE_INDEX", (tmp_path / "absent").as_uri())
        checks = doctor(status=1)
    states = {name: checks[name]["state"] for name in ("site", "home", "packages", "gpus") if checks[name]["fix"]}
    assert states == {"site": "failed", "home": "warning", "packages": "failed", "gpus": "failed"}
    assert "hunter2" not in str(checks)


def test_a_trial_allocation_that_is_refused_gives_slurms_words(doctor, tmp_path, monkeypatch):
    slurm = StandInSlurm(tmp_path / "slurm", monkeypatch)
    slurm.fail("sbatch", "sbatch: error: Invalid account")
    trial = doctor("--slurm", "--account", "lab", status=1)["slurm"]
    assert (trial["state"], trial["detail"]) == ("failed", "sbatch: error: Invalid account")
    assert "--account=lab" in slurm.calls("sbatch")[0]
    slurm.fail("sinfo", "Unable to contact slurm controller")
    assert doctor("--slurm", status=1)["slurm"]["detail"] == "Unable to contact slurm controller"


def test_the_runners_doctor_loads_no_django():
    program = "import sys, shoal.cli.commands, shoal.runner.remote.doctor; sys.exit('django' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--slurm"], "say the most that one job may ask for"),
        (["--gpus", 1], "need --slurm"),
        (["--slurm", "--sbatch=--time=5"], "--time is for Shoal to decide"),
    ],
)
def test_options_for_a_cluster_that_cannot_work_are_refused(cli, options, words):
    assert words in cli("runner", *options, status=1).stderr
