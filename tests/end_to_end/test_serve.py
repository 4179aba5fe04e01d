import signal
import subprocess
import sys

import pytest

from shoal.core.paths import BUNDLE
from tests.support import sums
from tests.support.soundness import is_alive, kill_worker, processes_of, sleeper
from tests.support.users import until


@pytest.fixture
def admin(shoal, tmp_path):
    shoal.environment["SHOAL_LEASE_SECONDS"] = "5"
    admin = shoal.start().add_user("admin", "sums", "--admin")
    shoal.publish(sums.write(tmp_path / "sums", sums.FILES), admin)
    return admin


def start_a_slow_job(shoal, admin):
    admin.push("slow", {"run.sh": "echo begun; sleep 607; echo 70 > $SHOAL_OUTPUT/answer.txt"})
    job = admin.route("slow")["job"]["id"]
    until(lambda: admin.request("GET", f"jobs/{job}/log/").text == "begun\n" and sleeper(shoal, 607))


def all_gone(processes):
    return until(lambda: not any(map(is_alive, processes)))


def attempts(admin):
    return [event["data"]["attempt"] for event in admin.events("job.started") if event["data"]["branch"] == "slow"]


@pytest.mark.long
def test_a_clean_stop_hands_back_the_running_job_and_keeps_the_secret_key(shoal, admin):
    key = (shoal.home / "secret-key").read_text()
    start_a_slow_job(shoal, admin)
    processes = processes_of(shoal)

    assert shoal.stop() == 0
    assert all_gone(processes)
    assert list((shoal.home / "scratch").iterdir()) == []

    shoal.start()
    until(lambda: sleeper(shoal, 607)).kill()
    assert admin.finished("slow")["check"]["score"] == 100
    assert attempts(admin) == [1, 2]
    assert (shoal.home / "secret-key").read_text() == key
    assert [line for line in shoal.printed if "serving at" not in line] == []


def test_a_killed_worker_is_replaced_and_its_job_gets_exactly_one_check(shoal, admin):
    start_a_slow_job(shoal, admin)

    assert all_gone(kill_worker(shoal, "jobs"))
    until(lambda: sleeper(shoal, 607)).kill()
    assert admin.finished("slow")["check"]["verdict"] == "passed"
    assert attempts(admin) == [1, 2]
    assert len(admin.get("checks/", route=1)["results"]) == 1


def test_workers_do_not_outlive_a_killed_server(shoal, admin):
    start_a_slow_job(shoal, admin)
    processes = processes_of(shoal)
    assert shoal.stop(signal.SIGKILL) == -signal.SIGKILL
    assert all_gone(processes)


def test_trusted_code_is_said_to_be_so_in_its_checks(shoal, tmp_path):
    admin = shoal.start("serve", "--trust-code").add_user("admin", "sums", "--admin")
    shoal.publish(sums.write(tmp_path / "sums", sums.FILES), admin)
    check = until(lambda: admin.get("main/")["check"])
    assert (check["score"], check["sandboxed"]) == (40, False)
    assert "not sandboxed" in check["warnings"][0]
    assert "by invitation" in shoal.user("visitor", None, "sums").page("/signup/", status=403)


def test_a_port_in_use_is_named(shoal):
    port = shoal.start().url.rpartition(":")[2]
    assert f"127.0.0.1:{port}: it is in use" in shoal.run("serve", "--port", port, status=1).stderr


def test_add_user_works_with_no_server_and_refuses_a_name_twice(shoal):
    assert shoal.run("admin", "add-user", "ada").stdout.splitlines()[-1].startswith("shoal_")
    assert "The name Ada is taken" in shoal.run("admin", "add-user", "Ada", status=1).stderr


@pytest.mark.long
def test_manage_py_works_as_usual(shoal):
    def manage(*arguments):
        environment = {**shoal.environment, "DJANGO_SUPERUSER_PASSWORD": "a long password"}
        command = [sys.executable, BUNDLE / "manage.py", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout

    assert "Applying routes.0001_initial" in manage("migrate")
    manage("createsuperuser", "--noinput", "--name", "root")
    assert manage("shell", "-v0", "-c", "print(Account.objects.get(name='root').is_admin)") == "True\n"


def test_help_imports_neither_django_nor_numpy(shoal):
    imports = shoal.run("--help", PYTHONPROFILEIMPORTTIME="1").stderr
    assert " typer" in imports
    assert " django" not in imports
    assert " numpy" not in imports
