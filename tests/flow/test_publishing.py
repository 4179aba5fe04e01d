import hashlib

import pytest

from shoal.apps.benchmarks.models import Benchmark, repository_of
from shoal.authoring.preparing import prepare
from shoal.client import Client, ShoalError
from shoal.flow import work
from tests.authoring.preparing.stand_ins import unprepared
from tests.support import sums
from verifiers.benchmark.folder import scan
from verifiers.errors import BenchmarkError


def scores(site):
    return {row["name"]: row["score"] for row in site.visitor.get("leaderboard/")["results"]}


def test_only_an_admin_creates_and_becomes_a_maintainer(empty_site):
    with pytest.raises(ShoalError, match="Only admins and maintainers") as refusal:
        empty_site.publish(by=empty_site.owner)
    assert refusal.value.status == 403
    assert empty_site.publish()["created"]
    assert [each["name"] for each in empty_site.visitor.get("maintainers/")["results"]] == ["admin"]


def test_a_maintainer_updates_their_own_benchmark_and_creates_no_other(site):
    maintainer = site.maintainer()
    assert site.publish(sums.write(site.benchmark, {"README.md": "New"}), by=maintainer)["reworded"]
    sums.edit(site.benchmark, "benchmark.toml", 'slug = "sums"', 'slug = "other"')
    with pytest.raises(ShoalError, match="Only an admin may create"):
        site.publish(by=maintainer)
    site.publish()
    with pytest.raises(ShoalError, match="Only a maintainer of other"):
        site.publish(by=maintainer)


def test_publishing_the_same_folder_again_changes_nothing(site):
    before = site.visitor.events(), site.visitor.get()
    publication = site.publish()
    assert not any(publication[change] for change in ("created", "new_version", "reworded"))
    assert (site.visitor.events(), site.visitor.get()) == before


def test_new_wording_makes_no_version(site):
    sums.edit(site.benchmark, "benchmark.toml", "Guess the sum", "Find the sum")
    sums.edit(site.benchmark, "benchmark.toml", '"Close enough"', '"Near enough"  # A comment')
    site.publish(sums.write(site.benchmark, {"README.md": "\ufeffNew words\r\n".encode("utf-16"), "CARD.md": "New"}))
    benchmark = site.visitor.get()
    assert (benchmark["title"], benchmark["statement"]) == ("Find the sum", "New words\n")
    assert benchmark["verifier"]["version"] == 1
    assert site.visitor.get("main/")["check"]["criteria"][0]["name"] == "Near enough"


@pytest.mark.parametrize(
    ("name", "old", "new", "score", "verdict", "jobs"),
    [
        ("evaluator/key.txt", "70", "65", 95, "passed", 2),
        ("evaluator/score.py", "100 -", "200 -", 190, "passed", 2),
        ("benchmark.toml", "at_least = 50", "at_least = 95", 90, "failed", 2),
        ("data/hint.txt", "100", "99", 90, "passed", 4),
        ("benchmark.toml", "timeout_s = 300", "timeout_s = 301", 90, "passed", 4),
    ],
)
def test_a_new_version_checks_all_again_and_runs_only_what_it_must(site, name, old, new, score, verdict, jobs):
    site.checked("try", {"a.txt": "60"})
    first = site.visitor.route("try")["check"]
    sums.edit(site.benchmark, name, old, new)

    assert site.publish()["benchmark"]["verifier"]["version"] == 2

    assert scores(site) == {}
    assert (site.visitor.route("try")["check"], site.admin.adopt("try").status_code) == (None, 409)
    site.work()
    check = site.visitor.route("try")["check"]
    assert (check["score"], check["verdict"], check["verifier"]["version"]) == (score, verdict, 2)
    assert [event["data"]["branch"] for event in site.visitor.events("check.finished")[-2:]] == ["main", "try"]
    assert site.visitor.get()["stages"]["jobs"] == jobs
    kept = site.visitor.get(f"checks/{first['id']}/")
    assert (kept["score"], kept["verdict"], kept["verifier"]) == (90, "passed", first["verifier"])


def test_rechecks_wait_behind_a_fresh_push(site):
    site.checked("old", {"a.txt": "60"})
    site.publish(sums.write(site.benchmark, {"data/more.csv": "1"}))
    site.checked("fresh", {"a.txt": "61"})
    assert [event["data"]["branch"] for event in site.visitor.events("job.started")[-3:]] == ["fresh", "main", "old"]


@pytest.mark.parametrize("change", [{"evaluator/key.txt": "60 x"}, {"evaluator/key.txt": "60 x", "data/new": ""}])
@pytest.mark.parametrize("during", ["execute", "score"])
def test_publishing_in_the_middle_of_work_strands_no_route(site, monkeypatch, change, during):
    site.agent.push("try", {"a.txt": "60"})
    carry_out = getattr(work, during)

    def publish_meanwhile(*arguments, **options):
        monkeypatch.undo()
        site.publish(sums.write(site.benchmark, change))
        return carry_out(*arguments, **options)

    monkeypatch.setattr(work, during, publish_meanwhile)
    site.work()
    assert scores(site) == {"try": 100, "main": 50}


def test_an_error_changes_nothing(empty_site, tmp_path):
    folder = unprepared("perturbation-practice", tmp_path / "practice")
    prepare(folder)
    key = (folder / "evaluator/de_test.h5ad").read_bytes()
    broken = {"evaluator/de_test.h5ad": key[:2000], "README.md": "New words"}

    with pytest.raises(ShoalError, match=r"de_test\.h5ad"):
        empty_site.publish(sums.write(folder, broken))
    assert not Benchmark.objects.exists()
    assert not (repository_of("perturbation-practice").path / "refs/heads/main").exists()

    empty_site.publish(sums.write(folder, {"evaluator/de_test.h5ad": key, "README.md": "Old words"}))
    before = empty_site.visitor.events(), empty_site.visitor.get()
    with pytest.raises(ShoalError, match=r"de_test\.h5ad"):
        empty_site.publish(sums.write(folder, broken))
    assert (empty_site.visitor.events(), empty_site.visitor.get()) == before


@pytest.mark.long
def test_jobs_wait_for_the_data_and_run_when_it_comes(empty_site, tmp_path):
    site, folder = empty_site, unprepared("perturbation-practice", tmp_path / "practice")
    assert site.publish(folder)["benchmark"]["status"] == "awaiting data"
    clone = site.agent.clone()
    clone.commit({"run.py": (folder / "examples/ridge.py").read_text()})
    assert "waits for the benchmark's data" in clone.git("push", "origin", "@:early")
    site.work()
    assert site.visitor.route("early")["job"]["state"] == "queued"

    prepare(folder)
    assert site.publish(folder)["benchmark"]["status"] == "open"
    site.work()
    check = site.visitor.route("early")["check"]
    assert (check["verdict"], check["versus_main"]["verdict"]) == ("passed", "better")
    assert check["versus_main"]["delta"] == pytest.approx(check["score"] - scores(site)["main"])

    with pytest.raises(ShoalError, match="lacks the data that is already published"):
        site.publish(unprepared("perturbation-practice", tmp_path / "again"))


def test_knowing_a_keys_digest_is_not_enough_to_publish_it_as_data(site):
    maintainer = site.maintainer()
    files = [entry.model_dump() for entry in scan(site.benchmark)]
    response = maintainer.post("/api/v1/benchmarks/", files=files)
    assert (response.status_code, response.json()["code"]) == (400, "not_uploaded")

    digest = next(file["digest"] for file in files if file["path"] == "evaluator/key.txt")
    assert maintainer.request("PUT", f"/api/v1/uploads/{digest}/", content=b"guess").json()["code"] == "bad_digest"
    assert maintainer.post("/api/v1/uploads/missing/", digests=[digest]).json() == {"digests": [digest]}


@pytest.mark.parametrize("path", ["data/../evaluator/x", "/etc/x", "starter/.git/config", "data/a\nb"])
def test_the_server_checks_paths_itself(site, path):
    with Client(site.url, site.admin.token) as client:
        digest = f"sha256:{hashlib.sha256(b'x').hexdigest()}"
        client.request("PUT", f"uploads/{digest}/", content=b"x")
        files = [*(entry.model_dump() for entry in scan(site.benchmark)), {"path": path, "digest": digest, "size": 1}]
        with pytest.raises(ShoalError) as refusal:
            client.post("benchmarks/", files=files)
    assert refusal.value.code == "bad_benchmark"


def test_a_benchmark_needs_no_starter_and_its_files_may_be_empty(empty_site):
    files = {"starter/a.txt": None, "starter/run.sh": None, "data/empty": ""}
    empty_site.publish(sums.write(empty_site.benchmark, files))
    empty_site.checked("first", {"run.sh": "test -f $SHOAL_DATA/empty && echo 70 > $SHOAL_OUTPUT/answer.txt"})
    assert empty_site.admin.adopt("first").status_code == 201


def test_a_scorer_that_the_folder_lacks_is_named_before_anything_changes(site):
    sums.edit(site.benchmark, "benchmark.toml", "score.py", "scroe.py")
    with pytest.raises(BenchmarkError, match=r"names evaluator/scroe\.py"):
        site.publish()
