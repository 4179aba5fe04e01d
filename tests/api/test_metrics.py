import subprocess
import sys

from prometheus_client.parser import text_string_to_metric_families

from tests.support.runners import ByHand


def scrape(user):
    samples = (each for family in text_string_to_metric_families(user.page("/metrics")) for each in family.samples)
    return {(each.name, *sorted(each.labels.values())): each.value for each in samples}


def test_metrics_follow_work_and_requests_and_name_nothing(site):
    before = scrape(site.admin)
    site.agent.push("secret-idea", {"idea": "1"})
    site.visitor.page("/secret-address/", 404)
    queued = scrape(site.admin)
    assert [queued["shoal_queued", queue] for queue in ("jobs", "checks")] == [1, 0]
    assert queued["shoal_oldest_wait_seconds", "jobs"] > 0 == before["shoal_oldest_wait_seconds", "jobs"]
    assert queued["shoal_events_total",] > before["shoal_events_total",]
    assert queued["shoal_disk_free_bytes",] > 0
    for counted in (("shoal_requests_total", "404", "page"), ("shoal_request_seconds_count", "git_push")):
        assert queued[counted] == before.get(counted, 0) + 1
    box = ByHand.added(site)
    job = box.take()
    taken = scrape(site.admin)
    assert (taken["shoal_queued", "jobs"], taken["shoal_running", "jobs"], taken["shoal_runner_machines",]) == (0, 1, 1)
    text = site.admin.page("/metrics")
    assert [word for word in ("secret", "sums", "agent", "127.0.0.1", str(site.folder)) if word in text] == []
    others = (site.visitor, site.owner, site.holder_of("box", box.token), site.holder_of("job", job["token"]))
    assert [each.http.get("/metrics").status_code for each in others] == [401, 403, 401, 401]


def test_web_processes_add_up_their_counts():
    """In a process that has loaded all that `shoal serve` has by then, since the library must not be among it."""
    count = "from shoal.http.request_metrics import *; count_refusal(Kind.PAGE, 'share_full')"
    code = f"""
import os, subprocess, sys
import shoal.asgi, shoal.urls, shoal.server.serve
from shoal.http import request_metrics
with request_metrics.shared_between(2):
    subprocess.run([sys.executable, "-c", {count!r}], check=True)
    {count}
    print([sample.value for family in request_metrics.collect() for sample in family.samples])
print(os.path.exists(os.environ["PROMETHEUS_MULTIPROC_DIR"]))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["[2.0]", "False"], done.stderr
