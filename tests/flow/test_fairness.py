from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from shoal.apps.jobs import queue, quotas
from shoal.apps.jobs import services as jobs
from shoal.apps.jobs.models import Job
from shoal.flow import work
from tests.support import sums


def job_of(site, branch):
    return site.visitor.get(f"jobs/{site.visitor.route(branch)['job']['id']}/")


def started(site):
    return [event["data"]["branch"] for event in site.visitor.events("job.started")][1:]


def test_owners_take_turns_whoever_pushed_first_and_each_job_knows_its_place(site):
    for number, user in enumerate([site.agent, site.owner, site.agent, site.outsider, site.outsider, site.admin]):
        user.push(f"{user.name}-{number}", {"a.txt": f"{number}"})
    order = ["agent-0", "outsider-3", "admin-5", "owner-1", "outsider-4", "agent-2"]
    assert [job_of(site, branch)["waiting"]["place"] for branch in order] == [1, 2, 3, 4, 5, 6]
    while work.run_next_job():
        pass
    assert started(site) == order


def test_more_agents_buy_no_more_running_jobs(site, settings):
    settings.JOBS_PER_PERSON = 1
    site.agent.push("first", {"a.txt": "1"})
    site.owner.push("second", {"a.txt": "2"})
    jobs.start(queue.next_job())
    assert queue.next_job() is None
    assert not queue.may_start(Job.objects.get(state="queued"))
    site.outsider.push("third", {"a.txt": "3"})
    assert queue.next_job().route.branch == "third"


def test_past_the_quota_a_job_waits_and_says_until_when(site, settings):
    settings.DAILY_CHECKS, settings.RATE_LIMITS = 2, True
    site.checked("first", {"a.txt": "51"})
    site.checked("crashes", {"run.sh": "exit 1"}, by=site.owner)
    site.checked("same-tree", {"a.txt": "51"})
    clone = site.agent.clone()
    clone.commit({"a.txt": "52"})
    until = Job.objects.get(route__branch="first").started_at + timedelta(days=1)
    assert f"quota is used up, so it waits until {until:%Y-%m-%d %H:%M} UTC" in clone.git("push", "origin", "@:third")
    site.checked("others", {"a.txt": "53"}, by=site.outsider)

    assert started(site) == ["first", "crashes", "others"]
    assert job_of(site, "third")["waiting"]["reason"] == "quota"
    assert site.agent.get("briefing/")["quota"].items() >= {"limit": 2, "used": 2}.items()
    rows = site.visitor.get("leaderboard/")["results"]
    assert [(row["name"], row["owner"], row["attempts"]) for row in rows] == [
        ("others", "outsider", 1),
        ("first", "owner", 2),
        ("same-tree", "owner", 2),
        ("main", None, None),
    ]

    site.publish(sums.write(site.benchmark, {"data/new": ""}))
    site.work()
    assert (site.visitor.route("first")["stage"], site.visitor.route("third")["stage"]) == ("verified", "computing")

    Job.objects.filter(route__branch="first").update(started_at=F("started_at") - timedelta(days=1))
    site.work()
    assert site.visitor.route("third")["stage"] == "verified"


def test_a_route_does_not_wait_for_the_quota_of_someone_who_pushed_its_tree_first(site, settings):
    settings.DAILY_CHECKS = 1
    site.checked("first", {"a.txt": "51"})
    site.checked("waits", {"a.txt": "52"})
    site.checked("same", {"a.txt": "52"}, by=site.outsider)
    assert site.visitor.route("same")["stage"] == "verified"
    assert site.outsider.get("briefing/")["quota"]["used"] == 1


def test_mains_cancelled_job_can_be_run_again(site):
    site.publish(sums.write(site.benchmark, {"data/new": ""}))
    number = site.visitor.get("main/")["job"]["id"]
    assert [site.admin.post(f"jobs/{number}/{verb}/").status_code for verb in ("cancel", "retry")] == [200, 202]
    site.work()
    assert site.visitor.get("main/")["check"]["score"] == 40


@pytest.mark.parametrize(
    ("limit", "expiries", "waits"),
    [
        (2, [], [None, None, 24, 24, 48]),
        (2, [3], [None, 3, 24, 27, 48]),
        (2, [3, 5], [3, 5, 27, 29, 51]),
        (1, [3, 5], [5, 29]),
    ],
)
def test_each_job_in_line_learns_its_own_hour(limit, expiries, waits):
    now = timezone.now()
    quota = quotas.Quota(limit, [now + timedelta(hours=hours) for hours in expiries])
    found = [quota.room_for(ahead) for ahead in range(len(waits))]
    assert [at and round((at - now) / timedelta(hours=1)) for at in found] == waits


def test_no_job_saves_work_that_can_be_run_later(site):
    clone = site.agent.clone()
    clone.commit({"a.txt": "60"})
    assert "The only push option is no-job, not 'nojob'." in clone.refused("push", "-o", "nojob", "origin", "@:saved")
    assert "Saved, with no job." in clone.git("push", "-o", "no-job", "origin", "@:saved")
    site.publish(sums.write(site.benchmark, {"data/new": ""}))
    route = site.visitor.route("saved")
    assert (route["head"], route["job"], route["stage"]) == (clone.head, None, "exploring")
    assert site.admin.adopt("saved").json()["code"] == "not_run"

    assert site.outsider.post("routes/1/run/").status_code == 403
    assert "Queued" in site.owner.logged_in().submit("routes/1/", action="run").text
    site.work()
    assert site.visitor.route("saved")["check"]["score"] == 90


def test_a_cancelled_job_stays_cancelled_until_someone_runs_it_or_pushes(site):
    clone = site.agent.push("try", {"a.txt": "60"})
    number = job_of(site, "try")["id"]
    assert site.outsider.post(f"jobs/{number}/cancel/").status_code == 403
    assert "owner cancelled it" in site.owner.logged_in().submit(f"jobs/{number}/", action="cancel").text
    assert site.agent.post(f"jobs/{number}/cancel/").status_code == 409
    site.work()
    assert started(site) == []

    again = site.agent.post(f"jobs/{number}/retry/").json()["id"]
    assert site.agent.post(f"jobs/{again}/cancel/").json()["state"] == "cancelled"
    clone.commit({"a.txt": "61"})
    clone.git("push", "origin", "@:try")
    site.outsider.push("same", {"a.txt": "61"})
    assert site.agent.post(f"jobs/{job_of(site, 'try')['id']}/cancel/").json()["code"] == "shared"


def test_cancelling_stops_a_running_job(site, settings, monkeypatch):
    settings.LEASE_SECONDS = 0.6
    site.agent.push("slow", {"run.sh": "sleep 600"})
    execute = work.execute

    def cancel_meanwhile(job, **options):
        assert site.agent.post(f"jobs/{job.id}/cancel/").status_code == 200
        return execute(job, **options)

    monkeypatch.setattr(work, "execute", cancel_meanwhile)
    site.work()
    assert [event["data"]["state"] for event in site.visitor.events("job.finished")[1:]] == ["cancelled"]
    assert site.visitor.get("jobs/", route=1)["results"][0]["seconds"] is None
    assert quotas.attempts(Job.objects.first().benchmark_id).count() == 1
