"""Web processes and workers that share nothing but PostgreSQL, Redis and S3."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support import services, sums
from tests.support.users import until


@pytest.mark.long
def test_workers_with_no_shared_disk_run_a_long_job_once_while_checks_go_past_it(shoal, scaled_stack, tmp_path):
    shoal.environment |= services.new_site(scaled_stack) | {"SHOAL_LEASE_SECONDS": "6000", "SHOAL_JOB_SLOTS": "1"}
    first, second, checker = (shoal.elsewhere(name) for name in ("first", "second", "checker"))
    assert "Start `shoal serve` first" in first.run("worker", status=1).stderr
    admin = shoal.start("serve", "--no-workers", "--processes", 2).add_user("admin", "sums", "--admin")
    assert len(psutil.Process(shoal.process.pid).children()) == 1
    shoal.publish(sums.write(tmp_path / "sums", sums.FILES), admin)

    mistyped = {"SHOAL_STORAGE_URL": shoal.environment["SHOAL_STORAGE_URL"].replace("?", "-mistyped?")}
    assert "Storage lacks the files" in first.run("worker", status=1, **mistyped).stderr
    unmounted = shoal.elsewhere("unmounted").run("serve", "--port", 0, status=1)
    assert "The repository of sums is missing" in unmounted.stderr

    # With so long a lease no worker looks by itself in time, so all that follows is woken through Redis.
    with first.work("--queue", "jobs"), second.work("--queue", "jobs"), checker.work("--queue", "checks"):
        until(lambda: admin.get("main/")["check"])
        admin.push("long", {"run.sh": "sleep 600"})
        until(lambda: admin.route("long")["job"]["state"] == "running")
        cursor = admin.feed()["cursor"]
        with ThreadPoolExecutor(8) as pool:
            readers = [shoal.user("reader", None, "sums") for _ in range(8)]
            pages = [pool.submit(each.feed, after=cursor, wait=60, type="check") for each in readers]
            admin.push("quick", {"a.txt": "60"})
        assert {page.result()["events"][0]["data"]["score"] for page in pages} == {90}
        assert [event["data"]["branch"] for event in admin.events("job.started")] == ["main", "long", "quick"]

    output = admin.request(
        "GET", f"jobs/{admin.route('quick')['job']['id']}/outputs/answer.txt", headers={"Range": "bytes=1-"}
    )
    assert (output.status_code, output.text) == (206, "0")
    for machine in (first, second):
        held = b"".join(path.read_bytes() for path in machine.home.rglob("*") if path.is_file())
        assert sums.MARKER.encode() not in held
    assert not (shoal.home / "files").exists()
    assert admin.route("long")["job"]["state"] == "queued"
