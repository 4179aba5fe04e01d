import pytest

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.jobs.models import Job
from shoal.flow import receiving, upkeep
from tests.challenges.conftest import configure
from tests.support import race, sums
from verifiers.benchmark import spec
from verifiers.errors import BenchmarkError


def test_a_server_that_was_down_at_the_deadline_counts_what_came_before_and_refuses_what_comes_after(
    empty_site, clock, monkeypatch
):
    site = race.publish(empty_site, top=clock.toml, verifier="sealed = { share = 0.5 }")
    clock.hold_at(-1)
    with monkeypatch.context() as dying:
        # git has the push, and the server dies before it can record it.
        dying.setattr(receiving, "settle", lambda push: 1 / 0)
        clone = site.agent.push("in-time", race.route(race.SIGNAL))

    clock.hold_at(3600)
    assert (site.visitor.get("")["status"], Benchmark.objects.get().is_closed) == ("closed", False)
    assert "closed at" in clone.refused("push", "origin", "HEAD:refs/heads/late")
    upkeep.sweep(leases=False)
    site.work()
    final = site.visitor.get("results/")
    assert [(each["rank"], each["entrant"]["branch"]) for each in final["lines"]] == [(1, "in-time")]
    assert (final["is_final"], site.visitor.route("in-time")["after_reveal"]) == (True, False)
    assert site.visitor.events("benchmark.closed")[0]["actor"] is None


def test_a_push_at_the_very_second_is_late_and_only_a_later_deadline_reopens(site, clock):
    configure(site, clock.toml)
    clone = site.agent.clone()
    clock.hold_at(0)
    assert "closed at" in clone.refused("push", "origin", "HEAD:refs/heads/late")
    clock.hold_at(4)
    upkeep.sweep(leases=False)
    assert site.admin.post("reopen/").json()["code"] == "past_deadline"
    configure(site, "closes_at = 2999-01-01T00:00:00-05:00\n")
    assert site.admin.post("reopen/").json()["closes_at"] == "2999-01-01T05:00:00Z"
    clone.git("push", "origin", "HEAD:refs/heads/late")


def test_a_pick_keeps_its_job_through_a_later_push_and_the_close(site, clock):
    configure(site, clock.toml)
    clone = site.agent.push("idea", {"b.txt": "30\n"})
    job, picked = site.agent.route("idea")["job"]["id"], site.owner.post("entry/", route=1).json()["picked"]
    clone.commit({"b.txt": "60\n"})
    clone.git("push", "origin", "HEAD:idea")
    site.outsider.push("lost", {"b.txt": "1\n"})
    Job.objects.filter(route__branch="lost").update(state="failed", fault="server")
    site.admin.push("solution", {"b.txt": "59\n"})
    clock.hold_at(4)
    upkeep.sweep(leases=False)
    assert site.owner.post(f"jobs/{job}/cancel/").json()["code"] == "benchmark_closed"
    site.work()
    for data in ("", "New data runs the pick again."):
        if data:
            sums.write(site.benchmark, {"data/hint.txt": data})
            site.publish()
            upkeep.sweep(leases=False)
            site.work()
        final = site.visitor.get("results/")
        [entry] = (each["entrant"] for each in final["lines"] if each["entrant"]["name"] != "outsider")
        assert (entry["commit"], entry["basis"], final["lost"]) == (picked, "picked", [] if data else [2])
    assert not Job.objects.filter(of_merge=True).exists()
    # As an entrant's own runner holds one.
    Job.objects.filter(id=job).update(origin="uploaded", state="running")
    assert not site.visitor.get("results/")["is_final"]


def test_where_routes_are_public_a_copy_of_anothers_outputs_takes_no_place(site):
    site.checked("first", {"b.txt": "55\n"})
    site.checked("copy", {"b.txt": "55\n", "comment.md": "Mine"}, by=site.outsider)
    third = site.person("third")
    site.checked("own-work", {"b.txt": "40\n"}, by=third)
    site.checked("started-from-first", {"b.txt": "55\n"}, by=third)
    site.admin.post("close/")
    lines = site.visitor.get("results/")["lines"]
    assert [(each["entrant"]["name"], each["rank"], each["same_outputs_as"]) for each in lines] == [
        ("owner", 1, None),
        ("outsider", None, 1),
        ("third", 2, None),
    ]


@pytest.mark.parametrize("moment", ["2027-03-01", "2027-03-01T17:00:00", "17:00:00", "1800000000", '"tomorrow"'])
def test_a_deadline_that_is_no_single_moment_is_refused(moment):
    with pytest.raises(BenchmarkError, match=r"closes_at.*offset from UTC"):
        spec.parse(f"closes_at = {moment}\n{sums.FILES['benchmark.toml']}".encode())
