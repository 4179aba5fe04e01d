import socket
from datetime import timedelta

from django.utils import timezone

from shoal.apps.workers import services as workers
from shoal.apps.workers.models import Worker
from shoal.celery import Queue


def test_everyone_sees_queues_and_living_workers_and_only_admins_their_hosts(site, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "rack-seven")
    site.agent.push("waiting", {"a.txt": "60"})
    workers.report(queue=Queue.JOBS, busy=1)
    status = site.visitor.get("/api/v1/status/")
    assert [(each["name"], each["queued"], each["slots"]) for each in status["queues"]] == [
        ("jobs", 1, 2),
        ("checks", 0, 0),
    ]
    assert [(each["busy"], each["host"], each["versions"]) for each in status["workers"]] == [(1, None, None)]
    assert 'href="/status/"' in site.visitor.page("/")
    for user, shown in ((site.visitor, False), (site.owner.logged_in(), False), (site.admin.logged_in(), True)):
        for text in (user.page("/status/"), user.page("/api/v1/status/")):
            assert ("rack-seven" in text, "numpy" in text) == (shown, shown)

    Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=5))
    assert site.visitor.page("/status/").count("No worker serves this queue") == 2
