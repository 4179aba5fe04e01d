"""Pausing and revoking runners, and the page that shows them."""

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.jobs import gpu_hours, quotas
from shoal.apps.jobs.models import Job
from shoal.board.final import final
from tests.support import race
from tests.support.html import text
from tests.support.runners import ByHand


def post(user, path, **body):
    return user.post(f"/api/v1/runners/{path}", **body)


def scores(site):
    return {row["name"]: row["score"] for row in site.visitor.get("leaderboard/")["results"]}


def test_an_untrustworthy_runners_results_count_nowhere_and_its_jobs_run_again(site):
    site.checked("honest", {"a.txt": "50"}, by=site.outsider)
    box = ByHand.added(site)
    site.agent.push("forged", {"a.txt": "30"})
    box.answer(box.take(), "70")
    site.agent.push("sabotaged", {"a.txt": "55"})
    box.end(box.take(), problem="It crashed.")
    site.work()
    forged = site.agent.route("forged")["check"]
    assert site.admin.adopt("forged").status_code == 201
    site.agent.push("running", {"a.txt": "65"})
    lease, job = box.take(), Job.objects.latest("id")
    assert scores(site)["main"] == 100

    assert post(site.admin, "box/revoke/", untrustworthy=True).status_code == 204
    assert box.end(lease, problem="Late").status_code == 410
    assert 100 not in scores(site).values()
    site.work()
    assert scores(site) == {"running": 95, "sabotaged": 85, "honest": 80, "forged": 60, "main": 60}
    assert not Job.objects.filter(checks__verifier__version=2, discredited=True).exists()
    assert quotas.quota(job.owner_id, job.benchmark_id).used == 3
    assert "was revoked as untrustworthy" in text(site.visitor.page(f"checks/{forged['id']}/"))
    assert "From an untrustworthy runner" in text(site.visitor.page("main/"))
    assert [each["verified"] for each in site.visitor.get("adoptions/")["results"]] == [False]
    assert "whose runner was revoked" in text(site.visitor.page(f"routes/{site.agent.route('forged')['number']}/"))
    assert site.visitor.get(f"checks/{forged['id']}/receipt/")["job"]["discredited"]

    post(site.admin, "box/revoke/", untrustworthy=True)
    assert site.visitor.get()["verifier"]["version"] == 2


def test_an_untrustworthy_runners_rerun_agrees_with_nothing_and_its_gpu_hours_are_given_back(site):
    honest, box = ByHand.added(site, "honest", gpus=1), ByHand.added(site, gpus=1)
    site.agent.push("try", {"shoal.toml": "gpus = 1"})
    honest.answer(honest.take(), "60", seconds=3600)
    site.work()
    reruns = f"checks/{site.agent.route('try')['check']['id']}/reproductions/"
    job = Job.objects.get(id=site.agent.post(reruns).json()["job"]["id"])
    box.answer(box.take(), "60", seconds=7200)
    assert site.visitor.get(f"{reruns}{job.id}/")["same_outputs"]
    post(site.admin, "box/revoke/", untrustworthy=True)
    assert site.visitor.get(f"{reruns}{job.id}/")["same_outputs"] is None
    assert [hours for _, hours in gpu_hours.used(job.owner_id, job.benchmark_id)] == [1]


def test_a_route_that_an_untrustworthy_runner_failed_has_its_place_in_the_final_table(empty_site):
    bound = '[[criteria]]\nname = "Close"\nquantity = "mean_rowwise_rmse"\nbelow = 1.15'
    site = race.publish(empty_site, verifier=f"sealed = {{ share = 0.5 }}\n{bound}", start=0 * race.SIGNAL)
    box = ByHand.added(site)
    site.agent.push("sabotaged", race.route(race.SIGNAL))
    box.end(box.take(), problem="It crashed.")
    site.admin.post("close/")
    post(site.admin, "box/revoke/", untrustworthy=True)
    site.work()
    (result,) = (each for each in final(Benchmark.objects.get()).results if each.kind == "route")
    assert (result.sealed_rank, result.after_reveal) == (1, False)
    assert site.visitor.route("sabotaged")["check"]["pass_confirmed"]


def test_a_paused_runner_finishes_its_job_and_a_revoked_ones_results_stand(site):
    box = ByHand(site.url, post(site.admin, "", name="box", trusted=True).json()["token"])
    for branch in ("first", "second"):
        site.agent.push(branch, {"a.txt": "60", "name": branch})
    lease = box.take()
    post(site.admin, "box/pause/")
    assert box.take() is None
    box.answer(lease, "60")
    site.admin.request("DELETE", "/api/v1/runners/box/pause/")
    assert box.take()

    post(site.admin, "box/revoke/")
    assert (box.ask().status_code, site.agent.route("second")["job"]["state"]) == (401, "queued")
    site.work()
    assert site.visitor.get(f"jobs/{lease['order']['job']}/")["runner"] == "box"
    assert scores(site)["first"] == 90


def test_only_those_who_answer_for_a_benchmark_add_a_trusted_runner(site):
    maintainer = site.maintainer()
    asked = [(site.owner, "sums"), (site.owner, None), (maintainer, None), (maintainer, "sums"), (site.admin, None)]
    answers = [post(user, "", name=f"box-{n}", trusted=True, benchmark=slug) for n, (user, slug) in enumerate(asked)]
    assert [each.status_code for each in answers] == [403, 403, 403, 201, 201]
    assert [post(maintainer, f"box-{n}/pause/").status_code for n in (3, 4)] == [204, 403]
    assert [post(site.owner, "", name=name).json()["code"] for name in ("BOX-3", "a b")] == ["name_taken", "bad_name"]


def test_the_page_shows_who_is_online_what_they_do_and_why_a_job_waits(site):
    box = ByHand.added(site, gpus=1, labels=["big"], hardware={"gpus": ["<b>Stand-in</b>"]})
    ByHand.added(site, "asleep")
    ByHand.added(site, "private-box", by=site.owner, own=True)
    site.agent.push("trains", {"shoal.toml": "gpus = 1"})
    site.agent.push("waits", {"shoal.toml": 'labels = ["huge"]'})
    job = box.take()["order"]["job"]

    page = site.visitor.page("/runners/")
    for words in (
        "asleep Offline",
        "box Online",
        "8,000 MB, 1 GPU",
        f"Job {job} of sums, on trains",
        "It needs the label 'huge'",
    ):
        assert words in text(page)
    assert "<b>Stand-in" not in page
    assert "private-box" not in page
    listed = site.agent.get("/api/v1/runners/")["runners"]
    assert [(each["name"], each["trusted"], len(each["jobs"])) for each in listed] == [
        ("asleep", True, 0),
        ("box", True, 1),
        ("private-box", False, 0),
    ]
