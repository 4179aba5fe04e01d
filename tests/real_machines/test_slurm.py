"""`shoal runner --slurm`, between a real site and a real Slurm."""

import json
import re
import signal

import pytest

from shoal.runner.hardware import hardware
from tests.flow.test_environments import RUN, add_wheel
from tests.real_machines.slurm import RealSlurm
from tests.support import sums
from tests.support.images import Built, busybox, require_tools
from tests.support.process import Shoal
from tests.support.runners import start_runner
from tests.support.users import until

SIZE = ("--slurm", "--memory-mb", 8000, "--cores", 2)
# Told to end, it hands in a poor answer and exits with 0, which must never count.
WAITING = """
trap 'echo 0 > "$SHOAL_OUTPUT/answer.txt"; exit 0' TERM
echo begun; until grep -q go /data/hint.txt; do sleep 0.1; done; echo 60 > "$SHOAL_OUTPUT/answer.txt"
"""


@pytest.fixture(scope="module")
def cluster():
    with RealSlurm() as started:
        yield started


class Scene:
    def __init__(self, slurm, server, folder):
        self.slurm, self.server, self.folder = slurm, server, folder
        self.admin = server.start_with_admin("sums")
        server.publish(sums.write(folder / "sums", sums.FILES), self.admin)
        self.admin.post("jobs/1/cancel/")
        self.token = server.run("admin", "add-runner", "cluster").stdout.splitlines()[-1]

    def runner(self, *options, **variables):
        where = self.folder / "login node"
        return start_runner(where, self.server.url, self.token, *SIZE, *options, **self.slurm.variables, **variables)

    def log(self, branch):
        return self.admin.request("GET", f"jobs/{self.admin.route(branch)['job']['id']}/log/").text

    def allocation(self, branch, words="begun", *, unlike=None):
        """The id of the job's allocation, once its log has these words."""

        def look():
            found = words in (log := self.log(branch)) and re.search(r"the allocation (\d+)", log)
            return found and found[1] != unlike and found[1]

        return until(look, 240)

    def push_waiting(self, branch):
        self.admin.push(branch, {"run.sh": f"# {branch}{WAITING}"})

    def let_it_end(self):
        (hint,) = self.folder.glob("login node/home/runner/scratch/*-job-*/data/hint.txt")
        hint.chmod(0o755)
        hint.write_text("go")

    def count(self, kind, route):
        return len([each for each in self.admin.events(kind) if each["data"]["job"] == route["job"]["id"]])


@pytest.fixture
def scene(cluster, tmp_path):
    with Shoal(tmp_path, SHOAL_JOBS="off", SHOAL_LEASE_SECONDS="12") as server:
        yield Scene(cluster, server, tmp_path)
    cluster.clear()


def test_a_job_waits_for_its_allocation_and_runs_there_within_its_own_limits(scene):
    admin, slurm = scene.admin, scene.slurm
    in_the_way = slurm.fill()
    add_wheel(index := scene.folder / "index", "packaging", "1.0", "")
    add_wheel(index, "guess", "1.0", "NUMBER = 63")
    options = ("--partition", "low", "--account", "lab", "--sbatch=--comment=a b")
    with scene.runner(*options, SHOAL_PACKAGE_INDEX=index.as_uri()) as runner:
        admin.push("first", {"run.sh": f"hostname{WAITING}", "shoal.toml": "memory_mb = 700\ncores = 1"})
        allocation = scene.allocation("first", "Waiting for the allocation")
        assert slurm.field(allocation, "%P %a %k %l %m %c") == "low lab a b 10:00 1212M 1"
        slurm.run("scancel", in_the_way)
        scene.allocation("first")
        scene.let_it_end()
        route = admin.finished("first")
        assert route["check"]["score"] == 90
        assert scene.log("first").endswith("──\nsandbox\nbegun\n")
        receipt = admin.get(f"checks/{route['check']['id']}/receipt/")["job"]
        assert (receipt["runner"], receipt["hardware"]["processor"]) == ("cluster", hardware().processor)

        admin.push("packages", {"run.sh": RUN, "requirements.txt": "guess"})
        assert admin.finished("packages")["check"]["score"] == 93

        hungry = "python -c 'import time; held = b\"x\" * 400_000_000; time.sleep(60)'"
        admin.push("hungry", {"run.sh": hungry, "shoal.toml": "memory_mb = 200"})
        job = admin.finished("hungry")["job"]
        assert (job["fault"], "memory limit of 200 MB" in job["message"]) == ("route", True)

        found = runner.run("doctor", "--slurm", "--json").stdout
        trial = json.loads(found)["checks"][-1]
        assert (trial["check"], trial["state"]) == ("slurm", "ok"), trial


def test_a_job_runs_in_an_image_that_the_login_node_unpacked(scene):
    require_tools()
    digest = scene.admin.upload(Built(busybox(), env=["PATH=/bin", "FLAVOUR=tiny"]).oci_archive())
    scene.admin.post("assets/", name="tiny", filename="tiny.tar", digest=digest, source="Debian", licence="GPL")
    with scene.runner():
        script = 'echo $FLAVOUR; echo 65 > "$SHOAL_OUTPUT/answer.txt"'
        scene.admin.push("image", {"shoal.toml": 'image = "asset:tiny"', "run.sh": script})
        assert scene.admin.finished("image")["check"]["score"] == 95
    assert scene.log("image").endswith("tiny\n")


def test_cancelling_on_the_site_cancels_the_allocation(scene):
    with scene.runner():
        scene.push_waiting("unwanted")
        allocation = scene.allocation("unwanted")
        scene.admin.post(f"jobs/{scene.admin.route('unwanted')['job']['id']}/cancel/")
        until(lambda: scene.slurm.field(allocation, "%T") == "CANCELLED")


def test_a_job_outlives_pre_emption_scancel_and_the_controller_and_gets_one_check(scene):
    slurm = scene.slurm
    with scene.runner() as runner:
        scene.push_waiting("patient")
        first = scene.allocation("patient")
        urgent = slurm.fill()
        runner.expect(r"was given up \(preempted\)")
        assert slurm.field(first, "%T") == "PREEMPTED"
        slurm.run("scancel", urgent)

        slurm.run("scancel", second := scene.allocation("patient", unlike=first))
        runner.expect(r"was given up \(killed\)")

        scene.allocation("patient", unlike=second)
        slurm.stop("slurmctld")
        runner.expect("Waiting for Slurm")
        scene.let_it_end()
        route = scene.admin.finished("patient")
        slurm.start("slurmctld", "-D")
    assert route["check"]["score"] == 90
    assert (scene.count("job.started", route), scene.count("check.finished", route)) == (3, 1)


def test_a_job_is_given_back_when_its_node_fails(scene):
    with scene.runner() as runner:
        scene.push_waiting("unlucky")
        allocation = scene.allocation("unlucky")
        scene.slurm.run("scontrol", "update", f"nodename={scene.slurm.node}", "state=down", "reason=test")
        runner.expect(f"The allocation {allocation} ended as NODE_FAIL")
        runner.expect(r"was given up \(killed\)")
        scene.slurm.run("scontrol", "update", f"nodename={scene.slurm.node}", "state=resume")


def test_time_lost_to_suspension_is_not_the_routes_fault(scene):
    with scene.runner() as runner:
        scene.admin.push("held", {"run.sh": WAITING, "shoal.toml": "timeout_s = 15"})
        allocation = scene.allocation("held")
        for action in ("suspend", "resume"):
            scene.slurm.run("scontrol", action, allocation)
        runner.expect(r"was given up \(killed\)")


def test_a_killed_runners_successor_cancels_what_it_left(scene):
    scene.slurm.fill()
    with scene.runner() as killed:
        scene.push_waiting("orphan")
        allocation = scene.allocation("orphan", "Asked Slurm")
        killed.stop(signal.SIGKILL)
    with scene.runner():
        until(lambda: scene.slurm.field(allocation, "%T") == "CANCELLED")


def test_what_the_cluster_refuses_ends_as_the_servers_fault(scene):
    with scene.runner("--partition", "absent") as runner:
        scene.push_waiting("refused")
        job = scene.admin.finished("refused")["job"]
        runner.expect("invalid partition")
    assert (job["fault"], "its cluster refused the allocation" in job["message"]) == ("server", True)


def test_a_job_that_outlasts_its_partitions_limit_is_given_back(scene):
    with scene.runner("--partition", "brief") as runner:
        scene.push_waiting("long")
        scene.allocation("long", "This cluster allows 1 min")
        runner.expect(r"was given up \(no time\)")
