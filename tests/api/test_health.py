import os

import pytest

from shoal.api.views import health
from shoal.apps.workers import services as workers
from shoal.apps.workers.models import Worker
from shoal.celery import Queue
from shoal.operations.doctor import examine
from shoal.sandbox import choice
from tests.support.process import without_sandbox


@pytest.fixture
def ask(site):
    def ask():
        health._works.cache_clear()
        answer = site.visitor.request("GET", "/healthz")
        return answer.status_code, answer.json().get("code")

    yield ask
    choice._probe.cache_clear()
    health._works.cache_clear()


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_server_with_no_sandbox_is_healthy_only_if_it_need_not_run_jobs(
    ask, settings, monkeypatch, tmp_path, needs_sandbox, from_the_start
):
    assert ask() == (200, None)
    monkeypatch.setenv("PATH", without_sandbox(tmp_path)["PATH"])
    if from_the_start:
        choice._probe.cache_clear()
    assert ask() == (503, "sandbox")
    for queue in Queue:
        workers.report(queue=queue, busy=0)
        Worker.objects.filter(queue=queue).update(host=f"another for {queue}")
    assert ask() == (200, "sandbox")
    settings.WORKERS = False
    assert ask() == (200, None)


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give a folder away.")
def test_a_repository_of_another_owner_is_named_by_health_a_clone_and_the_doctor(site, ask, settings):
    os.chown(repository := settings.REPOSITORIES / "sums.git", 4242, 4242)
    try:
        assert ask() == (503, "repositories")
        assert "belong to another user" in site.visitor.page("/b/sums.git/info/refs?service=git-upload-pack", 503)
        assert "chown -R" in next(each.fix for each in examine(lambda: None) if each.check == "repositories")
    finally:
        os.chown(repository, 0, 0)
    assert ask() == (200, None)
