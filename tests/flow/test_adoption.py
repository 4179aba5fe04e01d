import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from shoal.apps.accounts.services import find_account
from shoal.flow import work
from shoal.flow.suspending import suspend
from shoal.git.repository import Repository
from shoal.runner.protocol import Result
from tests.support import sums
from tests.support.snapshots import scenario


def main_score(site):
    return site.visitor.get("main/")["check"]["score"]


def adoptions(site):
    return [(each["branch"], each["verified"]) for each in reversed(site.visitor.get("adoptions/")["results"])]


def last_merge(site, branch):
    return site.visitor.get(f"routes/{site.visitor.route(branch)['number']}/merges/")["results"][0]


def refusal(response):
    assert response.status_code == 409, response.text
    return response.json()["detail"]


@scenario
def second(site):
    """`second` passes with 60, but main has since taken `first`, and has 70. Together they have 90."""
    site.checked("first", {"b.txt": "30\n"})
    clone = site.checked("second", {"c.txt": "20\n"})
    assert site.admin.adopt("first").status_code == 201
    return clone


@pytest.fixture
def moved(site, second):
    site.second = second
    return site


def test_adoption_moves_main_closes_the_issue_and_opens_the_pull_request(site):
    site.agent.post("issues/", title="Go higher")
    clone = site.checked("1-higher", {"a.txt": "60"})

    response = site.maintainer().adopt("1-higher")

    assert (response.status_code, response.json()["commit"]) == (201, clone.head)
    assert clone.remote("main") == clone.head
    assert (main_score(site), adoptions(site)) == (90, [("1-higher", True)])
    assert site.visitor.get("issues/1/")["state"] == "closed"
    assert site.visitor.get("routes/1/pull-request/")["state"] == "merged"
    assert "already adopted" in refusal(site.admin.adopt("1-higher"))


def test_only_a_maintainer_adopts(site):
    site.checked("try", {"a.txt": "60"})
    statuses = [user.adopt("try").status_code for user in (site.visitor, site.outsider, site.agent, site.owner)]
    assert statuses == [401, 403, 403, 403]


def test_only_a_maintainer_asks_again_for_a_pending_merge(moved):
    assert moved.admin.adopt("second").status_code == 202
    form = {"action": "adopt", "head": moved.second.head}
    statuses = [user.logged_in().submit("routes/2/", **form).status_code for user in (moved.owner, moved.admin)]
    assert statuses == [403, 200]


def test_a_pull_request_is_opened_once_by_the_routes_own_side(site):
    site.agent.push("try", {"a.txt": "60"})
    statuses = [user.post("routes/1/pull-request/", title="Mine").status_code for user in (site.outsider, site.agent)]
    assert statuses == [403, 201]
    assert site.owner.post("routes/1/pull-request/", title="Again").status_code == 409


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"a.txt": "1"}, 'It does not meet "Close enough"'),
        ({"a.txt": "x"}, "no number"),
        ({"a.txt": "crash"}, "(error)"),
        ({"run.sh": "exit 2"}, "exited with status 2"),
    ],
)
def test_adoption_needs_a_passing_check(site, files, reason):
    site.agent.push("try", files)
    assert "has no check by verifier v1 yet" in refusal(site.admin.adopt("try", reason="I insist"))
    site.work()
    assert reason in refusal(site.admin.adopt("try", reason="I insist"))
    assert adoptions(site) == []


def test_adoption_is_refused_after_a_later_push(site):
    clone = site.checked("try", {"a.txt": "60"})
    reviewed = clone.head
    clone.commit({"a.txt": "70"})
    clone.git("push", "origin", "@:try")
    site.work()
    assert "not the commit that you named" in refusal(site.admin.adopt("try", head=reviewed))
    assert "Name it in full" in refusal(site.admin.adopt("try", head=clone.head[:7]))


def test_a_worse_result_needs_a_reason(site):
    site.checked("best", {"a.txt": "70"})
    site.admin.adopt("best")
    site.checked("simpler", {"a.txt": "60"})
    assert "scores 90, which is worse than main's 100" in refusal(site.admin.adopt("simpler", reason="  "))
    assert site.admin.adopt("simpler", reason="Far simpler").status_code == 201
    assert site.visitor.events("route.adopted")[-1]["data"]["reason"] == "Far simpler"


def test_lower_is_better_where_the_benchmark_says_so(site):
    sums.edit(site.benchmark, "benchmark.toml", 'kind = "script"', 'kind = "script"\nbetter = "lower"')
    site.publish()
    site.checked("try", {"a.txt": "60"})
    assert [row["name"] for row in site.visitor.get("leaderboard/")["results"]] == ["main", "try"]
    assert "worse than main's 40" in refusal(site.admin.adopt("try"))


def test_adoption_waits_for_mains_own_check_to_know_whether_it_is_worse(site):
    site.checked("try", {"b.txt": "20\n"})
    clone = site.admin.clone()
    clone.commit({"a.txt": "70\n"})
    clone.git("push", "origin", "main")
    assert site.admin.adopt("try").status_code == 202
    site.work()
    assert "scores 80, which is worse than main's 100" in last_merge(site, "try")["message"]


def test_when_main_has_moved_the_merge_result_is_checked_first(moved):
    before = moved.second.remote("main")
    assert moved.admin.adopt("second").status_code == 202
    assert moved.admin.adopt("second").status_code == 202
    assert moved.second.remote("main") == before

    moved.work()

    main = moved.visitor.clone()
    assert main.git("log", "-1", "--format=%P").split() == [before, moved.second.head]
    assert moved.visitor.get("main/")["check"]["tree"] == main.git("rev-parse", "@^{tree}")
    assert (main_score(moved), adoptions(moved)) == (90, [("first", True), ("second", True)])


def test_two_routes_that_pass_alone_and_fail_together_are_not_merged(site):
    site.checked("first", {"b.txt": "60\n"})
    clone = site.checked("second", {"c.txt": "60\n"})
    site.admin.adopt("first")
    before = clone.remote("main")

    assert site.admin.adopt("second", reason="Both are good").status_code == 202
    site.work()

    assert clone.remote("main") == before
    assert "The result of merging did not pass" in site.visitor.events("merge.refused")[0]["summary"]
    assert site.visitor.route("second")["stage"] == "verified"
    assert "The result of merging did not pass" in refusal(site.admin.adopt("second"))


def test_a_conflict_names_its_files(site):
    site.checked("first", {"a.txt": "60", "notes ü.md": "one"})
    site.checked("second", {"a.txt": "70", "notes ü.md": "two", "fine.md": ""})
    site.admin.adopt("first")
    assert "conflicts with main in a.txt and notes ü.md." in refusal(site.admin.adopt("second"))


def test_a_route_with_nothing_new_or_no_common_history_is_refused(site):
    clone = site.checked("first", {"a.txt": "60"})
    clone.git("push", "origin", "@:copy")
    site.admin.adopt("first")
    assert "Main already holds" in refusal(site.admin.adopt("copy"))
    clone.git("push", "origin", f"{clone.git('commit-tree', '-m', 'Alone', '@^{tree}')}:refs/heads/orphan")
    assert "shares no history" in refusal(site.admin.adopt("orphan"))


def test_a_push_cancels_the_pending_merge(moved):
    moved.admin.adopt("second")
    moved.second.commit({"c.txt": "21\n"})
    moved.second.git("push", "origin", "@:second")
    moved.work()
    assert last_merge(moved, "second")["state"] == "cancelled"
    assert adoptions(moved) == [("first", True)]


def test_a_maintainer_withdraws_a_pending_merge(moved):
    moved.admin.adopt("second")
    statuses = [
        user.request("DELETE", "routes/2/adopt/").status_code for user in (moved.agent, moved.admin, moved.admin)
    ]
    moved.work()
    assert statuses == [403, 204, 409]
    assert (last_merge(moved, "second")["message"], adoptions(moved)) == ("admin withdrew it.", [("first", True)])


def test_a_reason_can_be_given_while_the_merge_is_pending(site):
    site.checked("first", {"b.txt": "55\n"})
    site.checked("second", {"c.txt": "20\n"})
    site.admin.adopt("first")
    assert site.admin.adopt("second").status_code == 202
    assert site.maintainer().adopt("second", reason="Simpler").json()["reason"] == "Simpler"
    site.work()
    assert (main_score(site), site.visitor.events("route.adopted")[-1]["actor"]) == (85, "maintainer")


def test_adopting_again_runs_a_merges_failed_job_again(moved, monkeypatch):
    moved.admin.adopt("second")
    with monkeypatch.context() as patch:
        patch.setattr(work, "execute", lambda job, **options: Result("Out of time."))
        moved.work()
    failure = moved.visitor.events("job.finished")[-1]
    assert "on second merged with main failed" in failure["summary"]
    assert failure["data"]["of_merge"]

    assert moved.admin.adopt("second").status_code == 202
    moved.work()
    assert main_score(moved) == 90


def test_closing_the_benchmark_refuses_a_pending_merge(moved):
    moved.admin.adopt("second")
    moved.admin.post("close/")
    moved.work()
    assert "is closed" in last_merge(moved, "second")["message"]


def test_a_pending_merge_answers_to_a_new_verifier(moved):
    moved.admin.adopt("second", reason="Sure")
    assert work.run_next_job()
    assert work.run_next_scoring()
    moved.publish(sums.write(moved.benchmark, {"evaluator/key.txt": "0 x"}))
    moved.work()
    assert last_merge(moved, "second")["state"] == "refused"


def test_a_pending_merge_dies_with_its_maintainers_powers(moved):
    moved.maintainer().adopt("second")
    moved.admin.request("DELETE", "maintainers/maintainer/")
    moved.work()
    assert last_merge(moved, "second")["message"] == "maintainer is no longer a maintainer."


def test_a_pending_merge_dies_with_its_maintainers_suspension(moved):
    moved.maintainer().adopt("second")
    suspend(actor=None, account=find_account("maintainer"))
    moved.work()
    assert last_merge(moved, "second")["message"] == "maintainer, who asked for it, is suspended."


def test_a_push_to_main_that_wins_the_race_is_not_overwritten(site, monkeypatch):
    site.checked("try", {"b.txt": "30\n"})
    clone, move = site.admin.clone(), Repository.move
    rival = clone.commit({"c.txt": "20\n"})
    clone.git("push", "origin", "@:rival")

    def lose_the_race(repository, branch, **commits):
        monkeypatch.undo()
        repository.text("update-ref", "refs/heads/main", rival)
        return move(repository, branch, **commits)

    monkeypatch.setattr(Repository, "move", lose_the_race)
    assert site.admin.adopt("try").status_code == 202
    site.work()
    assert site.visitor.clone().git("ls-files").split() == ["a.txt", "b.txt", "c.txt", "run.sh"]
    assert main_score(site) == 90


def at_once(*calls):
    barrier = threading.Barrier(len(calls))
    with ThreadPoolExecutor() as pool:
        return sorted(pool.map(lambda call: (barrier.wait(), call().status_code)[1], calls))


def test_two_maintainers_adopting_two_routes_at_once_get_both_verified(site):
    site.checked("first", {"b.txt": "30\n"})
    site.checked("second", {"c.txt": "20\n"})
    other = site.maintainer()
    assert at_once(lambda: site.admin.adopt("first"), lambda: other.adopt("second")) == [201, 202]
    site.work()
    assert (main_score(site), sorted(adoptions(site))) == (90, [("first", True), ("second", True)])


def test_two_maintainers_adopting_one_route_at_once_adopt_it_once(site):
    site.checked("try", {"a.txt": "60"})
    other = site.maintainer()
    assert at_once(lambda: site.admin.adopt("try"), lambda: other.adopt("try")) == [201, 409]
    assert adoptions(site) == [("try", True)]


def test_a_maintainers_own_merge_is_verified_if_a_check_covers_its_tree(site):
    site.agent.post("issues/", title="Go higher")
    site.checked("1-try", {"a.txt": "60"})
    clone = site.admin.clone()
    clone.git("merge", "--no-ff", "--no-edit", "origin/1-try")
    assert f"remote: Main: {site.url}/b/sums/main/" in clone.git("push", "origin", "main")
    assert adoptions(site) == [("1-try", True)]
    assert (site.visitor.route("1-try")["stage"], site.visitor.get("issues/1/")["state"]) == ("adopted", "closed")


def test_a_maintainers_own_merge_is_otherwise_unverified_and_main_is_then_checked(moved):
    clone = moved.admin.clone()
    clone.git("merge", "--no-edit", "origin/second")
    clone.git("push", "origin", "main")
    assert moved.visitor.get("main/")["check"] is None
    assert moved.visitor.events("route.adopted")[-1]["summary"] == "admin adopted second (unverified)"
    moved.work()
    assert (main_score(moved), adoptions(moved)[-1]) == (90, ("second", False))


def test_a_branch_that_only_points_into_a_merged_route_gets_no_credit(site):
    clone = site.agent.clone()
    clone.commit({"a.txt": "50"})
    clone.commit({"a.txt": "60"})
    clone.git("push", "origin", "@:real")
    site.outsider.clone().git("push", "origin", "origin/real~:refs/heads/halfway", "origin/real:refs/heads/copy")
    site.admin.clone().git("push", "origin", "origin/real:main")
    assert adoptions(site) == [("real", False)]


def test_a_maintainers_direct_commit_is_recorded_and_counts_as_no_route(site):
    clone = site.admin.clone()
    clone.commit({"a.txt": "70"})
    clone.git("push", "origin", "main")
    site.work()
    assert (main_score(site), adoptions(site)) == (100, [(None, False)])
    assert site.visitor.get()["stages"] == {"routes": 0, "jobs": 2, "passing": 0, "adopted": 0}


def test_work_on_an_adopted_branch_is_a_new_route(site):
    clone = site.checked("try", {"a.txt": "60"})
    site.admin.adopt("try")
    clone.commit({"a.txt": "70"})
    assert "Route 2 (try)" in clone.git("push", "origin", "@:try")
    site.work()
    assert site.admin.adopt("try").status_code == 201
    clone.git("push", "origin", ":try")
    assert [route["stage"] for route in site.visitor.get("routes/", branch="try")["results"]] == ["adopted"] * 2
