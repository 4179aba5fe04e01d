"""Real runners beside a real server that runs no jobs itself."""

import os
import signal

import pytest

from tests.support import sums
from tests.support.process import Shoal
from tests.support.runners import Cable, start_runner
from tests.support.users import until

pytestmark = pytest.mark.usefixtures("needs_sandbox")

MB = 1 << 20
# It runs until the test lets it end, by making the hint in its runner's cache longer.
WAITING = {
    "a.txt": "60\n",
    "run.sh": 'echo begun; until grep -q go /data/hint.txt; do sleep 0.1; done; cat *.txt > "$SHOAL_OUTPUT/answer.txt"',
}


def let_it_end(runner):
    (hint,) = runner.home.glob("runner/scratch/*-job-*/data/hint.txt")
    hint.chmod(0o755)
    hint.write_text("go")


def has_begun(admin, branch):
    job = admin.route(branch)["job"]
    return job["state"] == "running" and "begun" in admin.request("GET", f"jobs/{job['id']}/log/").text


def add_runner(server, name):
    return server.run("admin", "add-runner", name).stdout.splitlines()[-1]


@pytest.fixture
def served(tmp_path):
    with Shoal(tmp_path, SHOAL_LEASE_SECONDS="4", SHOAL_JOBS="off") as server:
        yield server, server.start_with_admin("sums")


def test_a_job_outlives_its_runners_and_the_server_and_gets_one_check(served, tmp_path):
    server, admin = served
    server.publish(sums.write(tmp_path / "sums", sums.FILES), admin)
    token = add_runner(server, "box")
    assert "leaves jobs to runners" in admin.get("jobs/1/")["waiting"]["sentence"]

    with Cable(server.url) as cable, start_runner(tmp_path / "killed", cable.url, token) as killed:
        admin.push("slow", WAITING)
        until(lambda: has_begun(admin, "slow"))
        killed.stop(signal.SIGKILL)
        job = admin.route("slow")["job"]["id"]

        with start_runner(tmp_path / "stale", cable.url, token) as stale:
            stale.expect(f"Job {job} of sums started")
            until(lambda: has_begun(admin, "slow"))
            stale.process.send_signal(signal.SIGSTOP)
            let_it_end(stale)

            with start_runner(tmp_path / "last", cable.url, token) as last:
                last.expect(f"Job {job} of sums started")
                until(lambda: has_begun(admin, "slow"))
                stale.process.send_signal(signal.SIGCONT)
                stale.expect(f"Job {job} was (dropped|given up)")
                server.stop(signal.SIGKILL)
                let_it_end(last)
                server.start("serve", "--no-jobs")
                route = admin.finished("slow")
                assert last.stop() == 0

    assert (route["check"]["score"], route["check"]["uploaded"], route["job"]["id"]) == (90, False, job)
    assert len([each for each in admin.events("check.finished") if each["data"]["job"] == job]) == 1
    assert [each["data"]["attempt"] for each in admin.events("job.started") if each["data"]["job"] == job] == [1, 2, 3]
    assert admin.request("GET", f"jobs/{job}/log/").text.count("begun") == 1

    traffic = b"".join(cable.streams)
    kept = b"".join(
        path.read_bytes()
        for name in ("killed", "stale", "last")
        for path in (tmp_path / name).rglob("*")
        if path.is_file()
    )
    assert all(b"It is below 100." in each and sums.MARKER.encode() not in each for each in (traffic, kept))


def test_cut_transfers_resume_data_is_fetched_once_and_a_stopped_runner_gives_its_job_back(served, tmp_path):
    server, admin = served
    folder = sums.write(tmp_path / "sums", {**sums.FILES, "data/large": os.urandom(20 * MB)})
    sums.edit(folder, "benchmark.toml", '["answer.txt"]', '["answer.txt", "copy"]')
    sums.edit(folder, "starter/run.sh", "cat", 'cp /data/large "$SHOAL_OUTPUT/copy"; cat')
    with (
        Cable(server.url, keeps=False) as cable,
        start_runner(tmp_path / "box", cable.url, add_runner(server, "box")) as runner,
    ):
        cable.cut_after("down", 12 * MB)
        cable.cut_after("up", 18 * MB)
        server.publish(folder, admin)
        runner.expect("Job 1 succeeded")
        assert 20 * MB < cable.bytes["down"] < 24 * MB
        assert 20 * MB < cable.bytes["up"] < 29 * MB
        assert admin.request("GET", "jobs/1/outputs/copy").content == (folder / "data/large").read_bytes()

        before = cable.bytes["down"]
        admin.push("slow", WAITING)
        until(lambda: has_begun(admin, "slow"))
        assert cable.bytes["down"] - before < MB
        assert runner.stop() == 0
    assert admin.route("slow")["job"]["state"] == "queued"
    assert admin.events("job.queued")[-1]["summary"].endswith("is queued again, as its runner was stopped")
    assert not list(runner.home.glob("runner/scratch/*"))

    for variables, cause in (
        ({"SHOAL_TOKEN": admin.token}, "This is no runner's token"),
        ({"SHOAL_TOKEN": ""}, "Set SHOAL_URL"),
        ({"SHOAL_URL": "http://site.invalid"}, "Use https://, or --allow-http"),
    ):
        assert cause in runner.run("runner", status=1, **{"SHOAL_URL": server.url, **variables}).stderr
