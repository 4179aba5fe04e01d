"""A method of the sums benchmark hands in its own .txt files and the shared ones."""

import subprocess

from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Commit
from shoal.board.models import HeldMethod
from shoal.operations.fsck import fsck
from tests.support import race, sums
from tests.support.html import part, text

RUN = 'cat *.txt ../../*.txt > "$SHOAL_OUTPUT/answer.txt"\n'


def method(name, number, config=""):
    folder = f"methods/{name}"
    return {f"{folder}/run.sh": RUN, f"{folder}/own.txt": f"{number}\n", f"{folder}/shoal.toml": config}


def held(site):
    return {each["name"]: each["score"] for each in site.visitor.get("methods/")["results"]}


def adopted(site, branch, files, **asked):
    site.checked(branch, files)
    answer = site.admin.adopt(branch, **asked)
    site.work()
    merges = site.visitor.get(f"routes/{site.visitor.route(branch)['number']}/merges/")["results"]
    return answer.json()["detail"] if answer.status_code >= 400 else merges[0]["message"] or merges[0]["state"]


def test_five_methods_from_one_main_are_adopted_in_turn_and_all_run_from_a_fresh_clone(site, tmp_path):
    numbers = {"ridge": 58, "knn": 50, "scGPT": 30, "gears": 40, "mean": 20}
    for name, number in numbers.items():
        site.checked(f"add-{name}", method(name, number))
    jobs = Job.objects.count()
    for name in numbers:
        assert site.admin.adopt(f"add-{name}").status_code in (201, 202)
        site.work()
        route = site.visitor.route(f"add-{name}")
        assert (route["state"], route["method"], route["conflicts"]) == ("adopted", name, [])
    scores = {"": 40, **{name: 40 + number for name, number in numbers.items()}}
    assert (held(site), Job.objects.count()) == (scores, jobs)
    assert all(each["verified"] for each in site.visitor.get("adoptions/")["results"])

    clone = site.visitor.clone().folder
    for name, number in numbers.items():
        subprocess.run(["sh", "run.sh"], cwd=clone / "methods" / name, env={"SHOAL_OUTPUT": tmp_path}, check=True)
        assert (tmp_path / "answer.txt").read_text().split() == [str(number), "10"]

    site.checked("better-knn", {"methods/knn/own.txt": "60\n"})
    site.checked("worse-ridge", {"methods/ridge/own.txt": "45\n"})
    rows = site.visitor.get("leaderboard/", by="method")["results"]
    assert [(each["rank"], each["name"], each["score"]) for each in rows] == [
        *[(1, "knn", 100), (2, "ridge", 98), (3, "gears", 80), (4, "scGPT", 70), (5, "mean", 60)],
        (6, "(top level)", 40),
    ]
    assert "better-knn" in text(site.visitor.page("leaderboard/?by=method"))
    assert "ridge Passed From add-ridge" in part(site.visitor.page("main/"), "methods")
    assert not list(fsck())


def test_a_job_sees_only_its_own_files_and_the_shared_ones_and_git_agrees_on_their_id(site):
    look = 'cd ../..; find . -type f | sort; echo 60 > "$SHOAL_OUTPUT/answer.txt"'
    adopted(site, "one", method("a", 50) | {"methods/lib.py": ""})
    clone = site.checked("two", method("b", 0, "timeout_s = 7") | {"methods/b/run.sh": look})
    route = site.visitor.route("two")
    log = site.visitor.request("GET", f"jobs/{route['job']['id']}/log/").text
    assert log.split() == [
        "./a.txt",
        *(f"./methods/b/{x}" for x in ("own.txt", "run.sh", "shoal.toml")),
        "./methods/lib.py",
    ]
    assert Job.objects.get(id=route["job"]["id"]).resources.timeout_s == 7
    clone.git("rm", "-r", "run.sh", "methods/a")
    assert route["check"]["tree"] == clone.git("write-tree")


def test_a_change_to_a_method_is_compared_with_that_method(site):
    adopted(site, "weak", method("weak", 20))
    adopted(site, "strong", method("strong", 55))
    assert adopted(site, "lift", {"methods/weak/own.txt": "25\n"}) == "merged"
    assert "scores 90, which is worse than main's 95" in adopted(site, "harm", {"methods/strong/own.txt": "50\n"})
    assert "did not pass" in adopted(site, "failing", method("failing", 0), reason="Please")
    assert held(site) == {"": 40, "weak": 65, "strong": 95}


def test_a_change_to_shared_code_runs_all_methods_and_must_harm_none(site):
    adopted(site, "low", method("low", 20))
    adopted(site, "high", method("high", 60))
    for_low = {"methods/low/shoal.toml": "# Tuned\n"}
    assert "the method high scores 95, which is worse than its 100" in adopted(site, "a", for_low | {"a.txt": "15\n"})
    assert "the method high did not pass" in adopted(site, "b", for_low | {"a.txt": "65\n"}, reason="Anyway")
    assert held(site) == {"": 40, "low": 60, "high": 100}
    assert site.admin.adopt("a", reason="Worth it").status_code == 201
    # The top's method failed before, and may go on failing.
    assert held(site) == {"": 45, "low": 65, "high": 95}
    assert site.visitor.get("adoptions/")["results"][0]["verified"]

    removal = {**dict.fromkeys(method("high", 0)), "methods/low/own.txt": "21\n"}
    assert "removes the method high" in adopted(site, "remove", removal)

    # That the server lost a method's job on main does not leave it open to anything.
    Job.objects.filter(id=(lost := HeldMethod.objects.get(method="high")).job_id).update(state="failed", fault="server")
    HeldMethod.objects.filter(id=lost.id).update(head_check=None, stage="exploring")
    breaking = {"methods/high/run.sh": "exit 1", **method("added", 20)}
    assert "the method high failed in job" in adopted(site, "breaking", breaking)


def test_a_push_to_main_is_unverified_unless_each_method_that_it_changes_has_passed(site):
    clone = site.checked("one", method("one", 50), by=site.admin)
    clone.commit({**method("two", 55), "run.sh": None})
    site.checked("waits", method("three", 45) | {"shared.md": ""})
    clone.git("push", "origin", "HEAD:main")
    # Main's methods let pushes go first, until an adoption may need their results.
    later = Job.objects.filter(state="queued", priority__gt=0)
    assert later.exists()
    site.admin.adopt("waits")
    assert not later.exists()
    site.admin.request("DELETE", "routes/2/adopt/")
    site.work()
    assert "main: 95" not in site.visitor.page("leaderboard/")
    assert not site.visitor.get("adoptions/")["results"][0]["verified"]
    main = site.visitor.get("main/")
    assert (main["method"], main["check"]["score"], held(site)) == ("two", 95, {"two": 95, "one": 90})
    # With one folder and no top, the whole tree is that method's, and the absent top must not share its job.
    alone = site.agent.push("alone", dict.fromkeys(method("two", 0)))
    assert len({each.tree for each in Commit.objects.filter(sha=alone.head)}) == 2
    sums.edit(site.benchmark, "evaluator/key.txt", "70", "60")
    site.publish()
    site.work()
    assert (site.visitor.get("main/")["method"], held(site)) == ("one", {"one": 100, "two": 95})


def test_a_wrong_name_or_a_missing_file_is_explained(site):
    for branch, files, words in [
        ("top", {"shoal.toml": 'method = "ridge"'}, "there is no file methods/ridge/shoal.toml"),
        ("other", method("a", 50, 'method = "b"'), "methods/a/shoal.toml says method = "),
    ]:
        site.checked(branch, files)
        assert words in site.visitor.route(branch)["job"]["message"]
    clone = site.agent.clone()
    clone.commit({"methods/ridge/run.sh": RUN})
    assert "An empty shoal.toml in it makes it a method" in clone.git("push", "origin", "HEAD:refs/heads/bare")


def test_the_server_adopts_a_new_method_only_if_it_beats_all_but_a_change_if_it_beats_its_own(empty_site):
    site = race.publish(empty_site, top="adopt_automatically = true", verifier="sealed = { share = 0.5 }")

    def as_method(name, values):
        files = race.route(values) | {"shoal.toml": "", "run.sh": (site.folder / "race/starter/run.sh").read_text()}
        return {f"methods/{name}/{path}": content for path, content in files.items()}

    site.checked("strong", as_method("strong", race.SIGNAL))
    site.checked("weak", as_method("weak", -race.SIGNAL))
    assert [site.visitor.route(each)["state"] for each in ("strong", "weak")] == ["adopted", "open"]
    site.admin.adopt("weak")
    site.checked("lifted", as_method("weak", 0.3 * race.SIGNAL))
    lifted = site.visitor.route("lifted")
    assert (lifted["state"], lifted["confirmation"]) == ("adopted", "confirmed")
    assert "over the method weak of route 2" in lifted["confirmation_note"]
    site.checked("two-at-once", as_method("weak", 0.9 * race.SIGNAL) | as_method("zero", 0 * race.SIGNAL))
    assert "also adds the method zero" in site.visitor.get("routes/4/merges/")["results"][0]["message"]
