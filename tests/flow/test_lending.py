"""What a site gives a runner, and what it takes from one."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from shoal.apps.accounts.services import find_account
from shoal.apps.benchmarks.models import Benchmark, VerifierFile
from shoal.apps.jobs import deliveries
from shoal.apps.jobs.models import Job
from shoal.apps.runners import services as runners
from shoal.board.models import Standing
from shoal.core import limits
from shoal.flow import upkeep, work
from shoal.http import idle_runners
from tests.support import sums
from tests.support.runners import ByHand
from tests.support.users import until

GPU = {"shoal.toml": "gpus = 1\n"}


def lapse(lease):
    Job.objects.filter(id=lease["order"]["job"]).update(lease_until=timezone.now() - timedelta(seconds=1))
    upkeep.sweep()


def waiting(site, branch):
    return site.visitor.get(f"jobs/{site.agent.route(branch)['job']['id']}/")["waiting"]["sentence"]


def test_a_trusted_runners_result_is_checked_and_adopted_and_its_receipt_names_the_machine(site):
    hardware = {"processor": "A stand-in", "gpus": ["Stand-in GPU"], "driver": "0.0"}
    box = ByHand.added(site, gpus=2, hardware={**hardware, "gpus": hardware["gpus"] * 2}, versions={"python": "3.99"})
    site.agent.push("better", {"a.txt": "60", **GPU})
    assert not work.run_next_job()
    box.answer(box.take(), "60")
    site.work()
    check = site.agent.route("better")["check"]
    receipt = site.visitor.get(f"checks/{check['id']}/receipt/")["job"]
    assert (check["score"], check["uploaded"]) == (90, False)
    assert (receipt["runner"], receipt["hardware"], receipt["versions"]) == ("box", hardware, {"python": "3.99"})
    assert site.admin.adopt("better").status_code == 201
    assert box.take() is None


def test_a_job_that_nothing_fits_says_so_at_the_push_and_in_the_queue(site):
    clone = site.agent.clone()
    clone.commit({"shoal.toml": 'gpus = 1\nlabels = ["big"]\n'})
    sentence = "It needs 1 GPU and the label 'big', and no runner with that is online."
    assert sentence in clone.git("push", "origin", "HEAD:refs/heads/large")
    assert ByHand.added(site, "small", gpus=1).take() is None
    assert waiting(site, "large").startswith(sentence)

    box = ByHand.added(site, gpus=1, labels=["big"])
    site.agent.push("second", {"a.txt": "1", **GPU})
    lease = box.take()
    assert box.take() is None
    assert waiting(site, "second") == "It is number 1 in the queue, and needs a runner with 1 GPU free."
    box.answer(lease, "1")
    assert box.take()

    site.checked("greedy", {"shoal.toml": "gpus = 2\n"}, by=site.outsider)
    assert "asks for gpus = 2; this benchmark allows 1" in site.agent.route("greedy")["job"]["message"]


def test_gpu_hours_run_out_for_one_person_and_not_on_their_own_runner(site):
    box = ByHand.added(site, gpus=1)
    site.agent.push("first", {"a.txt": "1", **GPU})
    box.answer(box.take(), "1", seconds=25 * 3600)
    site.agent.push("second", {"a.txt": "2", **GPU})
    site.outsider.push("theirs", {"a.txt": "3", **GPU})
    assert "GPU hours are used up" in waiting(site, "second")
    lease = box.take()
    assert lease["order"]["job"] == site.agent.route("theirs")["job"]["id"]
    box.answer(lease, "3")
    assert box.take() is None
    runners.set_paused(actor=None, runner=box.row, paused=True)
    assert ByHand.added(site, "mine", by=site.owner, own=True, gpus=1).take()


def test_ones_own_runner_takes_only_ones_jobs_that_no_trusted_machine_could_and_they_count_as_uploads(site):
    mine = ByHand.added(site, "mine", by=site.owner, own=True, gpus=1)
    site.agent.push("plain", {"a.txt": "1"})
    site.outsider.push("theirs", {"a.txt": "2", **GPU})
    assert mine.take() is None

    site.agent.push("forged", {"a.txt": "3", **GPU})
    site.outsider.push("same-tree", {"a.txt": "3", **GPU})
    mine.answer(mine.take(), "70")
    site.work()
    forged, same = site.agent.route("forged"), site.agent.route("same-tree")
    assert (forged["check"]["score"], forged["check"]["uploaded"], forged["job"]["origin"]) == (100, True, "uploaded")
    assert (same["job"]["state"], same["check"]) == ("queued", None)
    assert site.admin.adopt("forged").json()["code"] == "uploaded"
    assert site.agent.post(f"checks/{forged['check']['id']}/reproductions/").status_code == 202
    assert mine.take() is None


def test_a_job_that_ones_own_runner_gives_up_is_a_run_like_any_other(site):
    mine = ByHand.added(site, "mine", by=site.owner, own=True, gpus=1)
    site.agent.push("alone", {"a.txt": "3", **GPU})
    site.agent.push("shared", {"a.txt": "4", **GPU})
    mine.end(mine.take(), "give-back/", cause="stopped")
    assert site.agent.route("alone")["job"]["origin"] == "run"

    mine.answer(mine.take(), "3")
    lease = mine.take()
    site.outsider.push("later", {"a.txt": "4", **GPU})
    lapse(lease)
    jobs = [site.agent.route(branch)["job"] for branch in ("shared", "later")]
    assert jobs[0] == jobs[1]
    assert (jobs[0]["origin"], jobs[0]["state"]) == ("run", "queued")


def test_a_maintainers_runner_serves_that_benchmark_for_as_long_as_they_maintain_it(site, tmp_path):
    box = ByHand.added(site, by=site.maintainer(), benchmark=Benchmark.objects.get())
    other = sums.write(tmp_path / "other", sums.FILES)
    sums.edit(other, "benchmark.toml", 'slug = "sums"', 'slug = "other"')
    site.agent.push("try", {"a.txt": "1"})
    site.publish(other)
    lease = box.take()
    assert (lease["order"]["benchmark"], box.take()) == ("sums", None)
    Benchmark.objects.get(slug="sums").maintainers.remove(find_account("maintainer"))
    assert box.ask().status_code == 401
    assert box.request("GET", "job/tree/", lease["token"]).status_code == 410


def test_a_jobs_token_opens_its_own_files_alone_and_dies_with_its_lease(site):
    box, files = ByHand.added(site), dict(VerifierFile.objects.values_list("path", "digest"))
    site.agent.push("try", {"a.txt": "60"})
    late = box.take()
    assert box.request("GET", f"job/files/{files['data/hint.txt']}/", late["token"]).text == "It is below 100.\n"
    assert box.request("GET", f"job/files/{files['evaluator/key.txt']}/", late["token"]).status_code == 404
    assert box.request("GET", "job/tree/").status_code == 401
    assert box.request("GET", "", late["token"]).status_code == 401
    blob = box.deliver(late, b"70")

    lapse(late)
    other = ByHand.added(site, "other")
    lease = other.take()
    assert box.end(late, outputs={"answer.txt": blob}).status_code == 410
    assert other.end(lease, outputs={"answer.txt": blob}).json()["code"] == "not_delivered"
    other.answer(lease, "60")
    assert other.end(lease, problem="Twice").status_code == 410
    site.work()
    assert site.agent.route("try")["check"]["score"] == 90
    upkeep.sweep()
    assert not list(deliveries._top().iterdir())


def test_a_result_that_no_honest_runner_sends_is_refused_and_the_job_goes_on(site, monkeypatch):
    box, key = ByHand.added(site), VerifierFile.objects.get(path="evaluator/key.txt")
    site.agent.push("try", {"a.txt": "60"})
    lease = box.take()
    blob, stolen = box.deliver(lease, b"60"), {"digest": key.digest, "size": key.size}
    for result in (
        {"outputs": {"answer.txt": stolen}},
        {"outputs": {"answer.txt": {**blob, "size": 1}}},
        {"outputs": {"answer.txt": blob}, "log": key.digest},
        {"outputs": {"../answer.txt": blob}},
        {"outputs": {"answer.txt": blob, "more": blob}},
        {"outputs": {}},
        {"outputs": {"answer.txt": blob}, "packages": ["a\0b"]},
        {"outputs": {"answer.txt": blob}, "seconds": -1},
        {"problem": "x" * 5000},
    ):
        assert box.end(lease, **result).status_code == 400, result

    def put(digest, size, content=b"x"):
        return box.request("PUT", f"job/outputs/{digest}/?offset=0&size={size}", lease["token"], content=content)

    assert put(key.digest, limits.OUTPUT_BYTES + 1).status_code == 413
    assert put(key.digest, key.size, b"x" * key.size).json()["code"] == "bad_digest"
    assert put("sha256:" + "0" * 64, 1).status_code == 413
    assert box.end(lease, outputs={"answer.txt": stolen}).status_code == 400
    assert box.end(lease, problem="Two\nlines\x1b[2J\0").status_code == 204
    assert site.agent.route("try")["job"]["message"] == "Two lines [2J"


def test_a_log_that_is_sent_twice_stands_once_is_bounded_and_gives_no_token_away(site):
    box = ByHand.added(site)
    site.agent.push("try", {"a.txt": "60"})
    lease = box.take()
    for offset, content in ((0, "one "), (0, "one two "), (8, box.token.partition("_")[0]), (500, "gap")):
        box.request("POST", f"job/renew/?offset={offset}", lease["token"], content=content)
    log = f"jobs/{lease['order']['job']}/log/"
    assert site.visitor.request("GET", log).text == "one two runner"
    box.request("POST", "job/renew/?offset=14", lease["token"], content=b"." * 3 * limits.MB)
    assert len(site.visitor.request("GET", log).text) == limits.LOG_BYTES + limits.KB

    assert site.agent.post("issues/", title="Mine", body=box.token).json()["code"] == "holds_token"


def test_an_order_that_never_arrived_is_given_again(site):
    box = ByHand.added(site)
    site.agent.push("try", {"a.txt": "60"})
    lost, again = box.ask().json(), box.take()
    assert again["order"] == lost["order"]
    assert box.request("GET", "job/tree/", lost["token"]).status_code == 410
    box.answer(again, "60")


@pytest.mark.parametrize(("cause", "losses"), [("preempted", 0), ("no_room", 1), ("failed", 1)])
def test_a_runners_trouble_is_not_the_routes_and_another_runner_comes_first(site, cause, losses):
    broken, sound = ByHand.added(site, "broken", gpus=1), ByHand.added(site, "sound", gpus=1)
    sound.take()
    site.agent.push("try", GPU)
    broken.end(broken.take(), "give-back/", cause=cause)
    assert Job.objects.filter(state="queued", fault="", losses=losses).update(lease_until=None) == 1
    assert bool(broken.take()) != bool(sound.take()) == bool(losses)


def test_a_runner_of_another_release_or_with_no_sandbox_is_told_so(site):
    assert (
        "This runner is Shoal 0.0.1, and the site is"
        in ByHand.added(site).request("GET", "", release="0.0.1").json()["detail"]
    )
    assert ByHand.added(site, "bare", sandboxed=False).ask().json()["code"] == "no_sandbox"
    assert ByHand.added(site, "mine", by=site.owner, own=True, sandboxed=False).ask().status_code == 204


def test_a_new_job_wakes_one_idle_runner_that_fits(site, settings):
    settings.REQUIRE_LOGIN = True
    machines = [ByHand.added(site, f"box-{number}", gpus=min(number, 1)) for number in range(3)]
    with ThreadPoolExecutor(3) as pool:
        held = [pool.submit(each.ask, wait=True) for each in machines]
        until(lambda: len(idle_runners.watcher._waiting) == 3)
        site.agent.push("try", GPU)
        woken = until(lambda: [number for number, each in enumerate(held) if each.done()])
        assert 0 not in woken
        assert machines[woken[0]].take()
        for waiter in list(idle_runners.watcher._waiting):
            waiter.get_loop().call_soon_threadsafe(idle_runners.watcher.release_all)


def test_a_result_from_ones_own_runner_dates_from_its_arrival_and_not_from_the_push(site):
    mine = ByHand.added(site, "mine", by=site.owner, own=True, gpus=1)
    site.agent.push("early", GPU)
    lease = mine.take()
    site.checked("honest", {"a.txt": "69"}, by=site.outsider)
    mine.answer(lease, "69")
    site.work()
    same_as = dict(Standing.objects.values_list("route__branch", "same_as"))
    assert (same_as["honest"], same_as["early"]) == (0, site.agent.route("honest")["number"])


def test_a_closed_benchmark_takes_nothing_from_ones_own_runner(site):
    mine = ByHand.added(site, "mine", by=site.owner, own=True, gpus=1)
    site.agent.push("held", GPU)
    lease = mine.take()
    site.admin.post("close/")
    assert mine.end(lease, outputs={"answer.txt": mine.deliver(lease, b"70")}).status_code == 410
    assert mine.take() is None
    assert waiting(site, "held").endswith("It waits for a trusted one.")
    assert ByHand.added(site, gpus=1).take()["order"]["job"] == lease["order"]["job"]


def test_another_persons_route_does_not_answer_for_what_ones_own_runner_sends(site):
    mine = ByHand.added(site, "mine", by=site.owner, own=True, gpus=1)
    site.outsider.push("theirs", GPU)
    site.agent.push("joined", GPU)
    # As when the first route's quota is used up.
    Job.objects.filter(state="queued").update(owner=find_account(site.owner.name))
    mine.answer(mine.take(), "70")
    site.work()
    assert site.visitor.events("check.finished")[-1]["data"]["branch"] == "joined"
    assert site.agent.route("theirs")["check"] is None


def test_a_machine_of_another_architecture_takes_only_jobs_that_ask_for_it(site, settings):
    settings.ARCHITECTURE = "amd64"
    other = ByHand.added(site, "other", architecture="arm64", labels=["big"])
    site.agent.push("usual", {"shoal.toml": 'labels = ["big"]'})
    site.agent.push("asks", {"shoal.toml": 'labels = ["arm64"]'})
    assert other.take()["order"]["job"] == site.agent.route("asks")["job"]["id"]
    assert other.take() is None
    assert ByHand.added(site, architecture="amd64", labels=["big"]).take()
