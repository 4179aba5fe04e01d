import pytest

from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Route
from shoal.apps.workers import services as workers
from shoal.apps.workers.models import Worker
from shoal.celery import Queue
from shoal.flow.advancing import advance
from shoal.runner.versions import versions

GOOD, BROKEN = {"a.txt": "65\n"}, {"run.sh": "exit 1"}


def jobs_of(site, *branches):
    return [site.visitor.route(branch)["job"]["id"] for branch in branches]


@pytest.mark.parametrize(
    ("files", "changed"), [(GOOD, "numpy"), (GOOD, "python"), (GOOD, "environment"), (BROKEN, "pandas")]
)
def test_a_tree_is_run_again_for_a_new_route_once_the_libraries_differ(site, files, changed):
    site.checked("before", files)
    Job.objects.update(versions=versions() | {changed: "0.1"})
    site.checked("after", files)
    site.checked("later", files)
    before, after, later = jobs_of(site, "before", "after", "later")
    assert before != after == later


def test_a_job_that_had_no_sandbox_is_not_lent_once_there_is_one(site, settings, needs_sandbox):
    settings.SANDBOX = "none"
    site.checked("trusted", GOOD)
    settings.SANDBOX = "auto"
    site.checked("confined", GOOD)
    assert [site.visitor.route(name)["check"]["sandboxed"] for name in ("trusted", "confined")] == [False, True]


def test_results_stand_after_an_upgrade_and_one_of_shoal_alone_changes_nothing(site):
    site.checked("first", GOOD)
    Job.objects.update(versions=versions() | {"shoal": "0.0"})
    site.checked("second", GOOD)
    board = site.visitor.get("leaderboard/")
    Job.objects.update(versions=versions() | {"numpy": "0.1"})
    for route in Route.objects.all():
        advance(route)
    assert (Job.objects.count(), site.visitor.get("leaderboard/")) == (2, board)


def test_a_web_node_goes_by_its_workers_libraries_and_not_its_own(site, settings):
    site.checked("first", GOOD)
    settings.WORKERS = False
    workers.report(queue=Queue.JOBS, busy=0)
    for model in (Job, Worker):
        model.objects.update(versions=versions() | {"numpy": "0.1"})
    site.agent.push("second", GOOD)
    assert len(set(jobs_of(site, "first", "second"))) == 1
