from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from django.db import connection

from shoal.apps.jobs.models import Job
from shoal.flow import work
from shoal.recovery import outages
from tests.support.soundness import command_of
from tests.support.users import until


def attempt():
    Job.objects.update(lease_until=None)
    work.run_next_job()
    connection.close()


def sleeper():
    return next((p for p in psutil.Process().children(recursive=True) if command_of(p) == ["sleep", "611"]), None)


def test_a_job_that_is_killed_from_outside_is_run_again_and_never_blamed(site):
    site.agent.push("try", {"run.sh": "sleep 611"})
    states = []
    with ThreadPoolExecutor(1) as pool:
        for _ in range(3):
            running = pool.submit(attempt)
            until(sleeper).kill()
            running.result()
            states.append((job := site.visitor.route("try")["job"])["state"])
    assert (states, job["fault"]) == (["queued", "queued", "failed"], "server")
    assert "killed by a signal that Shoal did not send" in job["message"]


def test_a_job_that_is_refused_room_on_a_nearly_full_disk_names_the_disk(site, monkeypatch):
    site.checked("roomy", {"run.sh": "cp a.txt /dev/full"})
    monkeypatch.setattr(outages, "least_room", lambda: (outages.SCANT_BYTES // 10, Path()))
    site.agent.push("cramped", {"run.sh": "cp run.sh /dev/full"})
    for _ in range(3):
        attempt()
    roomy, cramped = (site.visitor.route(branch)["job"] for branch in ("roomy", "cramped"))
    assert (roomy["fault"], cramped["fault"]) == ("route", "server")
    assert "disk is nearly full" in cramped["message"]


def test_a_job_that_waits_for_a_full_disk_says_so(site, monkeypatch):
    site.agent.push("try", {"a.txt": "60"})
    monkeypatch.setattr(outages, "least_room", lambda: (0, Path()))
    assert "disk is full" in site.visitor.page(f"jobs/{site.visitor.route('try')['job']['id']}/")
