"""More time and memory, assets, exploratory jobs and uploaded outputs."""

import hashlib
import re

import pytest

from shoal.apps.jobs import capacity
from shoal.core import limits
from shoal.runner import job_config
from shoal.runner.errors import BadConfig
from tests.support import sums
from tests.support.html import text

ANSWER = '"$SHOAL_OUTPUT/answer.txt"'


def job_of(site, branch):
    return site.visitor.get(f"jobs/{site.visitor.route(branch)['job']['id']}/")


def with_settings(site, old, new):
    sums.edit(site.benchmark, "benchmark.toml", old, new)
    site.publish()
    site.work()


def test_a_route_gets_what_it_asks_for_up_to_the_ceilings(site):
    with_settings(site, "timeout_s = 300", "timeout_s = 2\nmax_timeout_s = 60\nmemory_mb = 100\nmax_memory_mb = 600")
    script = f"python -c \"import time; held = b'x' * 200_000_000; time.sleep(2.2)\"; echo 6$OMP_NUM_THREADS > {ANSWER}"
    site.agent.push("plain", {"run.sh": script})
    site.agent.push("asks", {"run.sh": script, "shoal.toml": "timeout_s = 60\nmemory_mb = 600\ncores = 1"})
    site.checked("greedy", {"shoal.toml": "memory_mb = 999999999"})

    assert "limit of" in job_of(site, "plain")["message"]
    assert site.visitor.route("asks")["check"]["score"] == 91
    assert job_of(site, "greedy")["message"] == "shoal.toml asks for memory_mb = 999999999; this benchmark allows 600."


def test_a_worker_takes_only_what_fits_beside_its_other_jobs(site, settings):
    settings.WORKER_MEMORY_MB, settings.WORKER_CORES = 3000, 2
    settings.DAILY_CHECKS = 2
    for branch, asked in (("huge", "memory_mb = 4000"), ("wide", "cores = 3"), ("one", "memory_mb = 2000")):
        site.agent.push(branch, {"shoal.toml": asked})
    site.agent.push("small", {"a.txt": "60"})
    with capacity.next_that_fits() as first, capacity.next_that_fits() as second:
        assert [first.route.branch, second.route.branch] == ["one", "small"]
    site.work()
    assert [job_of(site, branch)["state"] for branch in ("huge", "wide", "one")] == ["queued", "queued", "succeeded"]
    assert "needs 4,000 MB, and no worker is that large" in job_of(site, "huge")["waiting"]["sentence"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("memory = 1", "Did you mean 'memory_mb'"),
        ("cores = '8'", "cores cannot be"),
        ("cores", "not valid TOML"),
        ("assets = ['../x']", "assets"),
    ],
)
def test_a_bad_shoal_toml_is_explained(content, words):
    with pytest.raises(BadConfig, match=words):
        job_config.parse(content.encode())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_shoal_toml_is_read_as_people_save_it(encoding):
    assert job_config.parse("# Größe\r\n[job]\r\ncores = 8\r\n".encode(encoding)).cores == 8


def test_a_job_reads_the_assets_that_it_names_and_no_others(site, needs_sandbox):
    script = f"cd $SHOAL_ASSETS; ls; (echo 0 > weights/w.bin) 2>/dev/null; cat weights/w.bin > {ANSWER}"
    site.checked("try", {"shoal.toml": "assets = ['weights']", "run.sh": script})
    assert "no such asset" in job_of(site, "try")["message"]

    asset = {"filename": "w.bin", "digest": site.agent.upload(b"70"), "source": "Made up", "licence": "CC0"}
    assert site.outsider.post("assets/", name="weights", **asset).json()["code"] == "not_uploaded"
    assert [site.agent.post("assets/", name=name, **asset).status_code for name in ("weights", "weights", "other")] == [
        201
    ] * 3
    for change, status in (
        ({"digest": site.agent.upload(b"0")}, 409),
        ({"filename": "../w"}, 400),
        ({"name": "A b"}, 400),
    ):
        assert site.agent.post("assets/", **{"name": "weights", **asset, **change}).status_code == status
    site.agent.post("routes/1/run/")
    site.work()

    assert site.visitor.route("try")["check"]["score"] == 100
    assert site.visitor.request("GET", f"jobs/{job_of(site, 'try')['id']}/log/").text == "weights\n"
    listed = site.visitor.get("assets/")["results"][0]
    assert (listed["source"], listed["licence"], site.visitor.http.get(listed["url"]).text) == ("Made up", "CC0", "70")


def test_an_upload_goes_on_from_where_the_server_is(site, monkeypatch):
    address = f"/api/v1/uploads/sha256:{hashlib.sha256(b'abcdef').hexdigest()}/"

    def send(offset, piece, user=site.agent):
        return user.request("PATCH", f"{address}?offset={offset}&size=6", content=piece).json()

    assert send(0, b"abc") == site.agent.get(address) == {"received": 3, "complete": False}
    assert (send(0, b"abc")["code"], send(3, b"def", site.outsider)["code"]) == ("wrong_offset", "wrong_offset")
    assert (send(3, b"xyz")["code"], site.agent.get(address)["received"]) == ("bad_digest", 0)
    send(0, b"abc")
    assert send(3, b"def") == {"received": 6, "complete": True}
    monkeypatch.setattr(limits, "UPLOADS_PER_PERSON", 10)
    assert send(0, b"abc", site.owner)["code"] == "too_large"


def test_an_exploratory_job_keeps_its_files_and_gets_no_check(site):
    site.checked("try", {"a.txt": "60"})
    before = site.visitor.route("try")
    command = f"mkdir $SHOAL_OUTPUT/plots; cp a.txt $SHOAL_OUTPUT/plots/; echo 70 > {ANSWER}"
    assert site.outsider.post("routes/1/explore/", command=command).status_code == 403
    assert site.agent.post("routes/1/explore/", command="true", commit="0" * 40).status_code == 409
    asked = [{"command": command}, {"command": f"{command}; exit 1"}, {"command": f"ln -s /etc/passwd {ANSWER}"}]
    asked.append({"command": "cat a.txt", "commit": site.visitor.get("main/")["head"]})
    numbers = [site.agent.post("routes/1/explore/", **body).json()["id"] for body in asked]
    site.work()

    jobs = [site.visitor.get(f"jobs/{number}/") for number in numbers]
    assert [(job["state"], [each["name"] for each in job["outputs"]].count("plots/a.txt")) for job in jobs] == [
        ("succeeded", 1),
        ("failed", 1),
        ("failed", 0),
        ("succeeded", 0),
    ]
    assert site.visitor.request("GET", f"jobs/{numbers[0]}/outputs/plots/a.txt").text == "60"
    assert site.visitor.request("GET", f"jobs/{numbers[3]}/log/").text == "10\n"
    assert site.visitor.route("try") == before
    assert (len(site.visitor.get("checks/")["results"]), site.agent.get("briefing/")["quota"]["used"]) == (2, 1)
    assert "plots/a.txt" in site.visitor.page(f"jobs/{numbers[0]}/")


def upload(site, answer, user=None, number=1):
    user = user or site.agent
    files = [{"name": "answer.txt", "digest": user.upload(answer)}]
    return user.post(f"routes/{number}/outputs/", head=user.get(f"routes/{number}/")["head"], files=files)


def test_uploaded_outputs_are_marked_everywhere_and_not_adopted(site):
    site.agent.push("gpu", {"a.txt": "55"})
    assert upload(site, b"70", site.outsider).status_code == 403
    assert upload(site, b"70").json()["id"] == upload(site, b"70").json()["id"]
    site.work()

    check = site.visitor.route("gpu")["check"]
    assert (check["score"], check["uploaded"], "uploaded, not reproduced" in check["warnings"][0]) == (100, True, True)
    assert site.visitor.get("leaderboard/")["results"][0]["uploaded"]
    assert site.visitor.get("briefing/")["best"][0]["uploaded"]
    pages = [
        "/",
        "/u/owner/",
        "",
        "board/",
        "leaderboard/",
        "leaderboard.csv",
        "routes/",
        "routes/1/",
        "jobs/",
        "activity/",
    ]
    for path in [*pages, f"checks/{check['id']}/", f"jobs/{check['job']}/"]:
        assert "uploaded, not reproduced" in text(site.visitor.page(path)).lower(), path
    assert site.admin.adopt("gpu").json()["code"] == "uploaded"

    site.checked("copy", {"a.txt": "55"}, by=site.outsider)
    assert site.visitor.route("copy")["check"]["score"] == 85
    site.agent.post("routes/1/run/")
    assert (site.visitor.route("gpu")["check"]["score"], upload(site, b"69").json()["code"]) == (85, "reproduced")


def test_uploaded_outputs_are_no_evidence_for_a_maintainers_own_merge(site):
    site.agent.push("gpu", {"run.sh": "exit 1"})
    upload(site, b"70")
    site.work()
    site.admin.clone().git("push", "origin", "origin/gpu:main")
    site.work()
    assert not site.visitor.get("adoptions/")["results"][0]["verified"]
    assert site.visitor.get("main/")["check"] is None


def test_a_benchmark_may_allow_their_adoption_and_main_then_says_so(site):
    with_settings(site, 'slug = "sums"', 'slug = "sums"\nadopt_uploaded = true')
    site.checked("gpu", {"run.sh": "exit 1"})
    upload(site, b"70")
    site.work()
    assert site.admin.adopt("gpu").status_code == 201
    main = site.visitor.get("main/")["check"]
    assert site.visitor.get("briefing/")["main"]["uploaded"]
    assert (main["score"], main["uploaded"], main["verifier"]["version"]) == (100, True, 1)
    assert site.visitor.events("route.adopted")[0]["summary"] == "admin adopted gpu (uploaded, not reproduced)"


def test_a_newer_upload_does_not_slip_into_an_adoption(site):
    with_settings(site, 'slug = "sums"', 'slug = "sums"\nadopt_uploaded = true')
    clone = site.checked("gpu", {"run.sh": "exit 1"})
    upload(site, b"60")
    site.work()
    reviewed = site.admin.route("gpu")["check"]["id"]
    opened = re.search('data-reviewed="(.*?)"', site.admin.logged_in().page("routes/1/"))[1]
    upload(site, b"70")
    site.work()
    assert site.admin.adopt("gpu").json()["code"] == "check_needed"
    assert site.admin.adopt("gpu", check=reviewed).json()["code"] == "check_moved"
    assert site.admin.submit("routes/1/", action="adopt", head=clone.head, check=reviewed).status_code == 409
    assert "moved since you opened" in site.admin.page("routes/1/", headers={"Shoal-Reviewed": opened})

    # Nor does someone else's upload for the same commit become main's result.
    newer = site.admin.route("gpu")["check"]["id"]
    other = site.outsider.clone()
    other.git("push", "origin", "origin/gpu:refs/heads/other")
    files = [{"name": "answer.txt", "digest": site.outsider.upload(b"69")}]
    assert site.outsider.post("routes/2/outputs/", head=clone.head, files=files).status_code == 201
    site.work()
    assert site.admin.adopt("gpu", check=newer).status_code == 201
    assert site.admin.get("adoptions/")["results"][0]["check"] == site.admin.get("main/")["check"]["id"] == newer


def test_uploads_count_against_the_quota(site, settings):
    settings.DAILY_CHECKS = 1
    site.agent.push("gpu", {"a.txt": "55"})
    assert upload(site, b"60").status_code == 201
    refused = upload(site, b"61", site.owner)
    assert (refused.status_code, int(refused.headers["Retry-After"]) > 86_000) == (429, True)


def test_exploratory_jobs_and_reruns_share_a_daily_bound(site, monkeypatch):
    monkeypatch.setattr(limits, "EXPLORATORY_JOBS_A_DAY", 2)
    site.checked("idea", {"a.txt": "60"})
    rerun = f"checks/{site.agent.route('idea')['check']['id']}/reproductions/"
    assert site.agent.post("routes/1/explore/", command="true").status_code == 202
    assert site.owner.post(rerun).status_code == 202
    site.work()
    for refused in (site.agent.post("routes/1/explore/", command="true"), site.agent.post(rerun)):
        assert refused.status_code == 429
        assert 86_000 < int(refused.headers["Retry-After"]) <= 86_401
    assert site.outsider.post(rerun).status_code == 202
