"""The database is the truth about work, and git about code."""

from datetime import timedelta

import pytest
from django.db import connection, connections
from django.utils import timezone

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Scoring
from shoal.apps.jobs import queue
from shoal.apps.jobs import services as jobs
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Push, Route
from shoal.board.models import Standing
from shoal.files import store
from shoal.flow import publishing, receiving, refs, upkeep, work
from shoal.flow.advancing import advance
from shoal.git import process
from shoal.git.repository import Repository
from shoal.runner.protocol import Result
from shoal.sandbox import Sandbox
from tests.support import sums

LONG_AGO = timezone.now() - timedelta(hours=1)


def crash(*arguments, **options):
    raise RuntimeError("The server died here.")


def test_one_worker_wins_a_claim(site):
    site.agent.push("try", {"a.txt": "60"})
    mine, theirs = queue.runnable().get(), queue.runnable().get()
    assert [jobs.start(mine), jobs.start(theirs)] == [True, False]


def test_a_stalled_worker_cannot_overwrite_the_next_attempt(site):
    site.agent.push("try", {"a.txt": "60"})
    jobs.start(stalled := queue.runnable().get())
    upkeep.sweep()
    assert site.visitor.route("try")["job"]["state"] == "running"

    Job.objects.update(lease_until=LONG_AGO)
    upkeep.sweep()
    jobs.start(queue.runnable().get())

    assert not stalled.renew()
    assert not jobs.finish(stalled, Result("Too late"))
    assert site.visitor.route("try")["job"]["state"] == "running"


def test_a_job_that_the_server_keeps_losing_fails_as_the_servers_fault_and_runs_on_the_next_push(site, monkeypatch):
    clone = site.agent.push("try", {"a.txt": "60"})
    monkeypatch.setattr(work, "execute", crash)
    for attempt in (1, 2, 3):
        site.work()
        assert Job.objects.last().attempt == attempt  # It pauses between tries.
        Job.objects.update(lease_until=LONG_AGO)
    job = site.visitor.route("try")["job"]
    assert (job["state"], job["fault"], Job.objects.get(id=job["id"]).attempt) == ("failed", "server", 3)
    assert "died here" not in job["message"]

    monkeypatch.undo()
    clone.commit({})
    clone.git("push", "origin", "@:try")
    site.work()
    assert site.visitor.route("try")["stage"] == "verified"


def test_a_scoring_that_keeps_losing_its_worker_ends_in_the_servers_error(site):
    site.agent.push("try", {"a.txt": "60"})
    work.run_next_job()
    for _ in range(3):
        assert Scoring.objects.get(state="queued").claim()
        Scoring.objects.update(lease_until=LONG_AGO)
        upkeep.sweep()
    check = site.visitor.route("try")["check"]
    assert (check["verdict"], check["fault"]) == ("error", "server")


def test_a_push_that_git_took_just_before_a_crash_gets_its_author_and_check(site, monkeypatch):
    clone = site.agent.clone()
    clone.commit({"a.txt": "60"})
    monkeypatch.setattr(receiving, "settle", crash)
    assert "Its route and job will follow" in clone.git("push", "origin", "@:try")
    monkeypatch.undo()
    assert "Another account is pushing" in site.outsider.clone().refused("push", "-f", "origin", "@:try")

    Push.objects.update(created_at=LONG_AGO)
    upkeep.sweep()
    site.work()

    route = site.visitor.route("try")
    assert (route["author"], route["head"], route["stage"]) == ("agent", clone.head, "verified")
    assert not Push.objects.filter(settled=False).exists()


def test_a_crash_between_moving_main_and_recording_it_loses_no_adoption(site, monkeypatch):
    clone = site.checked("try", {"a.txt": "60"})
    monkeypatch.setattr(refs, "_move_main", crash)
    assert site.admin.adopt("try", reason="Reviewed").json()["code"] == "server_error"
    monkeypatch.undo()
    assert clone.remote("main") == clone.head

    upkeep.reconcile(Benchmark.objects.get())

    (adoption,) = site.visitor.get("adoptions/")["results"]
    assert adoption.items() >= {"branch": "try", "maintainer": "admin", "reason": "Reviewed", "verified": True}.items()


def test_a_crash_after_publishing_leaves_the_rechecks_to_the_sweeper(site, monkeypatch):
    site.checked("try", {"a.txt": "60"})
    monkeypatch.setattr(publishing, "advance_outdated", lambda: None)
    site.publish(sums.write(site.benchmark, {"evaluator/key.txt": "60 x"}))
    assert site.visitor.get("leaderboard/")["results"] == []
    upkeep.sweep()
    site.work()
    assert site.visitor.route("try")["check"]["score"] == 100


def test_behind_the_servers_back_a_new_branch_is_recorded_and_a_lost_one_put_back(site):
    clone = site.agent.push("old", {"a.txt": "60"})
    benchmark = Benchmark.objects.get()
    benchmark.repository.text("branch", "--move", "old", "new")
    upkeep.reconcile(benchmark)
    assert [(route["branch"], route["state"], route["author"]) for route in site.visitor.get("routes/")["results"]] == [
        ("new", "open", None),
        ("old", "open", "agent"),
    ]
    assert clone.remote("old") == clone.head


def test_main_that_went_back_with_no_push_is_put_forward_again(site):
    benchmark = Benchmark.objects.get()
    first = benchmark.repository.branches()["main"]
    clone = site.checked("try", {"a.txt": "60"})
    site.admin.adopt("try").raise_for_status()
    events = site.visitor.events()
    assert benchmark.repository.move("main", old=clone.head, new=first)
    upkeep.reconcile(benchmark)
    assert (clone.remote("main"), site.visitor.events()) == (clone.head, events)


def test_advancing_again_adds_nothing_and_rebuilds_standings(site):
    site.checked("good", {"a.txt": "60"})
    site.checked("broken", {"run.sh": "exit 1"})
    site.agent.push("queued", {"a.txt": "61"})
    before = site.visitor.get("routes/"), site.visitor.get("leaderboard/"), site.visitor.events()
    Standing.objects.all().delete()
    for route in [*Route.objects.all()] * 2:
        advance(route)
    assert (site.visitor.get("routes/"), site.visitor.get("leaderboard/"), site.visitor.events()) == before


@pytest.fixture
def outside_transactions(monkeypatch):
    """Whether a transaction was open at each use of git, storage or a sandbox."""
    seen = []

    def watch(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a, **k: (seen.append(connection.in_atomic_block), original(*a, **k))[1]
        )

    for owner, name in ((process, "environment"), (store, "name_of"), (Sandbox, "locate")):
        watch(owner, name)
    return seen


def test_no_transaction_spans_git_storage_or_a_sandbox(outside_transactions, site):
    site.checked("first", {"b.txt": "30\n"})
    site.checked("second", {"c.txt": "20\n"})
    site.admin.adopt("first")
    site.admin.adopt("second")
    site.publish(sums.write(site.benchmark, {"data/new": ""}))
    site.work()
    assert site.visitor.get()["stages"]["adopted"] == 2
    assert set(outside_transactions) == {False}


def test_nobody_waits_for_the_repository_with_a_pooled_connection(site, monkeypatch):
    if connection.vendor == "sqlite":  # Only a pooled connection is given back.
        monkeypatch.setattr(type(connections["default"]), "pool", True, raising=False)
    locked, holding = Repository.locked, []

    def noting(repository, branch):
        holding.append(connection.connection is not None)
        return locked(repository, branch)

    monkeypatch.setattr(Repository, "locked", noting)
    site.checked("near", {"a.txt": "60"})
    site.checked("far", {"a.txt": "30"})
    site.admin.adopt("near").raise_for_status()
    site.admin.post("routes/2/disqualification/", reason="Copied").raise_for_status()
    site.publish()
    upkeep.reconcile(Benchmark.objects.get())
    assert len(holding) >= 6
    assert not any(holding)
